from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rulfront.cli.output import notice, say
from rulfront.errors import InputError
from rulfront.phrases import listing

ServerFolder = Annotated[Path, Argument(help="The server's folder.")]


def serve(
    folder: Annotated[Path, Argument(help="Where everything is kept. A new or empty folder is set up.")],
    demo: Annotated[
        bool, Option("--demo", help="Add a simulated plant, with a model, jobs and a track record.")
    ] = False,
    port: Annotated[int, Option(min=0, max=65535, metavar="N")] = 8000,
    host: Annotated[str, Option(metavar="ADDRESS", help="By default, only this machine can connect.")] = "127.0.0.1",
    admin_link: Annotated[bool, Option("--admin-link", help="Print a link that creates an administrator.")] = False,
    check: Annotated[bool, Option("--check", help="Only run Django's deployment check.")] = False,
) -> None:
    """Run the web application: uploads, models, the work list, jobs and their track record."""
    with _server_extra():
        from rulfront.server.runtime import serving
    if check:
        serving.check_deployment(folder)
    else:
        serving.serve(folder, host=host, port=port, demo=demo, admin_link=admin_link, say=say)


def backup(folder: ServerFolder, output: Annotated[Path, Option("-o", "--output", metavar="FILE.zip")]) -> None:
    """Copy a server's data into one file. The server may keep running."""
    with _server_extra():
        from rulfront.server.runtime.backup import back_up
    if left_out := back_up(folder, output):
        notice(f"Warning: these are missing or damaged, and were left out: {listing(left_out)}.")
    notice(f"Wrote {output}. It holds the server's secrets: keep it as safe as the folder.")


def restore(
    backup: Annotated[Path, Argument(help="A file from `rulfront backup`.")],
    folder: Annotated[Path, Argument(help="A new or empty folder.")],
) -> None:
    """Make a server's folder from a backup."""
    with _server_extra():
        from rulfront.server.runtime.backup import restore
    if restore(backup, folder):
        notice("The copy is on SQLite. To move it to PostgreSQL, name an empty `database` in its server.toml.")
    notice(f"Restored {folder}. Start it with `rulfront serve`. It sends nothing until an administrator resumes it.")


@contextmanager
def _server_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"The server needs {error.name}. Install rulfront with its extra, as `pip install '.[server]'`."
        ) from error
