"""Logs, components, assets and alarms."""

import numpy as np
import pandas as pd
import pytest
from plant import DAYS, START, lives_of, plant
from support import current_fleet

import rulfront
from rulfront import InputError, check, load
from rulfront.ingest.words import kind_of_order

TABLES, LIVES = plant()
DAY = pd.Timedelta(days=1)


def loaded(**changes):
    return load(**{"by_component": True} | TABLES | changes)


def codes(dataset):
    return {found.code for found in dataset.noticed}


def test_each_component_has_its_own_lives_with_ages_from_before_the_readings():
    dataset = loaded()
    assert lives_of(dataset.train) == LIVES and dataset.train.age_known.all() and not dataset.warnings
    assert dataset.train.settings == ("kW", "model=a", "model=b", "component=bearing", "component=seal")
    assert all(unit.settings[0, -1] == (unit.component == "seal") for unit in dataset.train.units)
    assert {"no-readings", "log-ahead", "one-repair"} <= codes(dataset)


@pytest.mark.parametrize("lag", [pd.Timedelta(hours=5), 2 * DAY])
def test_a_repair_that_is_logged_after_its_failure_is_still_one_failure(lag):
    both = TABLES["replacements"].merge(TABLES["failures"], how="left", indicator=True)
    both["datetime"] += lag * (both.pop("_merge") == "both").astype(int)
    assert lives_of(loaded(replacements=both).train) == LIVES


def test_a_failure_with_only_a_date_joins_the_replacement_of_that_day():
    failures = TABLES["failures"].assign(datetime=TABLES["failures"]["datetime"].dt.date)
    assert lives_of(loaded(failures=failures).train) == LIVES


def test_one_log_of_work_orders_gives_the_same_lives():
    visits = TABLES["replacements"].assign(datetime=lambda log: log["datetime"] + 9 * DAY, type="Routine inspection")
    parts = [TABLES["failures"].assign(type="Breakdown"), TABLES["replacements"].assign(type="PM"), visits]
    orders = pd.concat(parts).loc[lambda log: log["datetime"] < START + DAYS * DAY]
    assert lives_of(loaded(events=orders, failures=None, replacements=None).train) == LIVES
    assert lives_of(loaded(replacements=orders, failures=orders.query("type == 'Breakdown'")).train) == LIVES


@pytest.mark.parametrize(
    ("kind", "phrases"),
    [
        ("failure", "corrective maintenance|unplanned replacement|unscheduled|break down|replaced after failure|cm"),
        ("replacement", "planned overhaul|inspection and replacement|pump replaced|scheduled_exchange"),
        ("none", "scheduled inspection|preventive lubrication|calibration|oil change|safety check"),
        ("restored", "restored|back in service|returned to service"),
        ("retired", "decommissioned|sold|asset scrapped"),
        (None, "preventive|pm|replace filter|fault reset|power failure"),
        (
            None,
            "no fault found|failed inspection|planned corrective|repair|not replaced|comp1",
        ),
    ],
)
def test_words_of_work_orders(kind, phrases):
    assert {phrase: kind_of_order(phrase) for phrase in phrases.split("|")} == dict.fromkeys(phrases.split("|"), kind)


def test_an_entry_after_a_units_last_reading_ends_its_life_unless_it_is_after_every_reading():
    readings = TABLES["data"].loc[lambda rows: (rows["machine"] != "001") | (rows["datetime"] <= START + 50 * DAY)]
    log = pd.DataFrame({"machine": ["001", "002"], "datetime": [START + 53 * DAY, START + (DAYS + 1) * DAY]})
    assert [unit.life for unit in load(readings, failures=log).train.units[:2]] == [pytest.approx(53), None]
    assert load(readings, events=log).train.failed[:2].all()


def test_logs_that_name_components_are_not_taken_for_whole_machines_in_silence():
    assert "components-unused" in codes(loaded(by_component=False))
    with pytest.raises(InputError, match="Pass --component with one of"):
        loaded(failures=TABLES["failures"].rename(columns={"part": "Teil"}).assign(cost=3))


def test_a_replacement_of_no_component_renews_them_all():
    whole = pd.DataFrame({"machine": ["001"], "part": [""], "datetime": [START + 0.5 * DAY]})
    fleet = loaded(replacements=pd.concat([TABLES["replacements"], whole])).train
    assert [unit.component for unit in fleet.units if np.isclose(unit.age[0], 0.5)] == ["bearing", "seal"]


def test_a_failure_soon_after_a_replacement_is_a_short_life_of_its_own():
    def log(*days):
        return pd.DataFrame({"machine": "001", "datetime": [START + day * DAY for day in days]})

    fleet = load(TABLES["data"], failures=log(43), replacements=log(0, 40, 43, 45, 90)).train
    assert [(round(unit.end), unit.failed) for unit in fleet.units[1:4]] == [(40, False), (3, True), (2, False)]


def test_alarms_are_counted_over_the_window_before_each_step():
    dataset = loaded()
    window, sensor = dataset.layout.alarm_window, dataset.train.sensors.index("alarm e-seal")
    for unit in dataset.train.units:
        own = TABLES["alarms"].query("machine == @unit.asset and code == 'E-seal'")["datetime"]
        ago = (unit.age + unit.origin)[:, None] - ((own - pd.Timestamp(0)) / DAY).to_numpy()
        assert unit.readings[:, sensor].tolist() == ((ago > -1e-6) & (ago < window - 1e-6)).sum(axis=1).tolist()


def test_an_installation_date_gives_the_age_where_the_log_does_not():
    assets = TABLES["assets"].assign(**{"Install date": "20.02.2024 06:00"})
    fleet = load(TABLES["data"], failures=TABLES["failures"].query("datetime > @START"), assets=assets).train
    assert fleet.age_known.all() and fleet.units[0].age[0] == pytest.approx(10)
    with pytest.raises(InputError, match="listed again"):
        loaded(assets=pd.concat([assets, assets.head(1).assign(model="C")]))
    assert "units-not-in-assets" in codes(loaded(assets=assets[1:]))


def test_prediction_reads_by_the_same_description_and_says_what_it_lacks():
    dataset, files = loaded(), {name: table for name, table in TABLES.items() if name != "data"}
    latest = {(unit.asset, unit.component): unit for unit in dataset.train.units}
    for unit in current_fleet(TABLES["data"], dataset.layout, **files).fleet.units:
        trained = latest[unit.asset, unit.component]
        assert all(
            np.array_equal(getattr(unit, part), getattr(trained, part)) for part in ("age", "readings", "settings")
        )
    later = TABLES["data"].assign(datetime=TABLES["data"]["datetime"] + DAY)
    assert {"stale-log", "alarms-lacking"} <= {found.code for found in current_fleet(later, dataset.layout).notices}


def test_the_assets_costs_set_the_policy_and_the_list_is_by_machine_and_component(tmp_path):
    tables = TABLES | {"assets": TABLES["assets"].assign(**{"Failure cost": "$9,000.00", "replacement_cost": 1000})}
    study = rulfront.run(**tables, study=tmp_path, by_component=True, methods=["trees"], seeds=2, workers=0, quiet=True)
    model = rulfront.select(study)
    assert model.to_dict()["policy"] and "9,000 a failure" in " ".join(model.to_dict()["explanation"])
    assert rulfront.select(study, rmse_weight=1).to_dict()["policy"] is None
    work = model.predict(**tables)
    assert not work.duplicated(["unit", "component"]).any() and len(work) >= 15
    assert set(work["unit"]) == set(TABLES["data"]["machine"]) and set(work.attrs["summary"]["components"]) == {
        "bearing",
        "seal",
    }


def test_microsofts_sample(shared):
    names = {"failures": "failures", "replacements": "maint", "assets": "machines", "alarms": "errors"}
    files = {option: shared / "plant" / f"PdM_{name}.csv" for option, name in names.items()}
    audit = check(shared / "plant" / "PdM_telemetry.csv", by_component=True, **files)
    assert audit.failed == 42 and len(audit.sensors) == 19 and "80 machines with no readings" in " ".join(audit.notices)
