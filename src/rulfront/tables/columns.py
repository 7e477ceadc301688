"""Gather a text file's blocks into columns."""

from collections import defaultdict

import numpy as np
import pyarrow as pa

from rulfront.tables.table import Table


class Columns:
    """Those at the `single` positions are held in single precision, which takes under half the memory of their text.

    That needs the first block to prove a decimal point, and a column goes back to text at a cell that is no number.
    """

    def __init__(self, single: list[int]) -> None:
        self._single, self._chunks = set(single), defaultdict[int, list[pa.Array]](list)
        self.proven = frozenset[str]()

    def add(self, block: pa.RecordBatch) -> None:
        if self._single and not self._chunks:
            cells = {str(position): pa.chunked_array([cells]) for position, cells in enumerate(block.columns)}
            if Table("", cells, np.arange(len(block))).decimals == {"."}:
                self.proven = frozenset(".")
            else:
                self._single.clear()
        for position, cells in enumerate(block.columns):
            kept = self._as_numbers(position, cells) if position in self._single else cells
            self._chunks[position].append(kept)

    def joined(self, width: int) -> list[pa.ChunkedArray]:
        types = [pa.float32() if position in self._single else pa.string() for position in range(width)]
        return [pa.chunked_array(self._chunks[position], kind) for position, kind in enumerate(types)]

    def _as_numbers(self, position: int, cells: pa.Array) -> pa.Array:
        try:
            return cells.cast(pa.float32(), safe=False)
        except pa.ArrowInvalid:
            self._single.remove(position)
            self._chunks[position] = [chunk.cast(pa.string()) for chunk in self._chunks[position]]
            return cells
