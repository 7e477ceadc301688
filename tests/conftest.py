import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pumps
import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright
from support import POSTGRES_PASSWORD, small_dataset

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


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        )


@pytest.fixture
def firefox(tmp_path):
    """Playwright cannot drive the system's own. Its proxy is a closed port on loopback, so it reaches nothing."""
    path = shutil.which("firefox-esr") or shutil.which("firefox")
    if path is None:
        pytest.skip("needs Firefox on the PATH")
    marionette = pytest.importorskip("marionette_driver.marionette")
    with socket.socket() as closed:
        with socket.socket() as free:
            for held in (closed, free):
                held.bind(("127.0.0.1", 0))
            port, proxy = free.getsockname()[1], closed.getsockname()[1]
        preferences = {"network.proxy.type": 1, "network.dns.disabled": True, "network.proxy.failover_direct": False}
        for scheme in ("http", "ssl"):
            preferences |= {f"network.proxy.{scheme}": "127.0.0.1", f"network.proxy.{scheme}_port": proxy}
        driver = marionette.Marionette(
            "127.0.0.1", port, bin=path, headless=True, prefs=preferences, gecko_log=str(tmp_path / "log")
        )
        driver.start_session()
        yield driver
        driver.quit()
        driver.cleanup()


@pytest.fixture
def visit(browser):
    """Open a file offline. Any error, dialog or request fails the test."""

    @contextmanager
    def open_file(path, width):
        page, problems = browser.new_page(viewport={"width": width, "height": 900}, offline=True), []
        page.on("console", lambda message: problems.append(message.text) if message.type == "error" else None)
        page.on("request", lambda request: None if request.url.startswith("file:") else problems.append(request.url))
        for event in ("pageerror", "dialog"):
            page.on(event, lambda found: problems.append(found))
        page.goto(path.as_uri())
        yield page
        page.close()
        assert problems == []

    return open_file


@pytest.fixture(scope="session")
def replay(tmp_path_factory):
    """The simulated pumps, replayed against an alarm rule, and the folder."""
    folder = tmp_path_factory.mktemp("replay")
    return rulfront.backtest(pumps.TABLE, folder, rule="vibration>25", **pumps.REPLAY), folder


@pytest.fixture(scope="session")
def pump_model(replay):
    """The model that the replay made on its first date."""
    return rulfront.load_model(replay[1] / "steps" / f"{pumps.START:%Y-%m-%d}.model")


@pytest.fixture(scope="session")
def postgres():
    """The address of a server of the test's own, on loopback."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None) or shutil.which("initdb")
    if programs is None:
        pytest.skip("needs PostgreSQL's initdb and pg_ctl")
    # PostgreSQL refuses to run as root.
    user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        Path(folder, "password").write_text(POSTGRES_PASSWORD)
        if user:
            shutil.chown(folder, user)

        def call(program, *arguments):
            command = [Path(programs).with_name(program), "-D", "data", *arguments]
            subprocess.run(command, check=True, cwd=folder, user=user, stdout=subprocess.DEVNULL)

        call("initdb", "-U", "planner", "-A", "scram-sha-256", "--pwfile", "password", "--no-sync")
        call("pg_ctl", "-w", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k '' -F", "start")
        try:
            yield f"postgresql://planner@127.0.0.1:{port}/postgres"
        finally:
            call("pg_ctl", "-m", "immediate", "stop")
