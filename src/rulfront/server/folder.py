"""A server's folder, and the administrator's file in it. Nothing here needs Django."""

import ipaddress
import os
import secrets
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo

import tomlkit
from pydantic import BaseModel, ConfigDict, Field, HttpUrl, ValidationError, field_validator

from rulfront.array_files import check_format
from rulfront.errors import InputError
from rulfront.files import PathLike, write_atomic

FORMAT = 1
# Names the folder to the settings and the workers.
VARIABLE = "RULFRONT_SERVER_FOLDER"
CONFIG, SECRET, SQLITE = "server.toml", "secret.key", "rulfront.sqlite3"
# While this file is there, the server collects nothing by its schedule, and sends no message.
PAUSED = "paused"
_TEMPLATE = f"""\
# The settings of `rulfront serve`. Restart it after a change.
format = {FORMAT}

# The plant's time zone.
time_zone = "UTC"

# Without this, the database is SQLite, in this folder. An empty PostgreSQL database takes over what SQLite holds.
# database = "postgresql://rulfront@localhost/rulfront"

# Where people reach the server. With https, a proxy at the address `proxy` must end TLS.
# public_url = "https://maintenance.example.com"
# proxy = "127.0.0.1"

# The largest file that can be uploaded.
# upload_limit_mb = 200

# Training runs at low priority, so that pages stay quick. Give it more local workers, or a Dask cluster.
# workers = 2
# scheduler = "tcp://dask.example.com:8786"

# How long a source may take to answer, in seconds.
# source_timeout_s = 120

# Where the schedule reads each fleet's tables: a file from `rulfront check --save-config`.
# [sources]
# "Pumps" = "pumps.toml"

# Where news of jobs can be sent, as Apprise addresses. Each fleet chooses among them, under Settings.
# [notifications]
# "Planners" = "mailtos://user:password@example.com?to=planners@example.com"
"""


class Config(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format: int = FORMAT
    time_zone: ZoneInfo = ZoneInfo("UTC")
    database: Annotated[str, Field(pattern=r"^postgres(ql)?://")] | None = None
    public_url: HttpUrl | None = None
    proxy: str = "127.0.0.1"
    upload_limit_mb: int = Field(200, ge=1, le=4096)
    workers: int = Field(2, ge=0)
    scheduler: str | None = None
    source_timeout_s: int = Field(120, ge=1)
    sources: dict[str, str] = {}
    notifications: dict[str, str] = {}

    @field_validator("proxy")
    @classmethod
    def _as_an_address(cls, proxy: str) -> str:
        """It is compared with the address that each request comes from, which no name would ever match."""
        return "127.0.0.1" if proxy == "localhost" else proxy if proxy == "*" else str(ipaddress.ip_address(proxy))

    @property
    def uses_tls(self) -> bool:
        return self.public_url is not None and self.public_url.scheme == "https"


@dataclass(frozen=True)
class Folder:
    path: Path

    @staticmethod
    def open(path: PathLike, *, create: bool = False) -> "Folder":
        folder = Folder(Path(path).resolve())
        if not (folder.path / CONFIG).is_file():
            if not create or not is_unused(folder.path):
                raise InputError(f"{path}: this is no server's folder, as it has no {CONFIG}. Name one, or a new one.")
            write_atomic(folder.path / CONFIG, _TEMPLATE)
            folder.path.chmod(0o700)
        check_format(folder.path / CONFIG, folder.config.format, FORMAT)
        if not (folder.path / SECRET).exists():
            write_atomic(folder.path / SECRET, secrets.token_urlsafe(64))
            (folder.path / SECRET).chmod(0o600)
        return folder

    @cached_property
    def config(self) -> Config:
        file = self.path / CONFIG
        try:
            content = tomlkit.parse(file.read_text("utf-8-sig")).unwrap()
            check_format(file, content.get("format"), FORMAT)
            return Config.model_validate(content)
        except (tomlkit.exceptions.TOMLKitError, UnicodeError) as error:
            raise InputError(f"{file}: this is not TOML in UTF-8 ({error}). Mend it.") from error
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"{file}: the key '{first['loc'][0]}' is wrong. {first['msg']}.") from None

    @property
    def is_paused(self) -> bool:
        return (self.path / PAUSED).exists()

    def batch(self, name: str) -> Path:
        return self.path / "batches" / f"{name}.parquet"

    def model(self, number: int) -> Path:
        return self.path / "models" / str(number)

    def forecasts(self, fleet: int) -> Path:
        return self.path / "forecasts" / str(fleet)

    def derived(self, fleet: int) -> Path:
        """What can be made again from the batches. No backup has it."""
        return self.path / "derived" / str(fleet)

    def inbox(self, fleet: int) -> Path:
        return self.path / "inbox" / str(fleet)

    def lock(self, name: str) -> Path:
        (self.path / "locks").mkdir(exist_ok=True)
        return self.path / "locks" / name


def is_unused(path: Path) -> bool:
    return not path.exists() or (path.is_dir() and not any(path.iterdir()))


@cache
def current() -> Folder:
    """The folder that this process serves."""
    return Folder.open(os.environ[VARIABLE])
