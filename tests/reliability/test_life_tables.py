"""Life tables and logs, as people keep them, through `life` and through a model."""

import json

import numpy as np
import pandas as pd
import pytest
from support import cli

import rulfront

COSTS = {"failure_cost": 10, "replacement_cost": 1}


def table(units=300, seed=0, shape=2.5):
    rng = np.random.default_rng(seed)
    life, seen = 100 * rng.weibull(shape, units), rng.uniform(10, 130, units)
    ids = [f"U{number}" for number in range(units)]
    return pd.DataFrame({"id": ids, "age": np.minimum(life, seen).round(2), "failed": (life <= seen).astype(int)})


def fit(group):
    return group["weibull"]["shape"][0], group["weibull"]["scale"][0]


def only(data, **options):
    (group,) = rulfront.life(data, **options)["groups"]
    return group


def test_the_published_fits(shared):
    expected = {"bearingcage": (2.0353, 11_792), "fan": (1.0584, 26_297), "shockabsorber": (3.1605, 27_719)}
    found = {name: only(shared / "life" / f"{name}.csv", horizon=300) for name in expected}
    for name, group in found.items():
        assert fit(group) == pytest.approx(expected[name], rel=1e-4)
    modes = [value for mode in found["shockabsorber"]["modes"] for value in fit(mode)]
    assert modes == pytest.approx([3.3839, 31_206, 2.8222, 40_866], rel=1e-4)
    # Meeker and Escobar's figure for the next 300 hours.
    assert found["bearingcage"]["expected_failures"][0] == pytest.approx(5.06, abs=0.02)

    titan = rulfront.life(shared / "life" / "titan_gpus.csv", by="batch,cage")
    old = [value for group in titan["groups"] if group["by"]["batch"] == "old" for value in fit(group)]
    assert old == pytest.approx([3.905, 8.224, 3.216, 6.323, 3.993, 4.181], rel=3e-4)
    assert sum(group["in_service"] for group in titan["groups"]) == 18_637 and titan["p_groups_alike"] < 0.001

    engines = only(shared / "life" / "valveseat.csv")
    by_day = [max(mean for age, mean, *_ in engines["repairs"]["mcf"] if age <= day) for day in (400, 600, 653)]
    assert by_day == pytest.approx([0.659, 1.014, 1.543], abs=5e-4) and (engines["units"], engines["failed"]) == (
        41,
        48,
    )


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda rows: rows.drop(columns="id").rename(columns={"age": "Hours Run"}),
        lambda rows: rows.assign(Status=rows.pop("failed").map({1: "F", 0: "S"})),
        lambda rows: rows.assign(censored=1 - rows.pop("failed")),
        lambda rows: rows.assign(outcome=rows.pop("failed").map({1: "Failure", 0: "Right censored"})),
        lambda rows: rows.assign(cause=rows.pop("failed").map({1: "seal", 0: ""})),
        lambda rows: rows.assign(id=np.arange(len(rows)) // 3),
        lambda rows: pd.concat([rows, rows.head(5)]),
        lambda rows: rows.groupby(["age", "failed"]).size().rename("Qty").reset_index(),
        lambda rows: pd.DataFrame({"lower": rows["age"], "upper": rows["age"].where(rows["failed"] == 1)}),
    ],
)
def test_one_table_in_many_forms(rewrite):
    group, clean = only(rewrite(table())), only(table())
    assert fit(group) == pytest.approx(fit(clean), rel=1e-5) and group["units"] == 300


def test_dates_of_installation_and_failure():
    rows, today = table(), pd.Timestamp("2024-06-01")
    installed = today - pd.to_timedelta(np.where(rows["failed"], 200, rows["age"]), unit="D")
    failed_on = (installed + pd.to_timedelta(rows["age"], unit="D")).where(rows["failed"] == 1)
    dated = pd.DataFrame({"id": rows["id"], "installed": installed, "failed on": failed_on})
    assert fit(only(dated, as_of=today, time_unit="days")) == pytest.approx(fit(only(rows)), rel=1e-4)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.assign(age=-rows["age"]), "is no age"),
        (lambda rows: rows.assign(entry=rows["age"] + 1), "is later than 'age'"),
        (lambda rows: rows.assign(count=0.5), "is no number of units"),
        (lambda rows: rows.assign(start=rows["age"] / 2), "--entry 'start'.*--last-good"),
        (lambda rows: rows.assign(failed=rows["failed"] + 1), "not a known kind"),
        (lambda rows: rows.rename(columns={"failed": "cens"}), "--event-means"),
        (lambda rows: rows.assign(age=rows["age"].mask(rows.index == 5, 99999)), "ten times any other"),
        (lambda rows: rows.assign(failed=rows["failed"].map({1: "replaced", 0: "running"})), "'replaced' is not"),
        (lambda rows: rows.assign(measure=np.resize(["hours", "days"], 300)), "different units"),
        (lambda rows: rows.drop(columns="failed"), "which units failed"),
    ],
)
def test_what_is_wrong_or_unclear_stops_it(change, message):
    with pytest.raises(rulfront.InputError, match=message):
        rulfront.life(change(table()))


def test_with_no_failure_there_is_only_a_bound():
    report = rulfront.life(table().assign(failed=0), horizon=10, **COSTS)
    (group,) = report["groups"]
    assert group["weibull"] is None and group["replace_at"] is None and group["expected_failures"][1] == 0


def test_a_budget_takes_the_oldest_first():
    rows = table()
    order = pd.DataFrame(rulfront.life(rows, horizon=5, budget=7, **COSTS)["order"])
    assert order.groupby("period")["count"].sum().tolist() == [7] * 5
    assert order["age"].tolist() == sorted(rows.loc[rows["failed"] == 0, "age"], reverse=True)[:35]


def test_a_log_with_dates_counts_the_machines_that_never_failed():
    log = pd.DataFrame({"machine": list("AABAB"), "date": pd.date_range("2020-01-01", periods=5, freq="100D")})
    assert "never failed" in rulfront.life(log)["warnings"][0]
    group = only(log, assets=pd.DataFrame({"machine": list("ABCD")}), horizon=400)
    assert group["units"] == 4 and group["expected_failures"][0] == pytest.approx(5)
    assert only(log, renewed=True)["failed"] == 3


def test_a_fleet_with_a_log(shared):
    plant = shared / "plant"
    logs = {"failures": plant / "PdM_failures.csv", "replacements": plant / "PdM_maint.csv", "by_component": True}
    telemetry = next(plant.glob("PdM_telemetry*"))
    report = rulfront.life(telemetry, **logs)
    assert [group["name"] for group in report["groups"]] == ["comp1", "comp2", "comp3", "comp4"]
    assert sum(group["failed"] for group in report["groups"]) == rulfront.check(telemetry, **logs).failed


@pytest.mark.parametrize("width", [1200, 375])
def test_the_page(tmp_path, visit, width):
    rows = table().assign(make=np.resize(["<b>A</b>", "B"], 300))
    rows.to_csv(tmp_path / "lives.csv", index=False)
    flags = "--by", "make", "--failure-cost", "10", "--replacement-cost", "1", "--json"
    done = cli("life", tmp_path / "lives.csv", "-o", tmp_path / "page.html", *flags)
    assert [group["name"] for group in json.loads(done.stdout)["groups"]] == ["<b>A</b>", "B"]
    with visit(tmp_path / "page.html", width) as page:
        assert "pays in 2 of 2 groups" in page.inner_text("h1") and "<b>A</b>" in page.inner_text("main")
        assert page.locator("img").count() == 2 and page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_life_table_gives_a_work_list(tmp_path):
    rows = table(600)
    assert (rulfront.check(rows).units, rulfront.check(rows).failed) == (600, rows["failed"].sum())
    rulfront.select(rulfront.run(rows, tmp_path / "study", workers=0, quiet=True), tmp_path / "model", **COSTS)
    work = (
        rulfront.load_model(tmp_path / "model").predict(rows, horizon=10).query("action != 'failed'").set_index("unit")
    )
    age = rows.set_index("id").loc[work.index, "age"]
    assert len(work) == (rows["failed"] == 0).sum() and not work["warnings"].any()
    truth = 1 - np.exp((age / 100) ** 2.5 - ((age + 10) / 100) ** 2.5)
    assert work["p_fail"].sum() == pytest.approx(truth.sum(), rel=0.15)
    assert (work.loc[age > 55, "action"] == "replace").all() and (work.loc[age < 20, "action"] != "replace").all()


def test_each_make_is_replaced_at_its_own_age(tmp_path):
    short, long = table(300, 1), table(300, 2)
    rows = pd.concat([short.assign(make="A"), long.assign(make="B", id="B" + long["id"], age=2.5 * long["age"])])
    model = rulfront.select(rulfront.run(rows, tmp_path, workers=0, quiet=True), **COSTS)
    work = model.predict(rows).query("action != 'failed'").merge(rows, left_on="unit", right_on="id")
    share_of_scale = work["age"] / work["make"].map({"A": 100, "B": 250})
    assert (work.loc[share_of_scale > 0.6, "action"] == "replace").all()
    assert (work.loc[share_of_scale < 0.2, "action"] != "replace").all()


def test_a_register_that_began_late_and_has_removals():
    rng = np.random.default_rng(0)
    installed = rng.uniform(1950, 2020, 3000)
    failed, removed = installed + 50 * rng.weibull(3, 3000), np.where(rng.uniform(size=3000) < 0.2, 2021, np.inf)
    rows = pd.DataFrame({"installed": installed, "failure year": failed, "removal year": removed})
    rows["failure year"] = rows["failure year"].where(failed < np.minimum(removed, 2024))
    rows["removal year"] = rows["removal year"].where(removed < np.minimum(failed, 2024))
    rows = rows[failed > 2000]
    report = rulfront.life(rows, as_of=2024)
    assert "No failure is on record before 2000" in report["warnings"][0]
    assert fit(report["groups"][0]) == pytest.approx((3, 50), rel=0.06)
    assert report["groups"][0]["in_service"] == rows.iloc[:, 1:].isna().all(axis=1).sum()


def test_records_that_stop_at_their_last_repairs():
    rng = np.random.default_rng(0)
    hours = np.cumsum(rng.exponential(1000, (200, 12)), axis=1)
    rows = pd.DataFrame({"machine": np.repeat(np.arange(200), 12), "hours": hours.ravel()}).query("hours < 4000")
    expected, low, high = only(rows, horizon=1000)["expected_failures"]
    assert low < rows["machine"].nunique() < high and expected == pytest.approx(200, rel=0.15)
