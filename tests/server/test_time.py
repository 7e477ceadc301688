"""The plant's clock and the schedule, across changes to and from summer time."""

import json

import pytest
from serving import Server

from rulfront.errors import InputError
from rulfront.server import clock, folder


@pytest.fixture
def in_berlin(tmp_path, monkeypatch):
    server = Server(tmp_path / "plant", settings='time_zone = "Europe/Berlin"')
    monkeypatch.setattr(clock, "current", lambda: folder.Folder.open(server.folder))
    return server


def test_times_with_a_zone_are_kept_in_utc_and_shown_in_the_plants(in_berlin):
    zoned, wall = (clock.Clock("hours", dated=True, shared=True, zoned=zoned) for zoned in (True, False))
    assert zoned.exact(zoned.parse("2026-07-01T12:00")) == "2026-07-01 10:00:00+00:00"
    assert zoned.exact(zoned.parse("2026-01-01 12:00")) == "2026-01-01 11:00:00+00:00"
    assert zoned.shown(zoned.parse("2026-07-01 12:00-04:00")) == "2026-07-01 18:00"
    assert wall.exact(wall.parse("2026-07-01 12:00")) == wall.exact(wall.parse("2026-07-01T10:00Z"))
    assert wall.for_input(wall.parse("2026-07-01 12:00:01")) == "2026-07-01T12:01"
    for text in ("soon", "03/04/2026", "1900-01-01"):
        with pytest.raises(InputError):
            zoned.parse(text)


def test_the_schedule_keeps_its_hour_and_runs_once_a_day(in_berlin):
    program = """
import json
from datetime import datetime
from rulfront.server.models import Fleet
from rulfront.server.runtime.schedule import next_run
def runs(start, **fields):
    found = [datetime.fromisoformat(start + "Z")]
    for _ in range(3):
        found.append(next_run(Fleet(**fields), found[-1]))
    return [f"{one:%m-%d %H:%M}" for one in found[1:]]
print(json.dumps([
    runs("2026-03-27T12:00", schedule="daily", hour=6),
    runs("2026-03-27T12:00", schedule="daily", hour=2),
    runs("2026-10-23T12:00", schedule="daily", hour=2),
    runs("2026-10-24T23:30", schedule="hourly"),
    runs("2026-10-19T03:59", schedule="weekly", weekday=0, hour=6),
]))"""
    assert json.loads(in_berlin.in_django(program)) == [
        ["03-28 05:00", "03-29 04:00", "03-30 04:00"],
        ["03-28 01:00", "03-29 01:00", "03-30 00:00"],
        ["10-24 00:00", "10-25 00:00", "10-26 01:00"],
        ["10-25 00:00", "10-25 01:00", "10-25 02:00"],
        ["10-19 04:00", "10-26 05:00", "11-02 05:00"],
    ]
