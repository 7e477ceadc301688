import os
from pathlib import Path

import pytest
from hypothesis import settings
from support import small_dataset

import rulfront

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=80, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real data, of which RULFRONT_DATA names the C-MAPSS part."""
    folder = Path(os.environ.get("RULFRONT_DATA", "missing"))
    if not (folder / "train_FD001.txt").exists():
        pytest.skip("needs the real C-MAPSS text files: set RULFRONT_DATA to their folder")
    return folder.resolve().parent


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """A small finished study with test units. Tests that change it work on a copy."""
    methods = ["baseline", "gaba", "survival", "hybrid:0.5", "hybrid:1"]
    path = tmp_path_factory.mktemp("shared") / "study"
    return rulfront.run(small_dataset(), path, methods=methods, epochs=3, workers=0, quiet=True)
