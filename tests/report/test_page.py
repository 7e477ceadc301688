"""The page in headless Chromium, with the network blocked."""

import re
from contextlib import contextmanager
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from support import HOSTILE, as_table, wait_for

import rulfront
from rulfront import analyse, pareto, write_report
from rulfront.datasets.simulators import simulate
from rulfront.phrases import number

BOXES = """selector => [...document.querySelectorAll(selector)].filter(e => e.getAttribute('opacity') != '0')
    .map(e => { const b = e.getBoundingClientRect(); return [e.textContent, b.left, b.top, b.right, b.bottom]; })"""
POINTS = """() => Object.fromEntries([...document.querySelectorAll('#front-chart .mark-symbol path')].map(e => {
    const {e: x, f: y} = e.getScreenCTM(); return [e.__data__.datum.method, [x, y]]; }))"""
LEADERS = """() => [...document.querySelectorAll('#front-chart .role-mark line')].map(e => e.getScreenCTM())
    .map(({e, f}) => [e, f])"""

# The dots, the ends of error bars and the corners of the dashed curve that are drawn beyond the axes.
OUTSIDE = """() => {
    const all = selector => [...document.querySelectorAll(`#front-chart .role-mark${selector}`)].map(e => e.__data__);
    const {width, height} = all('.mark-symbol path')[0].mark.group;
    const ends = all('.mark-rule line').map(e => [{x: e.x, y: e.y}, {x: e.x2, y: e.y2}]).flat();
    const dashed = all('.mark-line path').filter(e => e.strokeDash).map(e => e.mark.items).flat();
    const beyond = ({x, y}) => x < -1e-6 || y < -1e-6 || x > width + 1e-6 || y > height + 1e-6;
    return [...all('.mark-symbol path'), ...ends, ...dashed].filter(beyond).length; }"""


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


def ringed(page):
    rings = page.locator("#front-chart .chart:visible").last.locator(".mark-symbol.role-mark").last
    return rings.locator("path").evaluate("e => e.__data__.datum.method")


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


def forty():
    table = cloud(40)
    table.loc[::2, "method"] = [f"A transformer with rotary embeddings, variant {i}, large" for i in range(20)]
    return table


@pytest.fixture(scope="module")
def decided(tmp_path_factory):
    """A study of two data sets, with a model chosen by name and costs on the second."""
    folder = tmp_path_factory.mktemp("decided")
    for name, seed in (("north", 1), ("south", 2)):
        as_table(simulate(12, seed=seed)).to_csv(folder / f"{name}.csv", index=False)
    data, methods = [folder / "north.csv", folder / "south.csv"], ["baseline", "gaba", "amnl", "age"]
    study = rulfront.run(data, folder / "study", methods=methods, seeds=3, epochs=2, workers=0, quiet=True)
    rulfront.select(study, folder / "model", dataset="south", method="gaba", failure_cost=10, replacement_cost=1)
    return study


@pytest.mark.parametrize("source", ["book", pd.concat([cloud(8, "A", 1), cloud(8, "B", 2)])], ids=["book", "two sets"])
def test_the_winner_is_pythons_on_both_sides_of_each_switch_point(opened, source):
    analysis = analyse(source)
    with opened(analysis) as page:
        for position, front in enumerate(analysis.fronts.values()):
            if len(analysis.fronts) > 1:
                page.select_option("#dataset", str(position))
            assert len(front.ranges) > 1
            for weight in (
                rounding(r.end * 1000) / 1000 for r in front.ranges[:-1] for rounding in (np.floor, np.ceil)
            ):
                best = front.scores.methods[pareto.preference_scores(front.scores.values, weight).argmin()]
                assert slide(page, "weight", weight).inner_text("#winner") == best == ringed(page)


@pytest.mark.parametrize("width", [1200, 390])
def test_one_choice_drives_the_page_and_survives(visit, decided, width):
    with visit(decided.path / "report.html", width) as page:
        answer = settled(page).inner_text("#answer")
        assert "For south" in answer and "gaba" in answer and "following the forecasts" in answer
        assert ringed(page) == "gaba" and "rulfront select study" in page.inner_text("#protocol")
        assert set(page.locator("#why .subject:visible").all_inner_texts()) == {"gaba on south."}
        assert "training unit" in page.text_content("[data-kind=worst] svg") and "capped at" in page.inner_text("#why")

        page.press("#dataset", "ArrowUp")
        settled(page).locator(".methods:visible button", has_text="age").press("Enter")
        assert settled(page).url.endswith("#data=north&model=age") and not page.is_visible("#answer table")
        page.click("#answer a[href='#words']")
        page.set_viewport_size({"width": 1590 - width, "height": 500})
        page.pdf()
        page.reload()
        assert set(settled(page).locator("#why .subject:visible").all_inner_texts()) == {"age on north."}
        assert ringed(page) == "age" and "south" not in page.inner_text("#answer")


def test_the_controls_have_names_and_the_charts_a_text_form(opened, study):
    with opened(analyse(study)) as page:
        assert "On test units that it never saw" in page.inner_text("#answer")
        marks = page.locator("#front-chart .mark-symbol path:visible")
        before = marks.count()
        page.get_by_label("each seed").press("Space")
        settled(page)
        assert marks.count() > before
        assert page.evaluate("[...document.querySelectorAll('input, select')].every(e => e.labels.length)")
        assert page.evaluate("[...document.querySelectorAll('[role=img]')].every(e => e.ariaLabel || !e.offsetParent)")
        assert page.get_by_role("slider", name="Tightness").is_visible()
        page.select_option("#model", index=1)
        for card in settled(page).locator("figure[data-kind]:visible").all():
            card.locator("summary").press("Enter")
            assert card.locator("tbody tr").count() > 1
        assert "test unit" in page.inner_text("[data-kind=worst]") and "training unit" in page.inner_text(
            "[data-kind=tracks]"
        )


def test_tables_keep_their_names_in_view_on_a_phone_and_fit_on_paper(opened):
    with opened(analyse(forty().assign(rmse_sd=0.1, nasa_sd=3, n=5)), 390) as page:
        box = page.locator("#results .scroll").first
        box.evaluate("e => { e.scrollIntoView(); e.scrollTo(999, 999); }")
        frame = box.bounding_box()
        assert box.locator("thead th").last.bounding_box()["y"] == pytest.approx(frame["y"], abs=2)
        assert box.locator("tbody th").last.bounding_box()["x"] == pytest.approx(frame["x"], abs=2)
        assert page.locator("#model").bounding_box()["y"] < 60
        page.set_viewport_size({"width": 688, "height": 1000})
        page.emulate_media(media="print")
        assert page.evaluate(
            "[...document.querySelectorAll('table')].every(e => e.getBoundingClientRect().right <= 688)"
        )


def test_firefox_draws_the_page_and_follows_a_choice(decided, firefox):
    def found(selector):
        wait_for(lambda: firefox.find_elements("css selector", "body[aria-busy=false]"))
        return [element for element in firefox.find_elements("css selector", selector) if element.is_displayed()]

    # Its window goes no narrower than 500 pixels, which gets the phone's layout.
    for width, model in ((1200, "baseline"), (500, "amnl")):
        firefox.set_window_rect(width=width, height=900)
        firefox.navigate((decided.path / "report.html").as_uri() + f"#data=north&model={model}")
        assert len(found("#why figure svg")) == 7 and found("#why .subject")[0].text == f"{model} on north."
        assert firefox.execute_script("return document.documentElement.scrollWidth") <= width
    next(button for button in found(".methods button") if "gaba" in button.text).send_keys(" ")
    assert found("#why .subject")[0].text == "gaba on north." and firefox.get_url().endswith("model=gaba")


def test_the_explorer_follows_the_formulas(opened):
    with opened(analyse(cloud(5).assign(n_units=100))) as page:

        def shown():
            return [float(page.inner_text(f"#synthetic-{name}").replace(",", "")) for name in ("rmse", "nasa")]

        spread = cloud(5)["rmse"].median()
        errors = np.random.default_rng(0).normal(0, spread, 400_000)
        axes, places = page.text_content("#among svg"), set()
        for bias, tightness in ((0, 0), (0.5, 0), (0.5, 1)):
            slide(slide(page, "early_bias", bias), "tightness", tightness)
            places.add(page.locator("#among .mark-symbol.role-mark").last.locator("path").get_attribute("transform"))
            sample = errors / 2**tightness - bias * spread
            assert shown() == pytest.approx(
                [rulfront.rmse(0 * sample, sample), rulfront.nasa_score(0 * sample, sample) / 4000], rel=0.02
            )
        assert page.text_content("#among svg") == axes and len(places) == 3


@pytest.mark.parametrize("width", [1200, 390])
@pytest.mark.parametrize("source", ["book", cloud(1), forty()], ids=["book", "one", "forty"])
def test_each_label_is_plainly_its_points(opened, source, width):
    analysis = analyse(source)
    with opened(analysis, width) as page:
        for a, b in combinations(page.evaluate(BOXES, "#front-chart text"), 2):
            assert min(a[3], b[3]) <= max(a[1], b[1]) or min(a[4], b[4]) <= max(a[2], b[2]), (a, b)
        points, leaders = (page.evaluate(script) for script in (POINTS, LEADERS))
        key = dict(text.split(" ", 1) for text in page.locator(".methods button").all_text_contents())
        labelled = set()
        for text, left, top, right, bottom in page.evaluate(BOXES, "#front-chart .role-mark text"):
            meant = {key.get(part, part) for part in text.split(", ")}
            centre = np.array([left + right, top + bottom]) / 2
            nearest = min(points, key=lambda name: np.linalg.norm(points[name] - centre))
            led = any(np.linalg.norm(np.subtract(start, points[name])) < 2 for name in meant for start in leaders)
            assert nearest in meant or led, text
            labelled |= meant
        assert labelled == set(points) == set(analysis.table()["method"])
        assert page.evaluate("document.documentElement.scrollWidth") <= width

        page.locator("#front-chart").scroll_into_view_if_needed()
        name, (x, y) = max(page.evaluate(POINTS).items(), key=lambda item: item[1][0])
        page.mouse.click(x + 9, y)
        assert ringed(settled(page)) == name and name in page.inner_text("#why h2")


@pytest.mark.parametrize("width", [1200, 390])
def test_a_click_on_a_label_picks_its_method(opened, width):
    with opened(analyse(forty()), width) as page:
        key = dict(text.split(" ", 1) for text in page.locator(".methods button").all_text_contents())
        labels = page.locator("#front-chart .role-mark text")
        assert labels.count() > 20
        for position in range(0, labels.count(), 3):
            labels.nth(position).click(force=True)
            text = labels.nth(position).text_content()
            assert ringed(settled(page)) in {text, *(key.get(part, part) for part in text.split(", "))}


@pytest.mark.parametrize("width", [1200, 390])
def test_a_choice_with_a_rule_is_the_one_named_ringed_and_drawn(opened, study, width):
    analysis = analyse(study, late_cost=9, early_cost=1)
    name, scores = analysis.recommended["small"].name, analysis.recommended["small"].test
    assert name.endswith(":q0.1")
    with opened(analysis, width) as page:
        assert name in page.inner_text("#answer h1") and "units like it outlast" in page.inner_text("#answer")
        assert ringed(page) == name and name in page.evaluate(POINTS)
        assert set(page.locator("#why .subject:visible").all_inner_texts()) == {f"{name} on small."}
        assert number(scores[0]) in page.locator("#results tr", has_text=name).first.inner_text()
        assert page.is_visible("[data-kind=test_tracks] svg")


@pytest.mark.parametrize("width", [1200, 390])
@pytest.mark.parametrize("source", ["measured", "study"])
def test_every_mark_that_is_on_is_within_the_axes_or_counted(opened, study, source, width):
    analysis = analyse(study if source == "study" else source)
    counts = []
    with opened(analysis, width) as page:
        for position in range(len(analysis.fronts)):
            if len(analysis.fronts) > 1:
                page.select_option("#dataset", str(position))
            for box in settled(page).locator(".layers:visible input:not([name=everyone])").all():
                box.check()
            for is_wide in (False, True):
                for box in page.locator(".layers:visible [name=everyone]").all():
                    box.set_checked(is_wide)
                said = re.findall(r"Off the chart: (\d+) of", settled(page).inner_text("#front-chart"))
                counts.append(page.evaluate(OUTSIDE))
                assert sum(map(int, said)) == counts[-1]
                named = page.inner_text("#beyond") + " ".join(page.evaluate(POINTS))
                assert all(method in named for method in list(analysis.fronts.values())[position].scores.methods)
    assert max(counts) > 0 or source == "study"


def test_the_ring_follows_the_weight_to_another_data_set_and_through_a_reload(opened):
    with opened(analyse(pd.concat([cloud(8, "A", 1), cloud(8, "B", 2)]))) as page:
        slide(page, "weight", 0)
        for position in "012":
            page.select_option("#dataset", position)
            assert ringed(settled(page)) == page.inner_text("#winner")
        page.reload()
        assert ringed(settled(page)) == page.inner_text("#winner") and page.input_value("#weight") == "0"
        page.emulate_media(media="print")
        assert "Filled: on the front" in page.inner_text("#front") and "Tap a point" not in page.inner_text("#front")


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
        page.press("#dataset", "ArrowUp")
        settled(page).locator("#front-chart .mark-symbol.role-mark").last.locator("path").hover(force=True)
        assert page.locator("#dataset option").all_text_contents() == [*HOSTILE[:2], "mean"]
        assert {text.split(". ", 1)[1] for text in page.locator("#model option").all_text_contents()} == set(HOSTILE)
        page.reload()
        assert settled(page).input_value("#dataset") == "1"
        assert all(name in page.inner_text("#results") for name in HOSTILE) and page.locator("img").count() == 0


def test_other_objectives(opened):
    source = cloud(6).assign(**{HOSTILE[1]: np.arange(6.0)})
    for objectives in ({"rmse": "min", HOSTILE[1]: "max"}, {HOSTILE[1]: "max", "rmse": "min", "nasa": "min"}):
        with opened(analyse(source, objectives=objectives)) as page:
            assert (
                HOSTILE[1] in page.text_content("#front-chart")
                and page.locator("#front-chart svg:visible").count() >= len(objectives) - 1
            )
            assert page.is_visible("#weight") == (len(objectives) == 2) and not page.is_visible("#explorer")
