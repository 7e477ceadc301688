import uuid
from urllib.parse import quote

import psycopg
import pytest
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
