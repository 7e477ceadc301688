"""The rules of a replay, on lives made by hand and on a law with a closed form."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulfront import InputError
from rulfront.ingest.rules import parse_rule
from rulfront.replay.cost_rates import running_rates, with_range
from rulfront.replay.ledger import Ledger, Outcome, Period
from rulfront.replay.verdict import judgement

NEVER, COSTS = np.inf, (10, 1)
PERIOD = Period(np.arange(0.0, 200, 10), end=200, lead_time=5, window=30)


def ledger(end, failed, marked, first=-50.0):
    lives = pd.DataFrame({"unit": range(len(end)), "first": first, "end": end, "failed": failed})
    return Ledger(lives, np.array(marked, float), PERIOD)


@pytest.mark.parametrize(
    ("end", "failed", "marked", "outcome", "cost", "in_service"),
    [
        (55, True, 50, Outcome.CAUGHT, 1, 55),
        (80, True, 50, Outcome.CAUGHT, 1, 55),
        (54, True, 50, Outcome.MISSED, 10, 54),
        (54, True, NEVER, Outcome.MISSED, 10, 54),
        (81, True, 50, Outcome.FALSE_PULL, 1, 55),
        (200, False, 50, Outcome.FALSE_PULL, 1, 55),
        (70, False, 50, Outcome.UNRESOLVED, 1, 55),
        (40, False, 50, Outcome.UNTOUCHED, 0, 40),
        (200, False, NEVER, Outcome.UNTOUCHED, 0, 200),
    ],
)
def test_what_becomes_of_one_life(end, failed, marked, outcome, cost, in_service):
    one = ledger([end], [failed], [marked])
    assert (one.outcome[0], one.cost(*COSTS)[0], one.in_service[0]) == (outcome, cost, in_service)


def test_the_running_cost_of_a_fixed_age_agrees_with_renewal_reward():
    # Lives are uniform from 60 to 160. With lists 10 apart, a unit is marked at 90 to 100 and pulled 5 later.
    pulls = np.linspace(95, 105, 1001)
    failing = (pulls - 60) / 100
    truth = np.mean(10 * failing + 1 - failing) / np.mean(failing * (60 + pulls) / 2 + (1 - failing) * pulls)
    ratios, covered = [], []
    for rng in map(np.random.default_rng, range(150)):
        born = rng.uniform(-160, 200, 150)
        fails = born + rng.uniform(60, 160, 150)
        born, fails = born[fails > 0], fails[fails > 0]
        marked = np.append(PERIOD.dates, NEVER)[np.searchsorted(PERIOD.dates, born + 90)]
        lives = ledger(np.minimum(fails, 200), fails <= 200, marked, born)
        rate, low, high = with_range(running_rates({"fixed age": lives})["fixed age"].cost(*COSTS))
        ratios.append(rate / truth)
        covered.append(low <= truth <= high)
    assert np.mean(ratios) == pytest.approx(1, abs=0.03) and 0.9 <= np.mean(covered) < 1


def verdict(failures, marks, own_rule=True, units=400):
    """The first units fail, evenly from day 30 on. `marks` makes the model's from their ends."""
    failed = np.arange(units) < failures
    end = np.where(failed, np.resize(np.linspace(30, 190, failures), units), 200)
    policies = {"model": marks(end, failed), "run to failure": np.full(units, NEVER)}
    ledgers = {name: ledger(end, failed, marked) for name, marked in policies.items()}
    found = judgement(ledgers, running_rates(ledgers), COSTS, own_rule=own_rule)
    return found.verdict, found.ground


def foresight(end, failed):
    return np.where(failed, end // 10 * 10 - 10, NEVER)


def test_verdicts():
    assert verdict(20, foresight) == ("use it", "cheaper")
    assert verdict(9, foresight) == ("not yet shown", "few failures")
    assert verdict(20, foresight, own_rule=False) == ("not yet shown", "no rule of its own")
    assert verdict(20, lambda end, failed: np.where(end < 40, 10, NEVER)) == ("not yet shown", "may be chance")
    assert verdict(20, lambda end, failed: np.where(failed, NEVER, 100)) == ("do not use it", "dearer")


def test_a_backlog_that_is_not_paid_back_is_no_saving():
    def most_at_once(end, failed):
        return np.where(np.arange(len(end)) > 240, 0, foresight(end, failed))

    assert verdict(20, most_at_once) == ("not yet shown", "backlog not paid back")


COMPARISONS = st.tuples(st.sampled_from("abc"), st.sampled_from(["<", "<=", ">", ">=", "==", "!="]), st.integers(-1, 2))
RULES = st.recursive(
    COMPARISONS.map("{0[0]} {0[1]} {0[2]}".format),
    lambda rules: (
        rules.map("not {}".format)
        | rules.map("({})".format)
        | st.tuples(rules, st.sampled_from(["and", "or"]), rules).map(" ".join)
    ),
    max_leaves=8,
)
ROWS = pd.DataFrame(np.indices((3, 3, 3)).reshape(3, -1).T.astype(float), columns=list("abc"))


@given(RULES)
def test_a_rule_means_what_it_would_in_a_pandas_query(rule):
    held = parse_rule(rule).truth(lambda name: ROWS[name].to_numpy()) == 1
    assert held.tolist() == ROWS.eval(rule).tolist()


def test_a_rule_takes_names_as_plants_write_them_and_holds_on_no_missing_reading():
    readings = {"oil temp": [95, 20, np.nan], "load (kW)": [1, 9, np.nan], "order": [0, 0, 1]}
    rule = parse_rule("""oil temp>=9e1 OR NOT "load (kW)"<5 && order=0""")
    assert (rule.truth(lambda name: np.array(readings[name], float)) == 1).tolist() == [True, True, False]


@pytest.mark.parametrize(
    "rule", ["", "a", "a>", "a>b", "a>1 b>2", "(a>1", "a>1,5", "a or b>1", "open('x').write('')>0", "(" * 99]
)
def test_anything_else_is_refused(rule):
    with pytest.raises(InputError, match="--rule is"):
        parse_rule(rule)
