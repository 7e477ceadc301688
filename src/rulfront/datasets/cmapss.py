"""NASA's C-MAPSS turbofan benchmark (Saxena and Goebel 2008): find it, download it, read it."""

import io
import os
import zipfile
import zlib
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import platformdirs

from rulfront.errors import InputError
from rulfront.fleet.fleet import Fleet
from rulfront.fleet.problem import Problem
from rulfront.fleet.unit import Unit
from rulfront.ingest.dataset import Dataset
from rulfront.ingest.layout import Layout
from rulfront.metrics import Scale
from rulfront.phrases import listing

# Units and rows of the training and test files. A file cut at a line's end shows in no other way.
SUBSETS = {
    "FD001": {"train": (100, 20631), "test": (100, 13096)},
    "FD002": {"train": (260, 53759), "test": (259, 33991)},
    "FD003": {"train": (100, 24720), "test": (100, 16596)},
    "FD004": {"train": (249, 61249), "test": (248, 41214)},
}
ARCHIVE = "CMAPSSData.zip"
SHA256 = "74bef434a34db25c7bf72e668ea4cd52afe5f2cf8e44367c55a82bfd91a5a34f"
URLS = (
    "https://data.nasa.gov/docs/legacy/CMAPSSData.zip",
    "https://zenodo.org/records/15346912/files/CMAPSSData.zip?download=1",
)
SETTINGS = tuple(f"setting_{i}" for i in range(1, 4))
SENSORS = tuple(f"sensor_{i}" for i in range(1, 22))
WINDOW_SENSORS = tuple(f"sensor_{i}" for i in (2, 3, 4, 7, 8, 9, 11, 12, 13, 14, 15, 17, 20, 21))
_REMEDY = "The file is damaged or cut short: replace it with a fresh copy."


def read_cmapss(subset: str) -> Dataset:
    name = subset.upper()
    train, test = read_units(subset, "train"), read_units(subset, "test")
    labels = _numbers(f"RUL_{name}.txt", len(test), 1)[:, 0]
    return Dataset(
        name,
        Problem(train, Scale(), test, test.lasts),
        Layout(sensors=SENSORS, settings=SETTINGS),
        labels,
        rows=len(train.age),
        benchmark=True,
    )


def read_units(subset: str, part: str) -> Fleet:
    """The units to "train" on, or to "test"."""
    if (name := subset.upper()) not in SUBSETS:
        raise InputError(f"cmapss:{subset} is not a subset. They are {listing(SUBSETS)}.")
    return _fleet(f"{part}_{name}.txt", *SUBSETS[name][part])


def download(folder: Path) -> Path:
    """The archive in `folder`, fetched from the first address that gives the right checksum."""
    from importlib.metadata import version

    import pooch

    pooch.get_logger().setLevel("WARNING")
    # Zenodo is reported to refuse the default agent of `requests`.
    downloader, causes = pooch.HTTPDownloader(timeout=30, headers={"User-Agent": f"rulfront/{version('rulfront')}"}), []
    for url in URLS:
        try:
            return Path(pooch.retrieve(url, SHA256, ARCHIVE, folder, downloader=downloader))
        except OSError as error:
            causes.append(f"{urlsplit(url).hostname}: {error}")
        except ValueError:
            causes.append(f"{urlsplit(url).hostname}: the file has the wrong checksum")
    raise InputError(
        f"C-MAPSS could not be downloaded ({'; '.join(causes)}). Get {ARCHIVE} from {' or '.join(URLS)}, then put it "
        f"in {folder}, or put it or its text files in any folder and set RULFRONT_DATA to that folder."
    )


def _fleet(file: str, units: int, rows: int) -> Fleet:
    values = _numbers(file, rows, 26)
    parts = np.split(values, np.flatnonzero(np.diff(values[:, 0])) + 1)
    if len(parts) != units:
        raise InputError(f"{file}: it has {len(parts)} units where C-MAPSS has {units}. {_REMEDY}")
    failed = file.startswith("train")
    fleet = [Unit(f"{p[0, 0]:.0f}", p[:, 1], p[:, 5:], p[:, 2:5], p[-1, 1] if failed else None) for p in parts]
    return Fleet(fleet, SENSORS, SETTINGS, window_sensors=WINDOW_SENSORS)


def _numbers(file: str, rows: int, width: int) -> np.ndarray:
    place, content = _find(file)
    lines = content.rstrip().splitlines()
    try:
        values = np.loadtxt(io.BytesIO(content), ndmin=2) if lines else np.empty((0, width))
    except ValueError as error:
        _refuse_other_widths(place, lines, width)
        raise InputError(f"{place}: {error} {_REMEDY}") from error
    if values.shape != (len(lines), width):
        _refuse_other_widths(place, lines, width)
    if len(values) != rows or not content[-1:].isspace():
        raise InputError(f"{place}: it stops at line {len(lines):,}, and C-MAPSS has {rows:,} whole lines. {_REMEDY}")
    return values


def _refuse_other_widths(place: str, lines: list[bytes], width: int) -> None:
    for number, fields in enumerate(map(bytes.split, lines), 1):
        if len(fields) != width:
            raise InputError(f"{place}, line {number}: {len(fields)} values where C-MAPSS has {width}. {_REMEDY}")


def _find(file: str) -> tuple[str, bytes]:
    """A file's place and content: from RULFRONT_DATA if that is set, else from the cache, else downloaded."""
    named = os.environ.get("RULFRONT_DATA")
    folder = Path(named).expanduser() if named else platformdirs.user_cache_path("rulfront")
    for path in [folder] if folder.is_file() else [folder / file, *sorted(folder.glob("*.zip"))]:
        try:
            if path.is_file() and (content := path.read_bytes() if path.name == file else _member(path, file)):
                return str(path if path.name == file else path / file), content
        except (OSError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"{path}: cannot be read ({error}). {_REMEDY}") from error
    if named:
        raise InputError(
            f"RULFRONT_DATA is {named}, which holds no {file} with data in it, and no zip that does. Put {ARCHIVE} "
            f"from {URLS[0]} there, or unset RULFRONT_DATA to download it."
        )
    archive = download(folder)
    return str(archive / file), _member(archive, file)


def _member(archive: Path | io.BytesIO, file: str) -> bytes:
    """A file from the archive, or from C-MAPSS's own zip nested in it; empty if it is not there."""
    with zipfile.ZipFile(archive) as opened:
        for name in opened.namelist():
            if Path(name).name == file:
                return opened.read(name)
            if Path(name).name == ARCHIVE:
                return _member(io.BytesIO(opened.read(name)), file)
    return b""
