import functools
import hashlib
import http.server
import shutil
import threading
import zipfile

import numpy as np
import pytest

from rulfront import InputError, check, load, rmse
from rulfront.datasets import cmapss


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    """A made-up FD001 of two units, as text files and as a zip, and an empty cache."""
    rows = "".join(f"{unit} {cycle} " + "0.5 " * 24 + "\n" for unit in (1, 2) for cycle in (1, 2, 3))
    (folder := tmp_path / "files").mkdir()
    with zipfile.ZipFile(tmp_path / "good.zip", "w") as archive:
        for name, text in {"train": rows, "test": rows, "RUL": "7 \n9 \n"}.items():
            (folder / f"{name}_FD001.txt").write_text(text)
            archive.writestr(f"{name}_FD001.txt", text)
    monkeypatch.setitem(cmapss.SUBSETS, "FD001", {"train": (2, 6), "test": (2, 6)})
    monkeypatch.setattr(cmapss, "SHA256", hashlib.sha256((tmp_path / "good.zip").read_bytes()).hexdigest())
    monkeypatch.setattr(cmapss.platformdirs, "user_cache_path", lambda _: tmp_path / "cache")
    monkeypatch.setattr(cmapss, "URLS", ())
    monkeypatch.delenv("RULFRONT_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return tmp_path


@pytest.fixture
def server(tiny):
    class Choosy(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            return self.send_error(403) if "python-requests" in self.headers["User-Agent"] else super().do_GET()

    handler = functools.partial(Choosy, directory=tiny)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as served:
        threading.Thread(target=served.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{served.server_port}"
        served.shutdown()


def test_download_passes_a_dead_address_and_a_wrong_file_then_uses_the_cache(tiny, server, monkeypatch):
    monkeypatch.setattr(cmapss, "URLS", (f"{server}/gone.zip", f"{server}/files/RUL_FD001.txt", f"{server}/good.zip"))
    assert load("cmapss:fd001").test_rul.tolist() == [7, 9]
    (tiny / "good.zip").unlink()
    assert load("cmapss:FD001").train.units[1].remaining.tolist() == [2, 1, 0]


def test_offline_says_where_to_get_and_put_the_files(tiny, server, monkeypatch):
    monkeypatch.setattr(cmapss, "URLS", (f"{server}/gone.zip", f"{server}/files/RUL_FD001.txt"))
    with pytest.raises(InputError, match=r"404.*wrong checksum.*gone\.zip.*cache.*RULFRONT_DATA"):
        load("cmapss:FD001")
    assert not list((tiny / "cache").glob("*"))


def test_a_zip_inside_a_zip(tiny, monkeypatch):
    (tiny / "outer").mkdir()
    with zipfile.ZipFile(tiny / "outer" / "6. Turbofan.zip", "w") as archive:
        archive.write(tiny / "good.zip", "6. Turbofan/CMAPSSData.zip")
    monkeypatch.setenv("RULFRONT_DATA", str(tiny / "outer"))
    assert len(load("cmapss:FD001").test) == 2


@pytest.mark.parametrize("lost", [2, 30, 101])
def test_a_truncated_file_is_named(tiny, monkeypatch, lost):
    file = tiny / "files" / "train_FD001.txt"
    file.write_bytes(file.read_bytes()[:-lost])
    monkeypatch.setenv("RULFRONT_DATA", str(tiny / "files"))
    with pytest.raises(InputError, match=r"train_FD001\.txt.*cut short"):
        load("cmapss:FD001")


@pytest.mark.parametrize(
    ("subset", "conditions", "short", "floor"),
    [("FD001", 1, 0, 3.74), ("FD002", 6, 6, 18.32), ("FD003", 1, 0, 4.71), ("FD004", 6, 11, 19.53)],
)
def test_the_real_files(shared, subset, conditions, short, floor):
    dataset = load(f"cmapss:{subset}")
    audit = check(dataset)
    assert (audit.conditions, audit.warnings, (dataset.test.lengths < 30).sum()) == (conditions, (), short)
    assert len(dataset.problem.test_steps) == len(dataset.test_rul) == len(dataset.test)
    assert rmse(dataset.test_rul, np.minimum(dataset.test_rul, 125)) == pytest.approx(floor, abs=0.005)


def test_a_headerless_file_reads_as_the_benchmark_does(shared, tmp_path):
    files = {name: shutil.copy(shared / "cmapss" / f"{name}_FD001.txt", tmp_path) for name in ("train", "test", "RUL")}
    table, native = (
        load(files["train"], all_failed=True, test=files["test"], test_rul=files["RUL"]),
        load("cmapss:FD001"),
    )
    assert table.problem.scale.cap == 125 and (table.test_rul == native.test_rul).all()
    assert (table.train.stacked("readings") == native.train.stacked("readings")).all()
    assert (table.train.settings, table.train.ends.tolist()) == (native.train.settings, native.train.ends.tolist())
