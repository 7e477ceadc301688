"""A real `rulfront serve` in a process of its own, and people and programs that use it over loopback."""

import html
import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections import defaultdict
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pandas as pd
import psutil
import requests
from support import COMMAND, wait_for

from rulfront.server.runtime.backup import restore

# A simulated plant of format 1, with one person for each role. Its fleet is number 1.
FIXTURE = Path(__file__).parent / "fixtures" / "server-1.zip"
PASSWORD = "a long test password"
ROLES = ("viewer", "planner", "administrator")
TOKENS = {"viewer": "rf_test-viewer", "planner": "rf_test-planner"}


class Server:
    def __init__(self, folder, database=None, settings=""):
        self.folder, self.database, self.process, self._people = folder, database, None, {}
        self.log_folder = folder.parent
        lines = ["format = 1", *([f'database = "{database}"'] if database else []), settings]
        folder.mkdir(exist_ok=True)
        (folder / "server.toml").write_text("\n".join(lines))

    @staticmethod
    def from_fixture(folder, database=None, settings=""):
        restore(FIXTURE, folder)
        (folder / "paused").unlink()
        return Server(folder, database, settings)

    def start(self, *options, under=(), env=None):
        """A restart keeps the port, and so the sessions."""
        port = self.address.rpartition(":")[2] if self.process else 0
        self._log = self.log_folder / f"{self.folder.name}.log"
        with self._log.open("w") as log:
            command = [*under, *COMMAND, "serve", self.folder, "--port", str(port), *options]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | (env or {}))
        wait_for(lambda: "Serving" in self.log or self.process.poll() is not None, 300)
        assert self.process.poll() is None, self.log
        self.address = re.search(r"at (http://\S+)/ ", self.log)[1]
        assert Visitor(self).get("/healthz").ok
        return self

    @property
    def log(self):
        return self._log.read_text()

    @property
    def invitation(self):
        return re.search(r"/welcome/\S+", self.log)[0]

    def workers(self, lane=""):
        found = []
        for child in psutil.Process(self.process.pid).children():
            with suppress(psutil.Error):
                found += [child] if child.cmdline()[-1:] and child.cmdline()[-1].endswith(lane) else []
        return found

    def stop(self, how=signal.SIGTERM):
        """However it ends, its workers end too."""
        if self.process.poll() is None:
            workers = self.workers()
            self.process.send_signal(how)
            self.process.wait(60)
            wait_for(lambda: not any(map(_runs, workers)), 60)

    def __enter__(self):
        return self if self.process else self.start()

    def __exit__(self, *error):
        self.stop()
        assert "Traceback" not in self.log, self.log

    def in_django(self, program):
        """What a program prints that is run on this server's settings."""
        settings = {"RULFRONT_SERVER_FOLDER": str(self.folder), "DJANGO_SETTINGS_MODULE": "rulfront.server.settings"}
        command = [sys.executable, "-c", f"import django; django.setup()\n{program}"]
        return subprocess.check_output(command, env=os.environ | settings, text=True)

    def person(self, name):
        if name not in self._people:
            self._people[name] = Visitor(self)
            assert self._people[name].sign_in(name).status_code == 302
        return self._people[name]

    def program(self, role="planner"):
        return Program(self, TOKENS[role])


def _runs(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


class Visitor(requests.Session):
    def __init__(self, server):
        super().__init__()
        self.server, self.trust_env = server, False

    def request(self, method, path, **options):
        return super().request(
            method, self.server.address + path, **options | {"allow_redirects": False, "timeout": 120}
        )

    def submit(self, path, files=None, **fields):
        """Post a form, as its page would."""
        if not any(cookie.name.startswith("csrf") for cookie in self.cookies):
            self.get("/sign-in")
        token = next(cookie.value for cookie in self.cookies if cookie.name.startswith("csrf"))
        return self.post(path, data=fields | {"csrfmiddlewaretoken": token}, files=files)

    def sign_in(self, name, password=PASSWORD):
        return self.submit("/sign-in", username=name, password=password)

    def read(self, answer):
        """The words of a page, or of the one that an answer leads to."""
        answer = self.get(answer) if isinstance(answer, str) else answer
        while answer.is_redirect:
            answer = self.get(answer.headers["Location"])
        assert answer.status_code == 200, answer.status_code
        return " ".join(html.unescape(re.sub(r"(?s)<(style|script).*?</\1>|<[^>]*>", " ", answer.text)).split())

    def upload(self, fleet, holds, name, content):
        return self.read(self.submit(f"/fleets/{fleet}/set-up/upload", {"files": (name, content)}, holds=holds))

    def wait(self, fleet=1, seconds=300):
        """Until all its work has ended, training too."""
        wait_for(lambda: "<progress" not in self.get(f"/fleets/{fleet}/activity").text, seconds, pause=0.3)


class Program(Visitor):
    """Paths are under the API's first fleet, unless they begin with a slash."""

    def __init__(self, server, token, fleet=1):
        super().__init__(server)
        self.headers["Authorization"], self.fleet = f"Bearer {token}", fleet

    def request(self, method, path, **options):
        whole = path if path.startswith("/") else f"/api/v1/fleets/{self.fleet}/{path}".rstrip("/")
        return super().request(method, whole, **options)

    def items(self, path):
        return self.get(path, params={"limit": 1000}).json()["items"]

    def settled(self, seconds=300):
        """The fleet, once its list is up to date."""
        wait_for(lambda: not self.get("").json()["busy"], seconds, pause=0.3)
        return self.get("").json()


class Listener(ThreadingHTTPServer):
    """A notification service on loopback. It keeps what it was sent by path, and a path can be `down` or `slow`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Listening)
        self.received, self.down, self.slow = defaultdict(list), set(), {}
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def address(self, path):
        return f"json://127.0.0.1:{self.server_port}/{path}"

    def lines(self, path):
        return [line for body in self.received[path] for line in body["message"].splitlines() if line.startswith("Job")]


class _Listening(BaseHTTPRequestHandler):
    def do_POST(self):
        path, body = self.path.strip("/"), json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if path not in self.server.down:
            self.server.received[path].append(body)
        time.sleep(self.server.slow.get(path, 0))
        self.send_response(500 if path in self.server.down else 200)
        self.end_headers()

    def log_message(self, *_):
        pass


def tomorrow(program):
    """The day after the list's."""
    return f"{pd.Timestamp(program.get('work-list').json()['as_of']) + pd.Timedelta(days=1):%F}"


def days_readings(program):
    """The next day of the fixture's plant, as rows for the API. Pumps that are to be replaced stay worn."""
    day, rows = tomorrow(program), program.items("work-list")
    usual = {"date": day, "temperature": 50.25, "pressure": 6.0}
    return [{"pump": row["unit"], **usual, "vibration": 12.5 if row["action"] == "replace" else 1.125} for row in rows]
