"""The description as a file, and the SQL sources that it can name."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
import sqlalchemy
from plant import plant, saved
from support import POSTGRES_PASSWORD as PASSWORD
from support import cli

import rulfront
from rulfront import InputError, check, load
from rulfront.ingest.config import write_config

FIXTURES = Path(__file__).parent.parent / "fixtures"
TABLES, _ = plant(5)
CLEAN = load(**TABLES, by_component=True).train
GUESSES = {"assumed-column", "settings-by-name", "settings-by-behaviour", "shared-clock", "presumed-new", "long-table"}


def save_config(path, data, **options):
    described = load(data, **options).description
    write_config(path, described.data, described.options, described.reasons)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("long.csv", {}),
        ("no-id.csv", {}),
        ("rul-and-flag.csv", {}),
        ("status-f.csv", {"event": "status"}),
        ("error-code.csv", {"missing": ["-9999"]}),
        ("thousands-dot.csv", {}),
        ("two-digit-year.csv", {}),
        ("dip.csv", {"fails_when": "QD<0.88"}),
        ("power-on-hours.csv", {"time": "smart_9_raw"}),
        ("power-on-hours.csv", {"age": "smart_9_raw"}),
        ("telemetry.csv", {"events": FIXTURES / "cases" / "orders-inspections.csv"}),
    ],
)
def test_a_saved_description_reads_the_same_and_guesses_nothing(tmp_path, name, options):
    save_config(tmp_path / "fleet.toml", FIXTURES / "cases" / name, **options)
    guessed, read = load(FIXTURES / "cases" / name, **options), load(config=tmp_path / "fleet.toml")
    assert read.layout == guessed.layout and read.train.digest() == guessed.train.digest()
    assert read.problem.scale == guessed.problem.scale and not GUESSES & {found.code for found in read.noticed}


def test_options_override_the_file_and_a_new_column_is_left_out(tmp_path):
    config, table = tmp_path / "fleet.toml", pd.read_csv(FIXTURES / "cases" / "error-code.csv")
    save_config(config, FIXTURES / "cases" / "error-code.csv", settings=["temp"], cap=20, missing=["-9999"])
    audit = check(table.assign(row=range(len(table))), config=config, settings=[], cap=25)
    assert (audit.sensors, audit.cap) == (("temp", "vib"), 25)
    assert ("row", "left out") in [(role.column, role.role) for role in audit.columns]
    assert check(config=config, all_failed=True).failed == 16


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('unti = "x"', "no key 'unti'. Did you mean 'unit'"),
        ("format = 2", "Upgrade rulfront"),
        ('cap = "soon"', "cap cannot be 'soon'"),
        ("step = -1", "positive"),
        ("unit = ", "not TOML"),
        ('unit = "x"', "Name the data"),
        ('[data]\nurl = "sqlite:///x.db"\nqueri = "x"', "Did you mean 'query'"),
        ('[data]\nurl = "sqlite:///x.db"\nquery = "select 1"', "unable to open"),
        ('[data]\nurl = "postgresql://me:hunter2@127.0.0.1/x"\nquery = "select 1"', "holds a password"),
        ('[data]\nurl = "postgresql://me@127.0.0.1/x"\nquery = "select 1"\npassword_env = "NO_SUCH"', "NO_SUCH is not"),
    ],
)
def test_a_faulty_file_gets_a_message_that_names_the_cause(tmp_path, text, message):
    (tmp_path / "fleet.toml").write_text(text)
    with pytest.raises(InputError, match=message) as raised:
        load(config=tmp_path / "fleet.toml")
    assert "hunter2" not in str(raised.value) and [path.name for path in tmp_path.iterdir()] == ["fleet.toml"]


def test_a_file_of_format_1_still_reads(tmp_path):
    saved(TABLES, tmp_path)
    assert load(config=shutil.copy(FIXTURES / "config-1.toml", tmp_path)).train.digest() == CLEAN.digest()


def sql_config(path, url, **more):
    sources = (
        f"[{name}]\n"
        + "".join(f"{key} = {json.dumps(text)}\n" for key, text in more.items())
        + f'url = "{url}"\nquery = "select * from {name} where machine like \'0%\'"\n'
        for name in TABLES
    )
    path.write_text("by_component = true\n" + "".join(sources))
    return path


def work_list(folder, *data, **options):
    study = rulfront.run(*data, folder, methods=["trees"], seeds=2, workers=0, quiet=True, **options)
    options.pop("by_component", None)
    return rulfront.select(study, folder / "model").predict(*data, **options)


def test_files_a_config_file_and_sqlite_give_the_same_list(tmp_path):
    files = saved(TABLES, tmp_path)
    flags = [part for name in list(files)[1:] for part in (f"--{name}", f"{name}.csv")]
    shown = cli("check", "data.csv", *flags, "--by-component", "--save-config", "in/plant.toml", cwd=tmp_path)
    assert shown.returncode == 0 and "a number in the table of assets" in shown.stdout
    with closing(sqlite3.connect(tmp_path / "plant.db")) as database:
        for name, table in TABLES.items():
            table.to_sql(name, database, index=False)
    expected = work_list(tmp_path / "files", files.pop("data"), by_component=True, **files)
    for config in (tmp_path / "in" / "plant.toml", sql_config(tmp_path / "sql.toml", "sqlite:///plant.db")):
        pd.testing.assert_frame_equal(work_list(tmp_path / config.stem, None, config=config), expected)
    assert cli("predict", "sql/model", "--config", "sql.toml", "-o", "w.json", cwd=tmp_path).returncode == 0
    assert json.loads((tmp_path / "w.json").read_text())["work_list"] == expected.to_dict("records")


def test_postgresql_is_only_read_and_its_password_is_never_saved(postgres, tmp_path, monkeypatch):
    url = sqlalchemy.make_url(postgres).set(drivername="postgresql+psycopg", password=PASSWORD)
    for name, table in TABLES.items():
        table.to_sql(name, sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool), index=False)
    config = sql_config(tmp_path / "sql.toml", postgres, password_env="PLANT_PASSWORD")
    monkeypatch.setenv("PLANT_PASSWORD", "wrong")
    with pytest.raises(InputError, match="authentication failed"):
        load(config=config)
    monkeypatch.setenv("PLANT_PASSWORD", PASSWORD)
    assert load(config=config).train.digest() == CLEAN.digest()
    save_config(tmp_path / "saved.toml", None, config=config)
    assert len(work_list(tmp_path / "study", None, config=tmp_path / "saved.toml")) >= 9
    assert not any(b"s3cret" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())

    config.write_text(
        config.read_text().replace("select * from data where machine like '0%'", "delete from data returning *")
    )
    with pytest.raises(InputError, match="the query 'data' failed"):
        load(config=config)
    assert load(config=tmp_path / "saved.toml").train.digest() == CLEAN.digest()


def test_predict_refuses_an_option_that_the_model_has_settled():
    model = rulfront.load_model(FIXTURES / "format-2" / "age.safetensors")
    with pytest.raises(InputError, match="unit is not an option of predict"):
        model.predict(TABLES["data"], unit="machine")
