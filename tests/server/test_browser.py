"""The pages in Chromium, for each role, at desk and phone width. Any console error fails a test."""

import json
from contextlib import contextmanager
from itertools import combinations

import pandas as pd
import plant
import pytest
from playwright.sync_api import expect
from serving import PASSWORD, ROLES, Server
from support import cli

DESK, PHONE = 1200, 390
FLEET_PAGES = ["", "outlook", "track-record", "models", "set-up"]
SPILLS = """() => [...document.querySelectorAll('main *')].filter(e => !e.closest('thead, svg') && e.checkVisibility()
    && e.getBoundingClientRect().right > document.documentElement.clientWidth + 1).map(e => e.outerHTML.slice(0, 80))"""
UNNAMED = """() => [...document.querySelectorAll('main input:not([type=hidden]), main select')]
    .filter(e => !e.labels.length && !e.ariaLabel).map(e => e.name)"""
LONG = 1_800_000


@contextmanager
def browsing(browser, server, name=None):
    page, problems = browser.new_page(base_url=server.address, viewport={"width": DESK, "height": 900}), []
    page.on("console", lambda message: problems.append(message.text) if message.type == "error" else None)
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda one: None if one.url.startswith((server.address, "data:")) else problems.append(one.url))
    page.on("dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else problems.append(dialog.message))
    if name:
        page.goto("/")
        page.get_by_label("Name").fill(name)
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")
        page.wait_for_url("**/fleets**")
    yield page
    page.close()
    assert problems == []


def look_at(page, path):
    assert page.goto(path).ok
    if charts := page.locator(".chart").count():
        page.wait_for_selector("body[data-drawn]")
        assert page.locator(".chart svg").count() == charts
    assert page.locator("h1").count() == 1 and page.evaluate(SPILLS) == [] and page.evaluate(UNNAMED) == [], path


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server.from_fixture(tmp_path_factory.mktemp("browser") / "plant") as running:
        running.person("administrator").submit("/fleets/new", name="<b>Empty</b> & new")
        yield running


@pytest.mark.parametrize("role", ROLES)
def test_every_page_full_and_empty(browser, server, role):
    full = [*FLEET_PAGES, "?show=all", "?show=closed", "?q=nothing", "jobs/4", "jobs/1", "unit?id=P-118", "models/1"]
    paths = ["/fleets", "/password", *(f"/fleets/1/{p}" for p in full), *(f"/fleets/2/{p}" for p in FLEET_PAGES)]
    with browsing(browser, server, role) as page:
        for width in (DESK, PHONE):
            page.set_viewport_size({"width": width, "height": 900})
            for path in paths + ["/settings"] * (role == "administrator"):
                look_at(page, path)
                # A viewer is offered nothing that would be refused.
                changing = page.locator("main form[method=post] button:enabled").count()
                assert role != "viewer" or path == "/password" or not changing, path
        page.goto("/fleets/2/")
        expect(page.locator(".fleet")).to_have_text("<b>Empty</b> & new")
        expect(page.get_by_text("Upload the fleet's tables first.")).to_be_visible()


def test_the_librarys_pages_and_the_apis_open(browser, server):
    with browsing(browser, server, "viewer") as page:
        page.goto("/fleets/1/models/1/report")
        page.wait_for_selector("svg.marks")
        page.goto("/fleets/1/models/1/replay")
        expect(page.locator("h1")).to_have_text("Use it")
        page.goto("/api/v1/docs")
        expect(page.get_by_text("Send Readings")).to_be_visible()


@pytest.mark.parametrize(("width", "job"), [(DESK, 4), (PHONE, 6)])
def test_a_planners_monday(browser, server, width, job):
    with browsing(browser, server, "planner") as page:
        page.set_viewport_size({"width": width, "height": 900})
        page.goto("/fleets/1/")
        page.get_by_label(f"Plan job {job}").press("Enter")
        expect(page.get_by_text(f"Job {job} is planned.")).to_be_visible()
        for _ in range(3):
            page.keyboard.press("Tab")
        expect(page.get_by_label(f"Close job {job}")).to_be_focused()
        page.keyboard.press("Enter")
        page.get_by_label("It was done at").fill(
            f"{pd.Timestamp(server.program().get('work-list').json()['as_of']):%FT%R}"
        )
        page.get_by_label("Note", exact=True).fill("New bearing")
        page.get_by_label("It was done at").press("Enter")
        expect(page.get_by_label(f"Close job {job}")).to_have_count(0)
        # The page follows the new list by itself, and keeps its message.
        expect(page.locator("progress")).to_have_count(0, timeout=LONG)
        expect(page.get_by_text(f"Job {job} is done")).to_be_visible()
        expect(page.locator(".summary")).to_contain_text(f"{2 if job == 4 else 1} to replace")
        page.get_by_text("Export").click()
        assert page.locator(".menu div").bounding_box()["x"] >= 0 and page.evaluate(SPILLS) == []
        page.get_by_role("link", name="Closed jobs").click()
        page.locator("tr", has_text=f"Job {job}").get_by_role("link").first.click()
        expect(page.get_by_text("New bearing")).to_be_visible()

        page.goto("/fleets/1/?show=all")
        page.get_by_label("Unit or reason").fill("p-104")
        page.keyboard.press("Enter")
        expect(page.locator(".lines > li")).to_have_count(1)
        page.emulate_media(media="print")
        expect(page.get_by_role("button", name="Search")).to_be_hidden()


def test_what_is_typed_into_one_form_outlives_the_sending_of_another(browser, server):
    with browsing(browser, server, "administrator") as page:
        page.goto("/settings")
        page.get_by_label("Role of viewer").select_option("Planner")
        page.locator("[name=token-name]").fill("twice")
        page.get_by_role("button", name="Make the token").dblclick()
        expect(page.locator("#secret")).to_be_visible()
        expect(page.get_by_label("Role of viewer")).to_have_value("2")
        expect(page.get_by_text("What you typed here is not saved yet.")).to_have_count(1)
        page.reload()
        expect(page.get_by_label("Revoke twice")).to_have_count(1)


def test_no_two_labels_on_a_chart_collide(browser, server):
    boxes = """axis => [...axis.querySelectorAll('text')].filter(text => text.getAttribute('opacity') != '0')
        .map(text => text.getBoundingClientRect()).map(box => [box.left, box.right, box.top, box.bottom])"""
    with browsing(browser, server, "viewer") as page:
        for width in (DESK, PHONE):
            page.set_viewport_size({"width": width, "height": 900})
            look_at(page, "/fleets/1/unit?id=P-104")
            axes = [axis.evaluate(boxes) for axis in page.locator(".role-axis-label").all()]
            pairs = [pair for labels in axes for pair in combinations(labels, 2)]
            assert len(axes) == 10 and all(
                a[1] + 2 <= b[0] or b[1] + 2 <= a[0] or a[3] <= b[2] or b[3] <= a[2] for a, b in pairs
            )


def from_nothing_to_a_list(page, server, files, costs, replay_from=""):
    """As a person would, from the link that the first start prints. Gives the verdict."""
    page.goto(server.invitation)
    for label, text in (("Name", "engineer"), ("Password", PASSWORD), ("The password again", PASSWORD)):
        page.get_by_label(label, exact=True).fill(text)
    page.get_by_role("button", name="Create the account").click()
    page.get_by_label("Name").fill("Plant")
    page.get_by_role("button", name="Add the fleet").click()
    for holds, path in files.items():
        page.get_by_label("Files").set_input_files(path)
        page.get_by_label("They hold").select_option(holds)
        page.get_by_role("button", name="Upload").click()
        expect(page.get_by_text(f"Stored {path.name}")).to_be_visible()
        expect(page.locator("progress")).to_have_count(0, timeout=LONG)
        expect(page.locator("#audit")).to_be_visible()
        if holds == "readings":
            expect(page.get_by_text("Upload a log of failures")).to_be_visible()
        page.goto("/fleets/1/set-up")
    page.get_by_label("Each component has its own lives").check()
    page.get_by_role("button", name="Save and read again").click()
    expect(page.get_by_text("took column").first).to_be_attached(timeout=LONG)
    for name, value in costs.items():
        page.locator(f"[name={name}]").fill(str(value))
    page.get_by_role("button", name="Save the costs").click()
    page.locator("[name=replay_from]").evaluate("(field, text) => field.value = text", replay_from)
    page.get_by_role("button", name="Start training").click()
    expect(page.get_by_role("progressbar", name="Making a model")).to_be_visible()
    page.get_by_role("link", name="Model 1").click(timeout=LONG)
    verdict = page.locator("h1").inner_text()
    if verdict != "Use it":
        refused = server.person("engineer").submit("/fleets/1/models/1/use")
        assert "Tick the box" in server.person("engineer").read(refused)
        page.get_by_label("I have read this").check()
    page.get_by_role("button", name="Put it in use").click()
    expect(page.locator("h1")).to_contain_text("to order", timeout=LONG)
    expect(page.get_by_text("See why")).to_have_count(int(verdict != "Use it"))
    for path in [*FLEET_PAGES, "models/1"]:
        look_at(page, f"/fleets/1/{path}")
    page.goto("/fleets/1/?show=all")
    look_at(page, page.locator(".what > a").first.get_attribute("href"))
    return verdict


def flags(files):
    return [files["readings"], *(item for holds in list(files)[1:] for item in (f"--{holds}", files[holds]))]


def assert_same_list(server, model, files):
    served = server.person("engineer").get("/fleets/1/export/json").json()
    printed = json.loads(cli("predict", model, *flags(files), "--as-of", served["summary"]["as_of"], "--json").stdout)
    ours, theirs = (pd.DataFrame(one["work_list"]) for one in (served, printed))
    assert list(ours) == [*theirs, "advice", "job", "job_state", "planned_for", "note"]
    pd.testing.assert_frame_equal(ours[theirs.columns], theirs, rtol=1e-12, atol=0)
    assert len(served["work_list"]) > 10
    assert served["summary"] | {"dataset": ""} == printed["summary"] | {"dataset": ""}


def test_a_small_plant_from_an_empty_folder_gives_the_list_that_the_commands_give(browser, tmp_path, new_postgres):
    saved = plant.saved(plant.plant()[0], tmp_path)
    files = {"readings": saved.pop("data"), **saved}
    with Server(tmp_path / "plant", new_postgres()) as server, browsing(browser, server) as page:
        costs = {"failure_cost": 10, "replacement_cost": 1, "lead_time": 1, "every": 3}
        # Nothing had failed by the second day, so there is no replay, which would double the test's time.
        assert from_nothing_to_a_list(page, server, files, costs, "2024-03-02") == "Not yet shown"
        assert "could not be replayed" in server.person("engineer").read("/fleets/1/models/1")
        assert server.person("engineer").get(server.invitation).status_code == 404
        (tmp_path / "model").write_bytes(server.person("engineer").get("/fleets/1/models/1/download").content)
        assert_same_list(server, tmp_path / "model", files)

        methods = "--methods", "age,trees,forest,degradation,blend"
        assert cli("run", *flags(files), "--by-component", *methods, "-o", tmp_path / "study").returncode == 0
        terms = [item for name, value in costs.items() for item in (f"--{name.replace('_', '-')}", value)]
        assert cli("select", tmp_path / "study", "-o", tmp_path / "by-command", *terms).returncode == 0
        assert_same_list(server, tmp_path / "by-command", files)
