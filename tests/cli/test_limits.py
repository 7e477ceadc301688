"""Input that would fill the memory is read within a cap on it, or refused by the limit's name."""

import subprocess
import sys

import numpy as np
import pandas as pd
import psutil
import pumps
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import COMMAND, cli

from rulfront.errors import InputError
from rulfront.tables import limits
from rulfront.tables.read import read_table

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it measures and caps memory as Linux does")


def capped(gigabytes, *command):
    """The exit status and the output. The test fails, and the command is killed, if it takes more memory."""
    with psutil.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        while True:
            try:
                return process.communicate(timeout=0.02)[0], process.returncode
            except subprocess.TimeoutExpired:
                if (taken := process.memory_info().rss / 1e9) > gigabytes:
                    process.kill()
                    pytest.fail(f"it took {taken:.2f} GB")


@pytest.fixture(scope="module")
def bomb(tmp_path_factory):
    """Under a megabyte, which unpacks to over 4 GB."""
    path, rows = tmp_path_factory.mktemp("bomb") / "rows.csv.zst", b"1,1,1.5000000000000000000000000000,0\n" * 2**20
    with pa.output_stream(path, compression="zstd") as file:
        file.write(b"unit,cycle,heat,failed\n")
        for _ in range(110):
            file.write(rows)
    assert path.stat().st_size < 2**20
    return path


def test_a_file_that_unpacks_to_gigabytes_is_refused_within_one(bomb):
    said, status = capped(1, *COMMAND, "check", bomb)
    assert status == 2 and "over the limit of 20,000,000 rows a unit" in said
    # So are uploads and logs read.
    said, status = capped(
        1, sys.executable, "-c", f"from rulfront.tables.read import read_table; read_table(r'{bomb}')"
    )
    assert status and "over the limit of 512 MB" in said


def test_a_folder_of_parquet_with_too_many_rows_is_refused_from_its_metadata(tmp_path, monkeypatch):
    for name in "ab":
        pd.DataFrame({"unit": name, "cycle": range(60), "heat": 1.5}).to_parquet(tmp_path / f"{name}.parquet")
    monkeypatch.setattr(limits, "MAX_ROWS", 100)
    monkeypatch.setattr(pq.ParquetFile, "iter_batches", lambda *_, **__: pytest.fail("a row was read"))
    with pytest.raises(InputError, match="over the limit of 100 rows"):
        read_table(tmp_path)


@pytest.mark.slow
def test_a_small_parquet_file_of_two_million_rows_and_302_columns_is_read(tmp_path):
    cycles = np.tile(np.arange(1, 1001), 100)
    signals = {f"s{number}": np.full(len(cycles), 1.5) for number in range(299)} | {"heat": cycles % 7 + 0.5}
    tables = (
        pa.table({"unit": np.repeat(np.arange(100), 1000) + 100 * part, "cycle": cycles} | signals)
        for part in range(19)
    )
    first = next(tables)
    with pq.ParquetWriter(tmp_path / "wide.parquet", first.schema, compression="zstd") as file:
        for table in (first, *tables):
            file.write_table(table)
    said, status = capped(3, *COMMAND, "check", tmp_path / "wide.parquet", "--all-failed")
    assert status == 0 and "1,900,000 rows, 1,900 units" in said and "averaged over steps" in said


@pytest.mark.parametrize("line", [3, 300_000])
def test_a_long_row_is_refused_by_the_limits_name(line, tmp_path):
    rows = ["unit,cycle,note", *["a,1,a short remark"] * 400_000]
    rows[line - 1] = "a,2," + "x" * 2_200_000
    (tmp_path / "rows.csv").write_text("\n".join(rows))
    with pytest.raises(InputError, match=rf"line {line}\b.*over the limit of 1 MB"):
        read_table(tmp_path / "rows.csv")


def test_a_backtest_gives_its_verdict_where_the_chart_library_aborts(tmp_path):
    import resource

    pumps.TABLE.to_csv(tmp_path / "pumps.csv", index=False)
    terms = "--from", "2023-06-01", "--every", 28, "--failure-cost", 10, "--replacement-cost", 1, "--age", "age"
    done = cli(
        *("backtest", tmp_path / "pumps.csv", "-o", tmp_path / "replay", *terms, "--methods", "age", "--workers", 0),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**33, 2**33)),
    )
    assert done.returncode == 0 and "Not yet shown" in done.stdout, done.stderr
    assert "The chart could not be drawn" in (tmp_path / "replay" / "report.html").read_text()
