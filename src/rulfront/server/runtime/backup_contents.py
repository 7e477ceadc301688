"""The files that a copy of the database names, each checked against its hash. The database may be of any release."""

import json
import sqlite3
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from rulfront.array_files import Damaged, read_arrays
from rulfront.files import are_intact
from rulfront.server.folder import SECRET, Folder


@dataclass
class Contents:
    """The server needs what is `damaged`, and can do without what is `left_out`."""

    files: list[Path]
    damaged: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)

    @staticmethod
    def of(folder: Folder, database: Path) -> "Contents":
        """A training that had not finished starts again after a restore."""
        with closing(sqlite3.connect(database)) as copy:
            copy.row_factory = sqlite3.Row
            batches, models, lists, fleets = (
                list(map(dict, copy.execute(f"select * from server_{table}")))
                for table in ("batch", "trainedmodel", "forecast", "fleet")
            )
        contents = Contents([folder.path / SECRET, *folder.path.glob("*.toml")])
        for batch in batches:
            path = folder.batch(batch["file"])
            is_whole = are_intact({path: batch["file"]})
            contents._add([path], is_whole, f"batch {batch['id']} ({batch['name']})", batch["withdrawn_at"] is None)
        in_use = {fleet["in_use_id"] for fleet in fleets}
        for number in (model["id"] for model in models if model["verdict"]):
            place = folder.model(number)
            contents._add(_under(place), _opens(place / "model"), f"model {number}", number in in_use)
        for one in lists:
            place = folder.forecasts(one["fleet_id"]) / one["name"]
            digests = {place / name: digest for name, digest in json.loads(one.get("digests", "{}")).items()}
            contents._add(_under(place), place.is_dir() and are_intact(digests), f"list {one['id']}", is_needed=False)
        contents.files = list(dict.fromkeys(contents.files))
        return contents

    def _add(self, files: list[Path], is_whole: bool, name: str, is_needed: bool) -> None:
        if is_whole:
            self.files += files
        else:
            (self.damaged if is_needed else self.left_out).append(name)


def _opens(path: Path) -> bool:
    try:
        read_arrays(path)
    except Damaged:
        return False
    return True


def _under(place: Path) -> list[Path]:
    return [file for file in sorted(place.rglob("*")) if file.is_file()]
