"""The set-up page asks what the tables leave open, and keeps the answers."""

import re
from pathlib import Path

import pandas as pd
from serving import PASSWORD, Server

EXPORTS = Path(__file__).parent.parent / "fixtures" / "exports"


def test_open_questions_are_asked_together_and_answered_in_the_form(tmp_path, browser):
    table = pd.read_csv(EXPORTS / "unit-renamed.csv")
    table.loc[::50, "temperature"] = -9999
    with Server.from_fixture(tmp_path / "plant") as server:
        person = server.person("administrator")
        fleet = int(re.search(r"\d+", person.submit("/fleets/new", name="Pumps").headers["Location"])[0])
        person.upload(fleet, "readings", "rows.csv", table.to_csv(index=False))
        person.wait(fleet)
        said = person.read(f"/fleets/{fleet}/set-up")
        assert "'P04' then 'NORTH-P04'" in said and "is -9999" in said and not re.search(r"\s--[a-z]", said)

        page = browser.new_page(base_url=server.address)
        page.goto("/")
        page.get_by_label("Name").fill("administrator")
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")
        page.wait_for_url("**/fleets**")
        page.goto(f"/fleets/{fleet}/set-up")
        page.get_by_label("They are different units").check()
        page.get_by_label("Cells that mean no reading").fill("-9999")
        with page.expect_navigation():
            page.get_by_role("button", name="Save and read again").click()
        page.goto("about:blank")
        person.wait(fleet)
        assert "20 units (12 failed" in person.read(f"/fleets/{fleet}/set-up")
        page.goto(f"/fleets/{fleet}/set-up")
        page.get_by_label("They are different units").uncheck()
        for label in ("They are the same, under a new name", None):
            with page.expect_navigation():
                page.get_by_role("button", name="Save and read again").click()
            page.goto("about:blank")
            person.wait(fleet)
            page.goto(f"/fleets/{fleet}/set-up")
            if label:
                page.get_by_label(label).check()
        page.close()
        assert "16 units (12 failed" in person.read(f"/fleets/{fleet}/set-up")
