"""The page in headless Chromium, with the network blocked."""

import shutil
from contextlib import contextmanager
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from support import HOSTILE

import rulfront
from rulfront import analyse, pareto, write_report

BOXES = """selector => [...document.querySelectorAll(selector)].filter(e => e.getAttribute('opacity') != '0')
    .map(e => { const b = e.getBoundingClientRect(); return [e.textContent, b.left, b.top, b.right, b.bottom]; })"""


@pytest.fixture
def opened(visit, tmp_path):
    @contextmanager
    def open_page(analysis, width=1200):
        write_report(analysis, tmp_path / "page.html")
        with visit(tmp_path / "page.html", width) as page:
            yield settled(page)

    return open_page


def settled(page):
    page.wait_for_selector("body[aria-busy=false]")
    return page


def slide(page, name, value):
    page.fill(f"#{name}", f"{round(value, 3):g}")
    return settled(page)


def cloud(count, dataset="all", seed=0):
    rng = np.random.default_rng(seed)
    rmse = rng.uniform(10, 13, count)
    names = [f"method {i} {'long ' * (i % 3)}".strip() for i in range(count)]
    return pd.DataFrame(
        {"dataset": dataset, "method": names, "rmse": rmse, "nasa": 900 / (rmse - 8) + rng.exponential(20, count)}
    )


@pytest.mark.parametrize("source", ["book", pd.concat([cloud(8, "A", 1), cloud(8, "B", 2)])], ids=["book", "two sets"])
def test_the_winner_is_pythons_on_both_sides_of_each_switch_point(opened, source):
    analysis = analyse(source)
    with opened(analysis) as page:
        for position, front in enumerate(analysis.fronts.values()):
            if len(analysis.fronts) > 1:
                page.check(f"[name=dataset][value='{position}']")
            assert len(front.ranges) > 1
            for weight in (
                rounding(r.end * 1000) / 1000 for r in front.ranges[:-1] for rounding in (np.floor, np.ceil)
            ):
                best = pareto.preference_scores(front.scores.values, weight).argmin()
                assert slide(page, "weight", weight).inner_text("#winner") == front.scores.methods[best]
                ring = page.locator("#front-chart .mark-symbol.role-mark").last.locator("path")
                assert ring.evaluate("e => e.__data__.datum.method") == front.scores.methods[best]


def test_a_studys_controls_work_from_the_keyboard(opened, study, tmp_path):
    copy = shutil.copytree(study.path, tmp_path / "study")
    rulfront.select(copy, tmp_path / "model", failure_cost=10, replacement_cost=1)
    assert "perfect foresight" in (copy / "report.html").read_text()
    analysis = analyse(copy)
    with opened(analysis) as page:
        marks = page.locator("#front-chart .mark-symbol path")
        before = marks.count()
        page.press("#seeds", "Space")
        settled(page)
        assert marks.count() == before + 25
        page.press("#weight", "End")
        assert settled(page).inner_text("#winner") == analysis.table().sort_values("rmse")["method"].iloc[0]
        page.select_option("#why-method", label="baseline")
        assert settled(page).locator("#why figure:visible svg").count() == 7
        page.press("#why-method", "ArrowDown")
        assert settled(page).locator("[data-kind=norm] svg").is_visible()
        assert "Prognostic horizon" in page.inner_text("#why") and "best fixed age" in page.inner_text("#decision")


def test_the_explorer_follows_the_formulas(opened):
    with opened(analyse(cloud(5).assign(n_units=100))) as page:

        def shown():
            return [float(page.inner_text(f"#synthetic-{name}").replace(",", "")) for name in ("rmse", "nasa")]

        spread = cloud(5)["rmse"].median()
        errors = np.random.default_rng(0).normal(0, spread, 400_000)
        for bias, tightness in ((0, 0), (0.5, 0), (0.5, 1)):
            slide(slide(page, "early_bias", bias), "tightness", tightness)
            sample = errors / 2**tightness - bias * spread
            assert shown() == pytest.approx(
                [rulfront.rmse(0 * sample, sample), rulfront.nasa_score(0 * sample, sample) / 4000], rel=0.02
            )


@pytest.mark.parametrize("width", [1200, 375])
@pytest.mark.parametrize("source", ["book", cloud(1), cloud(40)], ids=["book", "one", "forty"])
def test_every_method_is_labelled_and_no_text_overlaps(opened, source, width):
    analysis = analyse(source)
    with opened(analysis, width) as page:
        boxes = page.evaluate(BOXES, "#front-chart text")
        assert len(page.evaluate(BOXES, "#front-chart .role-mark text")) == len(analysis.table()) + 1
        for a, b in combinations(boxes, 2):
            assert min(a[3], b[3]) <= max(a[1], b[1]) or min(a[4], b[4]) <= max(a[2], b[2]), (a, b)
        assert page.evaluate("document.documentElement.scrollWidth") <= width and not page.is_visible("#why")


def test_names_appear_as_typed_and_do_nothing_else(opened):
    rng = np.random.default_rng(0)
    rows = [
        (d, m, u, t, 50 - t, 50 - t + rng.normal(0, 5))
        for d in HOSTILE[:2]
        for m in HOSTILE
        for u in HOSTILE
        for t in range(4)
    ]
    with opened(
        analyse(pd.DataFrame(rows, columns=["dataset", "method", "unit", "time", "rul_true", "rul_pred"]))
    ) as page:
        page.press("[name=dataset]:checked", "ArrowLeft")
        settled(page).locator("#front-chart .mark-symbol.role-mark").last.locator("path").hover(force=True)
        assert page.locator("nav span").all_inner_texts() == [*HOSTILE[:2], "mean"]
        assert page.locator("#why-method option").all_text_contents() == HOSTILE
        assert all(name in page.inner_text("#results") for name in HOSTILE) and page.locator("img").count() == 0


def test_other_objectives(opened):
    source = cloud(6).assign(**{HOSTILE[1]: np.arange(6.0)})
    for objectives in ({"rmse": "min", HOSTILE[1]: "max"}, {HOSTILE[1]: "max", "rmse": "min", "nasa": "min"}):
        with opened(analyse(source, objectives=objectives)) as page:
            assert f"{HOSTILE[1]} (higher is better" in page.text_content("#front-chart")
            assert page.is_visible("#weight") == (len(objectives) == 2) and not page.is_visible("#explorer")
