"""The work list's files, and the replay's page."""

import json

import openpyxl
import pandas as pd
import pytest
from pumps import DAY, START, until
from support import HOSTILE

from rulfront import InputError
from rulfront.report.replay_page import write_replay_page
from rulfront.report.work_file import write_work_list

# An A4 sheet is 688 px wide within its margins.
VIEWS = [(1200, "screen"), (390, "screen"), (688, "print")]
SPILLS = """() => [...document.querySelectorAll('main *')].filter(e => !e.closest('thead') && e.checkVisibility()
    && e.getBoundingClientRect().right > document.documentElement.clientWidth + 1).map(e => e.tagName)"""


@pytest.fixture(scope="module")
def work(pump_model):
    now = until(START + 100 * DAY)
    names = dict(zip(pump_model.predict(now)["unit"], [*HOSTILE, "007", "x" * 90], strict=False))
    return pump_model.predict(now.replace({"unit": names}))


@pytest.mark.parametrize("name", ["work.csv", "work.txt", "work.ods"])
def test_csv_keeps_every_digit(work, tmp_path, name):
    write_work_list(work, tmp_path / name)
    saved = pd.read_csv(tmp_path / name, converters={"rul": float, "p_fail": float})
    assert saved["rul"].equals(work["rul"]) and saved["p_fail"].equals(work["p_fail"]) and "'=1+1" in set(saved["unit"])


def test_json_has_bare_numbers_and_the_summary(work, tmp_path):
    write_work_list(work, tmp_path / "work.json")
    saved = json.loads((tmp_path / "work.json").read_text())
    assert [row["rul"] for row in saved["work_list"]] == work["rul"].tolist() and saved["summary"] == work.attrs[
        "summary"
    ]


def test_a_workbook_has_real_dates_rounded_numbers_and_no_formula(work, tmp_path):
    for _ in range(2):
        write_work_list(work, tmp_path / "work.xlsx")
    book = openpyxl.load_workbook(tmp_path / "work.xlsx")
    columns = {cells[0].value: cells[1:] for cells in book["Work list"].columns}
    assert [(cell.value, cell.data_type) for cell in columns["Unit"]] == [(unit, "s") for unit in work["unit"]]
    assert columns["Due"][0].value == pd.Timestamp(work["due"][0])
    assert columns["Life left, days"][0].number_format == "#,##0" and "to replace" in book["Summary"]["A1"].value


def test_only_a_work_list_is_replaced(work, replay, tmp_path):
    pd.DataFrame({"unit": [1]}).to_excel(tmp_path / "mine.xlsx")
    for path in (tmp_path / "mine.xlsx", replay[1] / "report.html"):
        with pytest.raises(InputError, match="is not a work list"):
            write_work_list(work, path)


@pytest.mark.parametrize(("width", "media"), VIEWS)
def test_the_work_lists_page(work, visit, tmp_path, width, media):
    write_work_list(work, tmp_path / "work.html")
    with visit(tmp_path / "work.html", width) as page:
        page.emulate_media(media=media)
        assert page.locator(".jobs tbody th").all_inner_texts() == work["unit"].tolist()
        first = page.locator(".jobs tbody").first.inner_text()
        assert all(text in first for text in ("replace", work["due"][0], " days", "%", "Why: vibration high"))
        assert page.evaluate(SPILLS) == [] and page.locator("img").count() == 0


@pytest.mark.parametrize(("width", "media"), VIEWS)
def test_the_replays_page_opens_with_its_verdict(replay, visit, tmp_path, width, media):
    found = replay[0].to_dict()
    found |= {"dataset": HOSTILE[0], "terms": found["terms"] | {"rule": HOSTILE[0], "currency": "<b>€"}}
    found["failures"] = [one | {"unit": unit} for one, unit in zip(found["failures"], HOSTILE, strict=False)]
    write_replay_page(found, tmp_path / "report.html")
    with visit(tmp_path / "report.html", width) as page:
        page.emulate_media(media=media)
        assert page.inner_text("h1").lower() == found["verdict"] and page.locator("h1").bounding_box()["y"] < 400
        text, caught = page.inner_text("main"), found["policies"]["model"]["caught"]
        assert all(part in text for part in (f"{caught} of {found['observed_failures']}", "<b>€", "cannot know"))
        charts = page.locator("img:visible")
        assert (
            charts.evaluate_all("images => images.map(image => image.width / image.naturalWidth > 0.75)") == [True] * 2
        )
        assert page.evaluate(SPILLS) == []
