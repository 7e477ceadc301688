"""The server among real neighbours on loopback: nginx with TLS, a mail server, PostgreSQL and a small disk."""

import email
import email.policy
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest
import trustme
from aiosmtpd.controller import Controller
from application import next_day
from serving import TOKENS, Program, Server, Visitor, days_readings
from support import POSTGRES_PASSWORD, cli, wait_for

ROOT = Path(__file__).parents[2]
IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def nginx(place, port, behind):
    """With the block that the manual gives. Gives the file of the authority that signed its certificate."""
    program = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin") or pytest.skip("needs nginx")
    authority, manual = trustme.CA(), (ROOT / "docs" / "server.md").read_text()
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(place / "site.pem")
    authority.cert_pem.write_to_path(place / "authority.pem")
    location = manual[manual.index("location / {") :].partition("```")[0].replace("http://127.0.0.1:8000", behind)
    paths = "".join(f"{name}_temp_path {place};" for name in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    site = f"listen 127.0.0.1:{port} ssl; ssl_certificate site.pem; ssl_certificate_key site.pem; {location}"
    head = f"daemon off; master_process off; pid {place}/pid; events {{}}"
    (place / "nginx.conf").write_text(f"{head} http {{ access_log off; {paths} server {{ {site} }} }}")
    with subprocess.Popen([program, "-e", "stderr", "-p", place, "-c", place / "nginx.conf"]) as process:
        try:
            wait_for((place / "pid").exists, 20)
            yield str(place / "authority.pem")
        finally:
            process.terminate()


def test_behind_nginx_with_tls(tmp_path):
    port, server = free_port(), Server.from_fixture(tmp_path / "plant")
    assert cli("serve", server.folder, "--check").returncode == 2
    public = f"https://localhost:{port}"
    server = Server(server.folder, settings=f'public_url = "{public}"\nproxy = "localhost"')
    with server.start("--admin-link"), nginx(tmp_path, port, server.address) as authority:
        assert "no issues" in cli("serve", server.folder, "--check").stdout and f"{public}/welcome/" in server.log
        assert "another server is running" in cli("serve", server.folder, "--port", 0).stderr
        assert Visitor(server).get("/sign-in").headers["Location"].startswith("https://")
        server.address = public
        planner, api = Visitor(server), Program(server, TOKENS["planner"])
        planner.verify = api.verify = authority
        planner.headers["Origin"] = public
        signed_in = planner.sign_in("planner")
        assert "Secure" in signed_in.headers["Set-Cookie"] and signed_in.headers["Strict-Transport-Security"]
        assert "Job 4 is planned" in planner.read(planner.submit("/fleets/1/jobs/4/move", state="planned", version=1))
        # Over nginx's own default limit.
        padded = "pump,date,event\nP-101,2026-06-20,failure" + "\n" * 2**21
        assert "Stored big.csv" in planner.upload(1, "events", "big.csv", padded)
        assert api.settled()["error"] is None


class Mailbox:
    def __init__(self):
        self.mails, self.refused = [], {"night@example.org"}

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.refused:
            return "450 Try again later"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.mails.append((*envelope.rcpt_tos, mail["Subject"], mail.get_body(["plain"]).get_content()))
        return "250 OK"


def test_mail_reaches_each_recipient_once(app):
    mailbox = Mailbox()
    smtp = Controller(mailbox, "127.0.0.1", free_port(), server_hostname="localhost")
    smtp.start()
    try:
        to = "from=rulfront@example.org&to=day@example.org,night@example.org"
        app.restart(f'[notifications]\nMail = "mailto://127.0.0.1:{smtp.port}?{to}"')
        app.person("administrator").open("/settings").press("Save the schedule", **{"fleet1-channels": ["Mail"]})
        for day in range(1, 5):
            app.api.send("readings", next_day(app.api, day, P_101=12.5))
        app.work()
        assert "1 of the 2 addresses of Mail" in app.person().open("/")
        mailbox.refused.clear()
        for _ in range(2):
            app.person().open("/").press("Update now")
            app.work()
    finally:
        smtp.stop()
    subject = "Cooling pumps (simulated): 1 new job"
    assert [mail[:2] for mail in mailbox.mails] == [("day@example.org", subject), ("night@example.org", subject)]
    assert all("P-101, replace, due" in mail[2] for mail in mailbox.mails)


def test_on_postgresql_a_locked_source_and_two_planners_harm_nothing(tmp_path, new_postgres):
    historian, settings = new_postgres(), 'source_timeout_s = 3\n[sources]\n"Cooling pumps" = "pumps.toml"'
    server = Server.from_fixture(tmp_path / "plant", new_postgres(), settings)
    url = f"postgresql://planner@{historian.rpartition('@')[2]}"
    (server.folder / "pumps.toml").write_text(
        f'[failures]\nurl = "{url}"\npassword_env = "SECRET"\nquery = "select * from log"'
    )
    with server.start(env={"SECRET": POSTGRES_PASSWORD}), psycopg.connect(historian) as other:
        api, people = server.program(), [server.person(name) for name in ("planner", "administrator")]
        other.execute("create table log as select 'P-101' as pump, date '2026-06-20' as date")
        other.commit()
        other.execute("lock table log")
        people[0].submit("/fleets/1/refresh")
        assert api.settled()["forecast"] == 7 and "A source could not be read" in people[0].read("/")
        waiting = "select count(*) from pg_locks where not granted"
        wait_for(lambda: other.execute(waiting).fetchone() == (0,), 20)
        other.rollback()

        # Each closes the same three jobs in their own way, and clicks twice.
        forms = [
            (people[0], f"jobs/{job}/move", {"state": "done", "done": "2026-06-29T08:00"}, job) for job in (4, 6, 7)
        ]
        replacement = {"kind": "replacement", "time": "2026-06-29T09:00"}
        forms += [
            (people[1], "events", replacement | {"unit": api.get(f"jobs/{job}").json()["unit"]}, job)
            for job in (4, 6, 7)
        ]
        forms = [
            (who, path, fields | {"version": api.get(f"jobs/{job}").json()["version"]})
            for who, path, fields, job in forms
        ]
        with ThreadPoolExecutor(12) as pool:
            answers = list(
                pool.map(lambda form: form[0].submit(f"/fleets/1/{form[1]}", page="p", **form[2]), 2 * forms)
            )
        assert {answer.status_code for answer in answers} == {302} and api.get("events").json()["count"] == 4 + 3
        people[0].submit("/fleets/1/refresh")
        assert api.settled()["error"] is None and not api.items("jobs?show=open")
        assert Visitor(server).get("/healthz").text == "ok" and api.items("batches")[-1]["holds"] == "failures"


@pytest.fixture
def open_folder():
    """One that any user can reach, as the tests' own are not."""
    with tempfile.TemporaryDirectory() as place:
        Path(place).chmod(0o755)
        yield Path(place)


@contextmanager
def small_disk(place):
    command = ["mount", "-t", "tmpfs", "-o", "size=48m", "none", place]
    if not IS_ROOT or subprocess.run(command, capture_output=True, check=False).returncode:
        pytest.skip("this machine lets no small disk be mounted")
    try:
        yield place
    finally:
        subprocess.run(["umount", "--lazy", place], check=True)


def as_an_ordinary_user(folder):
    """Python may lie in root's home, so the user keeps the right to read. It can write only to its own folder."""
    if not IS_ROOT:
        return []
    right = "+dac_read_search"
    command = [
        "setpriv",
        "--reuid=65534",
        "--regid=65534",
        "--clear-groups",
        f"--inh-caps={right}",
        f"--ambient-caps={right}",
    ]
    if not shutil.which("setpriv") or subprocess.run([*command, "true"], check=False).returncode:
        pytest.skip("this machine lets no other user be taken on")
    for path in [folder, *folder.rglob("*")]:
        os.chown(path, 65534, 65534)
    return command


def test_as_an_ordinary_user_with_the_lowest_versions_that_are_allowed(open_folder):
    """`make test` puts those of the server's extra in .venv/lowest."""
    lowest = Path(sys.prefix) / "lowest"
    if not lowest.is_dir():
        pytest.skip("needs `make .venv/lowest`")
    extra = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]["server"]
    assert len(list(lowest.glob("*.dist-info"))) == len(extra)
    server = Server.from_fixture(open_folder / "plant", settings='[notifications]\nNobody = "json://127.0.0.1:1/"')
    environment = {"PYTHONPATH": str(lowest), "HOME": "/nonexistent"}
    with server.start(under=as_an_ordinary_user(server.folder), env=environment):
        api, administrator = server.program(), server.person("administrator")
        assert api.post("readings", json={"rows": days_readings(api)}).status_code == 201
        assert api.settled()["error"] is None and api.get("/api/v1/docs").ok
        assert all(administrator.read(f"/fleets/1/{path}") for path in ("", "unit?id=P-101", "outlook", "set-up"))
        administrator.submit("/fleets/1/schedule", test="", **{"fleet1-channels": "Nobody"})
        wait_for(lambda: "did not reach Nobody" in administrator.read("/settings"), pause=0.3)
        assert [Visitor(server).sign_in("viewer", "wrong").status_code for _ in range(5)][-1] == 429
    assert not IS_ROOT or {path.stat().st_uid for path in server.folder.rglob("*")} == {65534}


def test_a_full_disk_is_named_and_the_work_goes_on_once_there_is_room(tmp_path, open_folder):
    with small_disk(open_folder) as place:
        server = Server.from_fixture(place / "plant")
        server.log_folder = tmp_path
        with server:
            api, planner = server.program(), server.person("planner")
            rows = days_readings(api)
            assert api.post("readings", json={"rows": rows[:9]}).status_code == 201
            with pytest.raises(OSError, match="No space"):
                (place / "filler").write_bytes(bytes(48 * 2**20))
            refused = api.post("readings", json={"rows": rows[9:]})
            assert refused.status_code == 507 and "disk is full" in refused.text
            assert "disk is full" in api.settled()["error"] and "disk is full" in planner.read("/")
            assert Visitor(server).get("/healthz").status_code == 503
            assert planner.submit("/fleets/1/jobs/4/move", state="planned", version=1).status_code in (302, 507)
            backup = cli("backup", server.folder, "-o", place / "backup.zip")
            assert backup.returncode == 2 and "Traceback" not in backup.stderr
            (place / "filler").unlink()
            assert api.post("readings", json={"rows": rows[9:]}).status_code == 201
            assert api.settled()["error"] is None and {row["time"] for row in api.items("work-list")} == {
                rows[0]["date"]
            }
            assert Visitor(server).get("/healthz").text == "ok"
