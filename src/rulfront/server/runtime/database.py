"""Start Django on a folder, bring its database up to date, and copy the application's rows between databases."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import django
from django.apps import apps
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import DatabaseError, connection, connections, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from rulfront.errors import InputError
from rulfront.server.folder import CONFIG, SQLITE, VARIABLE, Folder

_APP, _OTHER = "server", "other"
_ROWS_AT_ONCE = 500


def start_django(folder: Folder) -> None:
    os.environ.update({VARIABLE: str(folder.path), "DJANGO_SETTINGS_MODULE": "rulfront.server.settings"})
    # Static files are served from the packages that hold them, so none are collected.
    warnings.filterwarnings("ignore", "No directory at")
    try:
        django.setup()
    except ImproperlyConfigured as error:
        raise InputError(f"{error}. For PostgreSQL, install the extra `postgres`.") from error
    try:
        connection.ensure_connection()
    except DatabaseError as error:
        raise InputError(f"The database cannot be opened ({error}). Check `database` in {CONFIG}.") from error


def bring_up_to_date(folder: Folder) -> None:
    """Migrate. A PostgreSQL database that is still empty takes over the rows of the folder's SQLite file."""
    sqlite, is_new = folder.path / SQLITE, not connection.introspection.table_names()
    moving = connection.vendor == "postgresql" and sqlite.exists()
    if is_new and not moving and any(folder.batch("any").parent.glob("*.parquet")):
        if connection.vendor == "sqlite":
            connection.close()
            sqlite.unlink()
        raise InputError(f"{folder.path} has batches, but its database is empty. Check `database` in {CONFIG}.")
    call_command("migrate", verbosity=0)
    if not moving:
        return
    if any(model.objects.exists() for model in apps.get_app_config(_APP).get_models()):
        raise InputError(
            f"Both {sqlite} and the PostgreSQL database hold data. Name an empty database, or if PostgreSQL's is the "
            "right data, move that file away."
        )
    with sqlite_beside(sqlite) as alias:
        copy_rows(alias, "default")
    sqlite.replace(sqlite.with_name(f"{SQLITE}.moved"))


@contextmanager
def sqlite_beside(path: Path) -> Iterator[str]:
    """The alias of an SQLite file, new or old, that has the application's tables as the server's database has them."""
    given = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": path}}
    connections.settings[_OTHER] = connections.configure_settings(given)["default"]
    try:
        call_command("migrate", *_last_migration("default"), database=_OTHER, verbosity=0)
        yield _OTHER
    finally:
        connections[_OTHER].close()
        del connections[_OTHER], connections.settings[_OTHER]


def copy_rows(source: str, target: str) -> None:
    """As they were at one instant, with their numbers. Sessions are left."""
    # A database may be backed up before it is migrated.
    then = MigrationLoader(connections[source]).project_state(_last_migration(source)).apps
    models = list(then.get_app_config(_APP).get_models(include_auto_created=True))
    with transaction.atomic(source), transaction.atomic(target):
        if connections[source].vendor == "postgresql":
            connections[source].cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        for model in models:
            rows = model.objects.using(source).iterator()
            while some := list(islice(rows, _ROWS_AT_ONCE)):
                model.objects.using(target).bulk_create(some)
        for statement in connections[target].ops.sequence_reset_sql(no_style(), models):
            connections[target].cursor().execute(statement)


def _last_migration(alias: str) -> tuple[str, str]:
    applied = [key for key in MigrationRecorder(connections[alias]).applied_migrations() if key[0] == _APP]
    if not applied:
        raise InputError(f"The database is empty. Check `database` in {CONFIG}.")
    return max(applied)
