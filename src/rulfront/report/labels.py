"""Place labels so that none covers another, or a point. Everything is in pixels, with y downward."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.ndimage import maximum_filter

FONT_SIZE = 12
_HEIGHT = 16.0
_GRID = 3.0
# Points this close look like one. A label this close is beside its point, if any other is plainly further.
_TOUCHING, _BESIDE, _PLAINLY = 8.0, 10.0, 4.0


@dataclass(frozen=True)
class Label:
    """The text's centre. `leader` is where a line from the point meets the label, if it is not right beside it."""

    text: str
    x: float
    y: float
    leader: tuple[float, float] | None


def text_width(text: str) -> float:
    """A little more than the width in bold Helvetica."""

    def em(character: str) -> float:
        if unicodedata.east_asian_width(character) in "WF" or character in "MWmw@%…" or ord(character) > 0x52F:
            return 1.05
        return (
            0.36
            if character in "ijlft.,:;'!|/\\ ()[]-"
            else 0.76
            if character.isupper() or ord(character) > 255
            else 0.62
        )

    return FONT_SIZE * sum(map(em, text))


def wrapped(text: str, width: float) -> list[str]:
    """Lines no wider than `width`. A word that is wider is broken."""
    lines = [""]
    for word in re.split(r"[^\S\xa0]+", text.strip()):
        if lines[-1] and text_width(f"{lines[-1]} {word}") > width:
            lines.append("")
        for character in f" {word}" if lines[-1] else word:
            if text_width(lines[-1] + character) > width:
                lines.append("")
            lines[-1] += character
    return lines


def crowds(points: np.ndarray) -> list[list[int]]:
    """The points in groups that the eye cannot part, each in order and led by its first."""
    groups: list[list[int]] = []
    for index, point in enumerate(points):
        near = next((group for group in groups if np.hypot(*(points[group[0]] - point)) < _TOUCHING), None)
        if near is None:
            groups.append([index])
        else:
            near.append(index)
    return groups


class Sheet:
    """The free room on a chart. Labels take it in turn, and go a little out of their way to keep off the `lines`."""

    def __init__(self, points: np.ndarray, lines: list[np.ndarray], width: float, height: float) -> None:
        self._points, self._width = points, width
        self._xs, self._ys = np.meshgrid(
            np.arange(0, width, _GRID), np.arange(_HEIGHT / 2, height - _HEIGHT / 2, _GRID)
        )
        self._ink = np.zeros(self._xs.shape, bool)
        # As centre and half size.
        self._boxes = [(x, y, 6.0, 6.0) for x, y in points]
        for start, end in (pair for line in lines for pair in pairwise(line)):
            self._draw(start, end)

    def beside(self, text: str, group: list[int]) -> Label | None:
        """A place that touches the group's first point, and is plainly nearer to the group than to any other point."""
        x, y, gap, cost = self._places(text, self._points[group[0]])
        x, y, gap, cost = (values[gap <= _BESIDE] for values in (x, y, gap, cost))
        offsets = np.abs(np.column_stack([x, y])[:, None] - self._points)
        to_edge = np.linalg.norm(np.maximum(offsets - [_half(text), _HEIGHT / 2], 0), axis=2)
        own, plain = np.isin(np.arange(len(self._points)), group), np.ones(len(x), bool)
        for distance in (to_edge, np.linalg.norm(offsets, axis=2)):
            plain &= distance[:, own].min(axis=1) + _PLAINLY < distance[:, ~own].min(axis=1, initial=np.inf)
        if not plain.any():
            return None
        best = np.flatnonzero(plain)[cost[plain].argmin()]
        return self._taken(Label(text, x[best], y[best], None))

    def with_leader(self, text: str, point: int) -> Label | None:
        """The nearest free place that leaves a line room to be seen; None if the chart is full."""
        anchor, half = self._points[point], _half(text)
        x, y, gap, cost = self._places(text, anchor)
        if not len(x):
            return None
        best = (cost + 40 * (gap < 2 * _BESIDE)).argmin()
        meets = np.clip(anchor, [x[best] - half, y[best] - 7], [x[best] + half, y[best] + 7])
        self._draw(anchor, meets)
        return self._taken(Label(text, x[best], y[best], (float(meets[0]), float(meets[1]))))

    def _places(self, text: str, anchor: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The free centres, their gaps from the anchor, and how much each is disliked."""
        half = _half(text)
        free = (self._xs >= half + 2) & (self._xs <= self._width - half)
        for box_x, box_y, box_width, box_height in self._boxes:
            rows = np.abs(self._ys[:, 0] - box_y) < box_height + _HEIGHT / 2
            free[rows] &= np.abs(self._xs[0] - box_x) >= box_width + half
        right, down = self._xs[free] - anchor[0], self._ys[free] - anchor[1]
        gap = np.hypot(np.maximum(np.abs(right) - half, 0), np.maximum(np.abs(down) - _HEIGHT / 2, 0))
        crossed = maximum_filter(self._ink, (5, int(2 * half / _GRID) | 1), mode="constant")[free]
        # Up and to the right by preference.
        return self._xs[free], self._ys[free], gap, gap + 22 * crossed + 0.12 * np.hypot(right - half - 5, down + 12)

    def _taken(self, label: Label) -> Label:
        self._boxes.append((label.x, label.y, _half(label.text), _HEIGHT / 2))
        return label

    def _draw(self, start: np.ndarray, end: np.ndarray) -> None:
        along = np.linspace(start, end, min(int(np.abs(end - start).max() / _GRID) + 2, 3000))
        rows = np.searchsorted(self._ys[:-1, 0], along[:, 1] - 1.5)
        self._ink[rows, np.searchsorted(self._xs[0, :-1], along[:, 0] - 1.5)] = True


def _half(text: str) -> float:
    return text_width(text) / 2 + 1
