import uuid
from urllib.parse import quote

import psycopg
import pytest
from application import Application
from support import POSTGRES_PASSWORD


@pytest.fixture(scope="session")
def new_postgres(postgres):
    """Makes an empty database, and gives its URL."""

    def make():
        url, name = (
            postgres.replace("planner@", f"planner:{quote(POSTGRES_PASSWORD, safe='')}@"),
            f"d{uuid.uuid4().hex}",
        )
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute(f"create database {name} encoding 'UTF8' template template0")
        return f"{url.rpartition('/')[0]}/{name}"

    return make


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def new_database(request):
    """Gives what server.toml is to say of a new database of each kind."""
    return request.getfixturevalue("new_postgres") if request.param == "postgresql" else lambda: None


@pytest.fixture(scope="session")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("application")


@pytest.fixture(scope="session")
def up_to_date(scratch):
    """The saved plant, with a list by this release."""
    made = Application(scratch)
    made.person().open("/fleets/1/").press("Update now")
    made.work()
    # So that the day's upkeep is still to come.
    made.db.Work.objects.filter(errand="upkeep").delete()
    return made.copy_to(scratch / "up-to-date")


@pytest.fixture
def app(scratch, up_to_date):
    """Its list is of 2026-06-29, with the open jobs 4 (P-118) and 6 (P-115), and 7 (P-104), planned for 2 July."""
    return Application(scratch, like=up_to_date)
