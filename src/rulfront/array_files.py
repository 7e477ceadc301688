"""One safetensors file of named arrays, with a JSON description and a checksum. Runs and models are stored this way."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from rulfront.errors import InputError
from rulfront.files import PathLike, write_atomic


class Damaged(InputError):
    """A file that is not what was written."""


def write_arrays(path: PathLike, arrays: Mapping[str, np.ndarray], about: Mapping[str, Any]) -> None:
    arrays = {name: np.asarray(values, order="C") for name, values in arrays.items()}
    text = json.dumps(about)
    write_atomic(path, safetensors.numpy.save(arrays, {"rulfront": text, "sha256": _checksum(arrays, text)}))


def read_arrays(path: PathLike) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    try:
        with safe_open(Path(path), "numpy") as file:
            metadata, names = file.metadata() or {}, file.keys()
            arrays = {name: file.get_tensor(name) for name in names}
    except (SafetensorError, OSError, TypeError) as error:
        raise Damaged(f"{path}: damaged, or not a rulfront file ({error}).") from error
    if metadata.get("sha256") != _checksum(arrays, metadata.get("rulfront", "")):
        raise Damaged(f"{path}: damaged, or not a rulfront file (its checksum is wrong).")
    return arrays, json.loads(metadata["rulfront"])


def check_format(path: PathLike, found: object, newest: int) -> None:
    if isinstance(found, int) and found > newest:
        raise InputError(f"{path}: it has format {found}, and this rulfront reads up to {newest}. Upgrade rulfront.")


def _checksum(arrays: Mapping[str, np.ndarray], text: str) -> str:
    digest = hashlib.sha256(text.encode())
    for name in sorted(arrays):
        digest.update(f"{name}{arrays[name].dtype.name}{arrays[name].shape}".encode())
        digest.update(arrays[name].data)
    return digest.hexdigest()
