"""`rulfront serve`: the web server, a worker for each lane, and the schedule's clock."""

import gc
import ipaddress
import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Any

import filelock
import psutil
import waitress

from rulfront.errors import InputError
from rulfront.files import PathLike
from rulfront.server.folder import CONFIG, Folder
from rulfront.server.runtime.database import bring_up_to_date, start_django

_TICK = 1.0
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def serve(path: PathLike, *, host: str, port: int, demo: bool, admin_link: bool, say: Callable[..., None]) -> None:
    folder = Folder.open(path, create=True)
    try:
        lock = filelock.FileLock(folder.lock("server")).acquire(timeout=0)
    except filelock.Timeout:
        raise InputError(f"{path}: another server is running on this folder. Stop it first.") from None
    if not _is_loopback(host):
        os.environ["RULFRONT_SERVER_ANY_HOST"] = "1"
        if not folder.config.uses_tls:
            say(f"Warning: passwords will cross the network in the clear. See `public_url` in {CONFIG}.")
    with lock:
        start_django(folder)
        bring_up_to_date(folder)
        server = _web_server(folder, host, port)
        if demo:
            # In a process of its own, so that the web server does not keep what training loads.
            _run_demo(say)
        _run(server, folder, admin_link, say)


def check_deployment(path: PathLike) -> None:
    from django.core.management import call_command
    from django.core.management.base import SystemCheckError

    start_django(Folder.open(path))
    try:
        call_command("check", deploy=True, fail_level="WARNING")
    except SystemCheckError as error:
        raise InputError(f"Django's deployment check failed. Set an https `public_url` in {CONFIG}. {error}") from None


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _web_server(folder: Folder, host: str, port: int) -> Any:
    from django.core.wsgi import get_wsgi_application

    config = folder.config
    # With room for the rest of a form, so that a file a little over the limit gets a page that says so.
    options: dict[str, Any] = {"max_request_body_size": (config.upload_limit_mb + 20) * 2**20, "ident": "rulfront"}
    if config.uses_tls:
        options |= {"trusted_proxy": config.proxy, "trusted_proxy_headers": "x-forwarded-for x-forwarded-proto"}
    try:
        address = "127.0.0.1" if host == "localhost" else host
        return waitress.create_server(get_wsgi_application(), host=address, port=port, threads=6, **options)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot listen on {host}, port {port} ({error}). Choose another --port or --host.") from None


def _run_demo(say: Callable[..., None]) -> None:
    say("Making the simulated plant, unless it is there. That takes a minute or two.")
    program = "import django; django.setup(); from rulfront.server.runtime import demo; demo.make()"
    if subprocess.run([sys.executable, "-c", program], env=_workers_environment(), check=False).returncode:
        raise InputError("The simulated plant could not be made. Try again in a new folder.")


def _run(server: Any, folder: Folder, admin_link: bool, say: Callable[..., None]) -> None:
    from rulfront.server import models
    from rulfront.server.data.inbox import make_inbox
    from rulfront.server.runtime import disk, work
    from rulfront.server.web import access

    for fleet in [] if disk.is_low() else models.Fleet.objects.all():
        # A backup leaves the inboxes out.
        make_inbox(fleet)
        work.ask(fleet, models.TaskKind.UPKEEP)
    host = f"[{server.effective_host}]" if ":" in server.effective_host else server.effective_host
    own = f"http://{'127.0.0.1' if host in ('0.0.0.0', '[::]') else host}:{server.effective_port}"
    secret, stopped = access.new_invitation(wanted=admin_link), threading.Event()
    keeper = threading.Thread(target=_keep_going, args=[stopped])
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    say(f"Serving {folder.path} at {own}/ until Ctrl-C.")
    if folder.is_paused:
        say("This restored copy collects and sends nothing until an administrator resumes it, on any of its pages.")
    if secret:
        public = str(folder.config.public_url or own).rstrip("/")
        say(f"To create an administrator, open this link. It works once: {public}/welcome/{secret}")
    # What has been loaded stays, and the collector need not go through it while a page waits.
    gc.freeze()
    keeper.start()
    try:
        server.run()
    finally:
        stopped.set()
        keeper.join()


def _keep_going(stopped: threading.Event) -> None:
    """Keep a worker in each lane, and start the work that the clock asks for."""
    from django.db import close_old_connections

    from rulfront.server.runtime import disk, schedule, work
    from rulfront.server.runtime.worker import kill_children

    workers = {lane: _worker(lane) for lane in (work.LISTS, work.TRAINING)}
    while not stopped.wait(_TICK):
        try:
            workers |= {lane: _worker(lane) for lane, worker in workers.items() if worker.poll() is not None}
            close_old_connections()
            schedule.start_what_is_due()
        except Exception as error:
            if not disk.is_the_cause(error):
                logging.getLogger(__name__).exception("The schedule met a fault, and goes on.")
            stopped.wait(10 * _TICK)
    kill_children(psutil.Process())
    for worker in workers.values():
        worker.wait()


def _worker(lane: str) -> "subprocess.Popen[bytes]":
    """In a group of its own, Ctrl-C does not reach it halfway."""
    command = [sys.executable, "-m", "rulfront.server.runtime.worker", str(os.getpid()), lane]
    return subprocess.Popen(
        command, stdin=subprocess.DEVNULL, env=_workers_environment(), process_group=0 if os.name == "posix" else None
    )


def _workers_environment() -> dict[str, str]:
    """One thread each. Arrow's own allocator would hold on to memory that NumPy then needs."""
    return dict.fromkeys(_THREAD_LIMITS, "1") | {"ARROW_DEFAULT_MEMORY_POOL": "system"} | dict(os.environ)
