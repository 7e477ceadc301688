"""Every shell example in the docs, on small simulated fleets. Each block runs in a folder of its own.

Training is cut short, and paths and addresses are moved to that folder and to loopback. `make` is only asked what it
would do, and `pip` only checked for its extras, as both would install packages.
"""

import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
import requests
from example_files import fill_databases, write_files
from serving import TOKENS, Server, days_readings, tomorrow
from support import POSTGRES_PASSWORD, small_dataset

import rulfront
from rulfront.cli import app

ROOT = Path(__file__).parents[2]
FENCED = [
    (page.name, *found)
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for found in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.S | re.M)
]
SHELL = [(page, block) for page, language, block in FENCED if language == "sh"]
DATA = small_dataset(6)
# For the book's large network.
SHORT = rulfront.load(DATA.train.with_units([replace(unit.until(20), life=20.0) for unit in DATA.train.units]))
BRIEFLY = {"run": ["--seeds", "1", "--epochs", "1"], "backtest": ["--methods", "trees"]}
# For a block that starts from a study or a model.
EARLIER = """
rulfront check readings.csv --save-config plant.toml
rulfront run readings.csv -o study --methods age,trees
rulfront select study -o model --failure-cost 10 --replacement-cost 1 --every 7
"""


def test_every_command_in_the_docs_is_an_example_or_a_synopsis():
    for page, language, block in FENCED:
        is_command = re.match(r"(rulfront|pip|make|curl|dask) ", block)
        assert language == "sh" or (language and not is_command) or "[--" in block, (page, block)


class Shell:
    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]

    def run(self, block):
        block = block.replace("\\\n", " ").replace("/srv/", f"{self.folder}/").replace("10.0.0.1", "127.0.0.1")
        for line in filter(None, block.replace(":8786", f":{self.port}").splitlines()):
            if line[0].isdigit():
                self.cron(line.split(maxsplit=5)[5])
            else:
                program, *arguments = shlex.split(line, comments=True)
                getattr(self, program)(*arguments)

    def rulfront(self, command, *arguments):
        if command == "serve":
            return self.serve(*arguments)
        here = ["--workers", "0"] * (command in BRIEFLY and "--scheduler" not in arguments)
        line = [command, *arguments, *BRIEFLY.get(command, []), *here]
        assert not app(line, prog_name="rulfront", standalone_mode=False), line
        assert "-o" not in arguments or Path(arguments[arguments.index("-o") + 1]).exists(), line

    def serve(self, folder, *options):
        with Server(self.folder / folder).start(*options) as server:
            assert requests.get(server.address + server.invitation, timeout=60).ok

    def dask(self, role, *arguments):
        own = ["--port", str(self.port), "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        if role == "worker":
            own = ["--nworkers", "1", "--host", "127.0.0.1", *own[2:]]
        process = self.stack.enter_context(subprocess.Popen([sys.executable, "-m", "dask", role, *arguments, *own]))
        self.stack.callback(process.terminate)

    def cron(self, command):
        (self.folder / "plant").symlink_to(self.folder)
        (self.folder / ".venv").symlink_to(sys.prefix)
        assert subprocess.check_output(["sh", "-c", command.replace(r"\%", "%")]).startswith(b"As of")
        assert len(list(self.folder.glob("lists/*.xlsx"))) == 1

    def schtasks(self, *arguments):
        _, *line = arguments[arguments.index("/tr") + 1].replace("C:\\plant\\", "").split()
        self.rulfront(*line)

    def pip(self, _install, target):
        extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
        assert re.fullmatch(r"\.\[(\w+)]", target)[1] in extras

    def make(self, target):
        subprocess.run(["make", "--dry-run", target], cwd=ROOT, check=True)

    def export(self, assignment):
        assert assignment.partition("=")[0] in (ROOT / "Makefile").read_text()


def call_the_api(block, folder):
    if shutil.which("curl") is None:
        pytest.skip("needs curl on the PATH")
    with Server.from_fixture(folder / "plant") as server:
        rows, day = days_readings(server.program()), tomorrow(server.program())
        pd.DataFrame(rows).to_csv("today.csv", index=False)
        block = block.replace("http://127.0.0.1:8000", server.address).replace("2026-06-29", day)
        script = 'set -e; curl() { command curl --fail-with-body --noproxy "*" "$@"; }\n' + block
        environment = os.environ | {"TOKEN": TOKENS["planner"]}
        subprocess.run(["bash", "-c", script.replace("P-101", rows[0]["pump"])], check=True, env=environment)
        assert [event["kind"] for event in server.program().items("events")].count("failure") >= 1


@pytest.mark.slow
@pytest.mark.parametrize(("page", "block"), SHELL, ids=[f"{page}-{n}" for n, (page, _) in enumerate(SHELL)])
def test_the_example_runs(page, block, tmp_path, monkeypatch, request):
    cmapss = SHORT if "--backbone window" in block else DATA
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("rulfront.datasets.sources.demo", lambda *_, **__: replace(DATA, name="demo"))
    monkeypatch.setattr("rulfront.datasets.sources.read_cmapss", lambda name, *_, **__: replace(cmapss, name=name))
    monkeypatch.setattr("rulfront.datasets.sources.SUBSETS", ["FD001"])
    if "curl" in block:
        return call_the_api(block, tmp_path)
    if "backup" in block:
        with Server.from_fixture(tmp_path / "plant"):
            pass
    if "[postgres]" in block:
        address = request.getfixturevalue("postgres")
        config = next(text for name, language, text in FENCED if (name, language) == (page, "toml"))
        Path("plant.toml").write_text(config.replace("postgresql://planner@db.example/plant", address))
        monkeypatch.setenv("PLANT_PASSWORD", POSTGRES_PASSWORD)
        monkeypatch.setenv("PGPASSWORD", POSTGRES_PASSWORD)
        fill_databases(address.replace("postgresql:", "postgresql+psycopg:"), tmp_path)

    goes_on = re.search(r"(select|predict) \S*(study|model)", block) and "rulfront run" not in block
    whole = EARLIER + block if goes_on else block
    write_files(whole, tmp_path, pd.Timestamp.today().normalize() if "--as-of now" in block else "2024-04-01")
    with ExitStack() as stack:
        Shell(tmp_path, stack).run(whole)
