"""What a maintenance system and a historian add to a plain log."""

import numpy as np
import pandas as pd
import pytest
from plant import START, lives_of, plant, saved
from support import current_fleet

from rulfront import InputError, load
from rulfront.ingest.words import kind_of_order

TABLES, LIVES = plant()
FAILURES, REPLACEMENTS, DAY = TABLES["failures"], TABLES["replacements"], pd.Timedelta(days=1)
LONG = TABLES["data"].melt(["machine", "datetime"], var_name="tag")


def loaded(**changes):
    return load(**{"by_component": True} | TABLES | changes)


def codes(dataset):
    return {found.code for found in dataset.noticed}


def later(log, days):
    return log.assign(datetime=log["datetime"] + days * DAY)


def test_cancelled_orders_and_replacements_still_to_do_end_no_life():
    failures = pd.concat([FAILURES.assign(Status="Open"), later(FAILURES, 9).assign(Status="CANCELLED")])
    replacements = pd.concat([REPLACEMENTS.assign(Status="Closed"), later(REPLACEMENTS, 11).assign(Status="WAPPR")])
    dataset = loaded(failures=failures, replacements=replacements)
    assert lives_of(dataset.train) == LIVES and "orders-not-done" in codes(dataset)


def test_a_quote_that_is_never_closed_does_not_swallow_rows(tmp_path):
    path = saved({"failures": FAILURES.assign(note="worn")}, tmp_path)["failures"]
    path.write_text(path.read_text().replace("worn", '"worn', 2).replace('"worn', "worn", 1))
    with pytest.raises(InputError, match="line 3: a quote"):
        loaded(failures=path)
    FAILURES.assign(note="worn,\nsee order 7").to_csv(path, index=False)
    assert lives_of(loaded(failures=path).train) == LIVES


def test_the_day_of_the_export_is_not_taken_for_that_of_the_failure():
    log = FAILURES.rename(columns={"datetime": "Failure date"})
    with pytest.raises(InputError, match="in 'Date', or in Failure date"):
        loaded(failures=log.assign(Date=START))
    assert lives_of(loaded(failures=log.assign(Date=log["Failure date"] + DAY), log_time="Failure date").train) == LIVES


def test_a_second_order_for_one_breakdown_is_no_failure():
    failures = pd.concat([FAILURES, later(FAILURES.iloc[[1]], 1.5)])
    assert lives_of(loaded(failures=failures).train) == LIVES != lives_of(loaded(failures=failures, follow_up=0).train)


def test_words_under_an_unusual_heading_and_causes_that_look_like_work():
    visits = pd.concat([REPLACEMENTS.assign(Arbeit="Replacement"), later(REPLACEMENTS, 9).assign(Arbeit="Inspection")])
    assert lives_of(loaded(replacements=visits).train) == LIVES
    causes = FAILURES.assign(reason=np.resize(["Lubrication", "Fatigue failure"], len(FAILURES)))
    with pytest.raises(InputError, match="whose 'reason' is lubrication failures"):
        loaded(failures=causes)
    told = loaded(failures=causes, event_words={"lubrication": "failure"})
    assert lives_of(told.train) == LIVES and not told.warnings


@pytest.mark.parametrize(
    "phrase", ["inspect and repair", "overhaul postponed", "predictive", "failure finding", "near failure", "pm-01"]
)
def test_words_that_could_mean_two_things_are_not_guessed(phrase):
    assert kind_of_order(phrase) is None


@pytest.mark.parametrize("unset", ["1900-01-01", "1970-01-01", "9999-12-31"])
def test_a_placeholder_is_no_date(unset):
    log = FAILURES.astype({"datetime": str}).reset_index(drop=True)
    log.loc[3, "datetime"] = unset
    with pytest.raises(InputError, match=r"row 3.*for no date"):
        loaded(failures=log)


def test_a_placeholder_for_an_installation_leaves_the_age_unknown():
    assets = TABLES["assets"].assign(installed=["1900-01-01", *["2024-01-01"] * 8])
    dataset = load(TABLES["data"], failures=FAILURES.query("datetime > @START"), assets=assets)
    assert "placeholder-dates" in codes(dataset) and (~dataset.train.age_known).sum() == 1


@pytest.mark.parametrize("part", ["All", "-", "Bearing, Seal", "seal + bearing"])
def test_an_order_for_several_components_renews_each(part):
    def with_order(name):
        order = pd.DataFrame({"machine": ["001"], "part": [name], "datetime": [START + 0.5 * DAY]})
        return [
            (u.asset, u.component.lower(), u.end)
            for u in loaded(replacements=pd.concat([REPLACEMENTS, order])).train.units
        ]

    assert with_order(part) == with_order("")


def test_a_column_that_holds_no_components_is_noticed():
    with pytest.raises(InputError, match="no component in common"):
        loaded(replacements=REPLACEMENTS.drop(columns="part").assign(shift="night"))


def test_a_log_with_only_a_header_has_no_entries(tmp_path):
    files = saved({"replacements": REPLACEMENTS.head(0), "alarms": TABLES["alarms"].head(0)}, tmp_path)
    dataset = loaded(**files)
    assert lives_of(dataset.train) == lives_of(loaded(replacements=None).train) and "empty-log" in codes(dataset)


def test_the_number_of_an_alarm_is_not_its_code():
    alarms = TABLES["alarms"].rename(columns={"code": "message"}).assign(AlarmID=lambda log: range(len(log)))
    assert loaded(alarms=alarms).train.sensors == loaded().train.sensors


def test_a_date_and_its_time_may_stand_in_two_columns(tmp_path):
    def split(table):
        stamps = table["datetime"].dt
        return table.drop(columns="datetime").assign(Date=stamps.strftime("%d.%m.%Y"), Time=stamps.strftime("%H:%M"))

    files = saved({name: split(TABLES[name]) for name in ("data", "failures", "alarms")}, tmp_path)
    files["failures"].write_text(files["failures"].read_text() + "\n(21 rows affected)\n")
    assert lives_of(loaded(**files).train) == LIVES


def test_a_folder_says_what_it_leaves_out(tmp_path):
    saved({"march": TABLES["data"], "april": TABLES["data"].head(0)}, tmp_path)
    (tmp_path / "2023").mkdir()
    dataset = loaded(data=tmp_path)
    assert lives_of(dataset.train) == LIVES and {"files-skipped", "files-empty"} <= codes(dataset)


@pytest.mark.parametrize(("good", "bad"), [("Good", "Bad"), (192, 0)])
def test_readings_of_bad_quality_are_missing(good, bad):
    faulty = np.arange(len(LONG)) % 50 == 7
    marked = LONG.assign(value=LONG["value"].mask(faulty, 0), Quality=np.where(faulty, bad, good))
    expected = loaded(data=LONG.assign(value=LONG["value"].mask(faulty))).train.stacked("readings")
    np.testing.assert_array_equal(loaded(data=marked).train.stacked("readings"), expected)


def test_a_tag_keeps_to_one_unit_of_measure_which_is_not_the_units_id():
    measured = LONG.assign(unit=LONG["tag"].map({"vibration": "mm/s", "pressure": "bar"}))
    assert lives_of(loaded(data=measured).train) == LIVES
    measured.loc[1500:, "unit"] = "psi"
    with pytest.raises(InputError, match=r"row 1500.*'psi' is not the unit of measure"):
        loaded(data=measured)


def test_a_switch_counts_as_one_and_zero():
    fan = LONG.query("tag == 'pressure'").assign(tag="fan", value=lambda rows: np.resize(["ON", "Off"], len(rows)))
    fleet = loaded(data=pd.concat([LONG, fan])).train
    assert fleet.units[0].readings[:2, fleet.sensors.index("fan")].tolist() == [1, 0]


def test_a_price_has_no_three_decimals():
    assets = TABLES["assets"].assign(**{"failure cost": "$50,000", "replacement cost": "1.200 €"})
    costs = loaded(assets=assets).layout.assets
    assert (costs["failure_cost"]["001"], costs["replacement_cost"]["001"]) == (50_000, 1200)


def test_a_newer_log_of_recent_entries_keeps_the_history_and_later_repairs_are_named():
    layout, since = loaded().layout, START + 100 * DAY
    recent = {name: TABLES[name][TABLES[name]["datetime"] > since] for name in ("failures", "replacements")}
    whole = current_fleet(TABLES["data"], layout, failures=FAILURES, replacements=REPLACEMENTS).fleet
    current = current_fleet(TABLES["data"], layout, **recent)
    assert lives_of(current.fleet) == lives_of(whole) and "repaired-after-readings" in {n.code for n in current.notices}


def test_prediction_takes_a_long_table_and_names_alarms_that_it_cannot_count():
    layout, alarms = loaded().layout, TABLES["alarms"]
    wide, long = (current_fleet(table, layout, alarms=alarms) for table in (TABLES["data"], LONG))
    np.testing.assert_array_equal(long.fleet.stacked("readings"), wide.fleet.stacked("readings"))
    cases = {"unknown-alarms": alarms.assign(code="E01"), "alarms-stop": alarms[alarms["datetime"] < START + 30 * DAY]}
    for code, log in cases.items():
        assert code in {n.code for n in current_fleet(LONG, layout, alarms=log).notices} - {
            n.code for n in wide.notices
        }


def test_a_worn_unit_whose_signal_drops_or_has_met_the_limit_is_doubted():
    rows = pd.DataFrame({"unit": np.repeat(list("abcd"), 60), "cycle": np.tile(np.arange(60), 4)})
    rows["wear"] = rows["cycle"] / 7 + np.random.default_rng(0).normal(0, 0.02, len(rows))
    layout = load(rows, fails_when="wear>=10").layout
    rows.loc[58:59, "wear"], rows.loc[100:109, "wear"], rows.loc[[140, 142], "wear"] = 0, 11, 14
    doubts = current_fleet(rows, layout).doubts
    assert set(doubts) == {"a", "b"} and "jumped back" in doubts["a"] and "earlier" in doubts["b"]
    assert load(rows.query("unit != 'b'"), fails_when="wear>=10").train.failed.sum() == 0
