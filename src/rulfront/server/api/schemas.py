"""What the API takes and gives. A time is ISO 8601 text, or a number where the fleet counts cycles or hours."""

from datetime import datetime
from typing import Annotated, Any, Generic, Literal, TypeAlias, TypeVar

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, StrictBool, StrictInt

from rulfront.server.web.forms import LONGEST_NOTE

_WITHOUT_NULL = r"^[^\x00]*$"
Text: TypeAlias = Annotated[str, Field(max_length=LONGEST_NOTE, pattern=_WITHOUT_NULL)]
Time: TypeAlias = Annotated[str, Field(max_length=40, pattern=_WITHOUT_NULL)] | FiniteFloat
Cell: TypeAlias = Text | StrictBool | Annotated[StrictInt, Field(gt=-(2**63), lt=2**63)] | FiniteFloat | None
_Item = TypeVar("_Item")


class Given(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Paging(BaseModel):
    limit: int = Field(100, ge=1, le=1000)
    offset: int = Field(0, ge=0, le=10**9)

    @property
    def rows(self) -> slice:
        return slice(self.offset, self.offset + self.limit)


class Page(BaseModel, Generic[_Item]):
    count: int
    items: list[_Item]


class Refusal(BaseModel):
    detail: Any


class FleetOut(BaseModel):
    id: int
    name: str
    simulated: bool
    time_unit: str | None
    model: int | None
    verdict: str | None
    forecast: int | None = Field(description="The number of the latest work list.")
    busy: bool = Field(description="Whether data is still being read or forecast. A training does not count.")
    error: str | None = Field(description="Why the list is not up to date.")


class Readings(Given):
    rows: list[dict[Text, Cell]] = Field(min_length=1, max_length=100_000, description="With the table's own columns.")
    name: Annotated[str, Field(min_length=1, max_length=200, pattern=_WITHOUT_NULL)] = "readings by the API"


class BatchOut(BaseModel):
    id: int
    holds: str
    name: str
    rows: int
    notices: list[str] = Field(description="What was assumed in reading it.")
    held: str = Field(description="What it would change, if it does not count until it is accepted.")
    made_by: str
    made_at: datetime
    withdrawn_at: datetime | None


class EventIn(Given):
    unit: Text | StrictInt
    component: Text = ""
    kind: Literal["failure", "replacement", "retirement", "note"]
    time: Time
    note: Text = ""


class Events(Given):
    events: list[EventIn] = Field(min_length=1, max_length=1000)


class EventOut(BaseModel):
    id: int
    unit: str
    component: str
    kind: str
    time: str | float
    note: str
    job: int | None
    made_by: str
    made_at: datetime
    withdrawn_at: datetime | None


class Move(Given):
    state: Literal["open", "planned", "done", "dismissed"] | None = None
    version: int = Field(description="The job's version as you last read it. If it has changed, the answer is 409.")
    time: Time | None = Field(None, description="When it is planned for, or when it was done.")
    note: Text = ""


class JobOut(BaseModel):
    id: int
    unit: str
    component: str
    state: str
    version: int
    planned_for: str | float | None
    note: str = Field(description="The latest.")
    opened_at: datetime
    changed_by: str
    changed_at: datetime


class ForecastOut(BaseModel):
    id: int
    model: int
    as_of: str | float | None
    made_at: datetime
    on_record: bool


class WorkListOut(ForecastOut):
    verdict: str
    summary: dict[str, Any]
    notices: list[str]
    count: int
    items: list[dict[str, Any]] = Field(description="The rows of `rulfront predict --json`, most urgent first.")
