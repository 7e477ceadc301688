"""Whether the pages, the exports and the API tell the same story of a fleet."""

import io
import re
from collections import Counter

import openpyxl
import pandas as pd
import pytest
from application import words

OPEN = ("open", "planned")
_HEADLINE = {"replace": "to replace", "plan": "to plan for", "inspect": "to inspect", "monitor": "to watch"}
_HEADLINE |= {"failed": "already failed"}


def exported(person, form, fleet=1):
    content = person.client.get(f"/fleets/{fleet}/export/{form}").content
    if form == "xlsx":
        header, *rows = openpyxl.load_workbook(io.BytesIO(content), read_only=True)["Work list"].values
        return pd.DataFrame(rows, columns=header)
    return pd.read_csv(io.BytesIO(content), dtype=str, keep_default_na=False)


def assert_agreement(api, person, fleet=1):
    listed, jobs = api.get("work-list?limit=1000"), api.items("jobs")
    rows, summary = listed["items"], listed["summary"]
    names = [(row["unit"], row["component"]) for row in rows]
    open_jobs = {(job["unit"], job["component"]): job for job in jobs if job["state"] in OPEN}
    actions = Counter(row["action"] for row in rows)
    assert len(set(names)) == len(names) and len(open_jobs) == sum(job["state"] in OPEN for job in jobs)
    assert +Counter(summary["actions"]) == actions and summary["quiet"] == sum(row["quiet"] for row in rows)
    for name, row in zip(names, rows, strict=True):
        if name in open_jobs:
            job = open_jobs[name]
            assert (row["job"], row["job_state"], row["planned_for"]) == (job["id"], job["state"], job["planned_for"])
            assert row["action"] != "failed"
        else:
            assert row["action"] not in ("replace", "plan") and row["job_state"] not in OPEN, row
    assert summary["spares"][0] >= sum(row["action"] == "replace" for row in rows) - 1e-6
    assert summary["units"] <= len(rows) - actions["failed"]

    page = person.open(f"/fleets/{fleet}/?print=1")
    assert words(page.soup.h1).startswith(f"{actions['replace'] or 'No'} job")
    for action, text in _HEADLINE.items():
        said = re.search(rf"(\d+) {text}", words(page.soup.select_one(".heading + p")))
        assert (int(said[1]) if said else 0) == actions[action] or summary.get("feed_stopped"), page
    on_page = [int(words(link).split()[1]) for link in page.soup.select(".lines .job > a")]
    assert sorted(on_page) == sorted(job["id"] for job in open_jobs.values())
    everything = person.open(f"/fleets/{fleet}/?show=all&print=1").soup.select(".lines > li")
    assert [(words(line.a), " ".join(line["class"])) for line in everything] == [
        (" ".join(filter(None, name)), row["action"].replace(" ", "-")) for name, row in zip(names, rows, strict=True)
    ]
    card = person.open("/fleets").soup.select_one(f'a.card[href="/fleets/{fleet}/"]')
    assert f" {len(open_jobs)} open job" in words(card)
    assert words(person.open(f"/fleets/{fleet}/outlook").soup.select(".facts dd")[2]) == str(summary["units"])

    expected = [[row["unit"], row["action"], str(row["job"] or ""), row["job_state"], row["note"]] for row in rows]
    assert exported(person, "csv", fleet)[["unit", "action", "job", "job_state", "note"]].values.tolist() == expected
    sheet = exported(person, "xlsx", fleet)[["Unit", "Action", "Job", "Its state", "Note"]].astype(object)
    assert sheet.map(lambda cell: "" if pd.isna(cell) else str(cell).removesuffix(".0")).values.tolist() == expected
    assert person.client.get(f"/fleets/{fleet}/export/json").json()["work_list"] == rows
    table = exported(person, "jobs", fleet)
    assert dict(zip(table["job"].astype(int), table["state"], strict=True)) == {job["id"]: job["state"] for job in jobs}
    assert table["job"][: len(on_page)].astype(int).tolist() == on_page


def present(api):
    """All that a planner would act on. What is only history is left out: versions, and jobs opened by mistake."""
    rows = {(row["unit"], row["component"]): row for row in api.items("work-list")}
    figures = {name: (row.pop("rul"), row.pop("p_fail")) for name, row in rows.items()}
    kept = ("action", "job", "job_state", "planned_for", "note", "due", "quiet", "time")
    jobs = {job["id"]: (job["state"], job["planned_for"], job["note"]) for job in api.items("jobs")}
    return {name: {key: row[key] for key in kept} for name, row in rows.items()}, figures, jobs


def assert_unchanged(before, after):
    differing = {name: (before[0].get(name), after[0].get(name)) for name in {*before[0], *after[0]}}
    assert not (differing := {name: pair for name, pair in differing.items() if pair[0] != pair[1]}), differing
    for name, figures in before[1].items():
        assert after[1][name] == pytest.approx(figures, rel=1e-4, abs=1e-6), name
    assert {number: after[2][number] for number in before[2]} == before[2]
    assert all(state == "dismissed" for number, (state, *_) in after[2].items() if number not in before[2])
