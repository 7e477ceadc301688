"""A replay's findings in a manager's words. Each function takes the JSON of `backtest`."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from rulfront.analysis.grid import Grid
from rulfront.phrases import counted, listing, rough, span
from rulfront.policy.comparison import Follow
from rulfront.replay.cost_rates import FIXED_AGE, MODEL, PLANT, RULE, RULE_AT_ONCE, RUN_TO_FAILURE
from rulfront.replay.verdict import Ground
from rulfront.report.work_view import shown_moment
from rulfront.survival.evidence import FEWEST_FOR_SAVING

Found: TypeAlias = Mapping[str, Any]
_NAMES = {
    MODEL: "The work list",
    RULE: "Your alarm rule",
    RULE_AT_ONCE: "Acting on your alarm at once",
    PLANT: "What the plant did",
    FIXED_AGE: "Replacing at a fixed age",
    RUN_TO_FAILURE: "Running to failure",
}
_NO_AGES = "No fixed replacement age could be compared, as too many ages were unknown."


def amount(found: Found, value: float) -> str:
    """Three digits at most, as a replay supports no more."""
    shown = rough(float(f"{value:.3g}")).replace("-", "−")
    return f"{shown} {found['terms']['currency']}" if found["terms"]["currency"] else shown


def ranged(found: Found, values: list[float]) -> str:
    value, low, high = values
    bare = {"terms": {"currency": None}}
    return amount(found, value) + (f" ({amount(bare, low)} to {amount(bare, high)})" if low < high else "")


def date(found: Found, time: str | float) -> str:
    return shown_moment(time, found["time_unit"])


def verdict_lines(found: Found) -> list[str]:
    """Why, and then what to do."""
    rival, models = _NAMES[found["rival"]].lower(), found["models"]
    saving, low, high = found["savings"][found["rival"]]
    between = f"between {amount(found, low)} and {amount(found, high)}"
    if found["ground"] == Ground.CHEAPER:
        saved = f"Following the work list would have saved about {amount(found, saving)} over {rival}"
        luck = f"Allowing for luck, the saving lies {between}."
        return [
            f"{saved}. {luck} {_NO_AGES} Against a fixed age, the saving may be far smaller."
            if lacks_ages(found)
            else f"{saved}, the next best choice. {luck}",
            "Put it in use, and repeat this replay as new failures come in.",
        ]
    if found["ground"] == Ground.DEARER:
        return [
            f"Following the work list would have cost about {amount(found, -saving)} more than {rival}. Allowing for "
            f"luck, the loss lies between {amount(found, -high)} and {amount(found, -low)}.",
            *([] if found["followed_sensors"] else [_without_sensors(models)]),
            f"{_NAMES[found['rival']]} is the better choice for now.",
        ]
    beaten = [
        name.lower() for key, name in policy_names(found).items() if key != MODEL and found["savings"][key][1] > 0
    ]
    backlogs = {key: counted(own["backlog"]["pulls"], "replacement") for key, own in found["details"].items()}
    reasons = {
        Ground.NO_RULE: _without_sensors(models),
        Ground.FEW_FAILURES: f"Only {counted(found['failing_assets'], 'asset')} failed in this period, and it takes "
        f"{FEWEST_FOR_SAVING} to tell a saving from luck.",
        Ground.MAY_BE_CHANCE: f"The work list would have cost about {amount(found, abs(saving))} "
        f"{'less' if saving >= 0 else 'more'} than {rival}, but that may be luck. It could be anything from "
        f"{amount(found, abs(low))} more to {amount(found, high)} less."
        + (f" It does beat {listing(beaten)}." if beaten else ""),
        Ground.RIVALS_BACKLOG: f"The work list runs about {amount(found, abs(saving))} dearer than {rival}, but that "
        f"asked for {backlogs[found['rival']]} on the first date, and did not pay them back in this period.",
        Ground.BACKLOG: f"The work list runs cheaper than {rival}, but in this period it did not pay back the "
        f"{backlogs[MODEL]} that it asked for on the first date.",
    }
    advice = "There is no case yet for changing to it. Repeat this replay when more failures are on record."
    return [reasons[found["ground"]], advice]


def lacks_ages(found: Found) -> bool:
    return not any(model.get("ages_known", True) for model in found["models"])


def _without_sensors(models: list[Found]) -> str:
    did = (
        "only followed a fixed age"
        if any(model["follow"] == Follow.FIXED_AGE for model in models)
        else "marked nothing"
    )
    return (
        f"On the {counted(models[-1]['failures'], 'failed asset')} that it was last judged by, no model was expected "
        f"to pay. So the list {did}, and the sensors played no part."
    )


def policy_names(found: Found) -> dict[str, str]:
    """Of the policies worth a row. With no age that helps, a fixed age is running to failure."""
    details, has_age = found["details"], any(model["fixed_age"] for model in found["models"])
    idle = {FIXED_AGE: not has_age, RULE_AT_ONCE: details.get(RULE_AT_ONCE) == details.get(RULE)}
    return {key: name for key, name in _NAMES.items() if key in details and not idle.get(key)}


def outcomes_grid(found: Found) -> Grid:
    rows, names = [], policy_names(found)
    for key, name in names.items():
        details = found["details"][key]
        counts = [details[outcome] for outcome in ("caught", "missed", "false_pulls", "unresolved")]
        served = f"{details['time_in_service'] / found['time_in_service']:.0%}"
        warning = span(details["warning_time"][0], found["time_unit"]) if details["warning_time"] else "–"
        rows.append([name, *(f"{count:,}" for count in counts), warning, amount(found, details["cost"]), served])
    lead, window = (span(found["terms"][key], found["time_unit"]) for key in ("lead_time", "window"))
    note = (
        f"A failure is caught if the unit was marked at least {lead} before it, and at most {window}. A false pull "
        "ran on for longer than that, even if it failed later. An unresolved one left the records too soon to tell. "
        "A pulled unit gives no more service here, so a policy that pulls early spends little and covers little of the "
        "fleet's running time. The next table prices them all for the whole of it."
    )
    header = ["Policy", "Caught", "Missed", "False pulls", "Unresolved", "Usual warning", "Spent", "Time covered"]
    return Grid(header, rows, [key == MODEL for key in names], note)


def money_grid(found: Found) -> Grid:
    rows, names = [], policy_names(found)
    for key, name in names.items():
        details = found["details"][key]
        saving = "–" if key == MODEL else ranged(found, found["savings"][key])
        rows.append([name, ranged(found, details["running_cost"]), saving, _backlog(found, details["backlog"])])
    failure, replacement = (found["terms"][key] for key in ("failure_cost", "replacement_cost"))
    note = (
        f"A failure costs {failure:,.12g} and a planned replacement {replacement:,.12g}, in the same currency. Running "
        "costs are for keeping the whole fleet in service through the period. They leave out the backlog: the units "
        "that were already past a policy's rule on the first date. Brackets hold 95% ranges."
    )
    header = ["Policy", "Running cost", "The work list saves", "One-off backlog"]
    return Grid(header, rows, [key == MODEL for key in names], note)


def _backlog(found: Found, backlog: Found) -> str:
    pulls, missed = backlog["pulls"], backlog.get("missed", 0)
    parts = [f"{amount(found, backlog['cost'])} for {counted(pulls, 'pull')}"] if pulls else []
    if missed:
        cost = amount(found, missed * found["terms"]["failure_cost"])
        parts.append(f"{cost} for {counted(missed, 'failure')} too near to prevent")
    return ", and ".join(parts) or "none"


def costs_grid(found: Found) -> Grid:
    rivals, terms = {key: name for key, name in policy_names(found).items() if key != MODEL}, found["terms"]
    rows = [
        [
            amount(found, case["failure_cost"]) + " (as given)" * (case["failure_cost"] == terms["failure_cost"]),
            case["verdict"],
            *(ranged(found, case["savings"][key]) for key in rivals),
        ]
        for case in found["other_costs"]
    ]
    header = ["If a failure costs", "Verdict", *(f"Saving over {name.lower()}" for name in rivals.values())]
    marked = [case["failure_cost"] == terms["failure_cost"] for case in found["other_costs"]]
    note = "These are the same lists at other prices. Only the ratio of the two costs bears on the verdict."
    return Grid(header, rows, marked, note)


def calibration_line(found: Found, when: str = "if nothing was done") -> str:
    expected, observed = found["expected_failures"], found["observed_failures"]
    when = "while their units ran" if found.get("failures_averted") else when
    line = f"The forecasts expected {span(expected, 'failures')} {when}, and {observed:,} came."
    if abs(observed - expected) <= max(2 * max(expected, 1) ** 0.5, 0.1 * expected):
        return f"{line} Any gap between the two could be chance."
    return f"{line} That is more than chance, so the stated risks were too {'low' if observed > expected else 'high'}."


def method_lines(found: Found) -> list[str]:
    terms, unit, models = found["terms"], found["time_unit"], found["models"]
    trained = "once, on the first date" if len(models) == 1 else f"{len(models)} times"
    ages = [rough(age) for age in dict.fromkeys(model["fixed_age"] for model in models) if age]
    none_helped = "No fixed age was shown to cost less than running to failure, so it has no row of its own."
    without_age = _NO_AGES if lacks_ages(found) else none_helped
    lines = [
        f"There was a list every {span(terms['every'], unit)}, {found['lists']:,} in all, each from what was known on "
        f"its date. The model ({listing(dict.fromkeys(model['method'] for model in models))}) was trained {trained}.",
        f"The best fixed age, by what was known at each training, was {listing(ages)} {unit}." if ages else without_age,
    ]
    if averted := found.get("failures_averted"):
        lines.append(
            f"The plant took out {counted(averted, 'unit')} that looked about to fail. Under the other policies each "
            "counts as a failure, with the warning of one that did fail unless it was already marked."
        )
    if terms["rule"]:
        lines.append(
            f"Your alarm rule is {terms['rule']}. It marks a unit on the next list after it held on a reading; "
            "“at once” marks it at that reading."
        )
    return lines


LIMITS = [
    "Whether a replacement would really have prevented the failure. It is assumed to, and to be made on time.",
    "How the new parts would have fared. A pulled unit leaves the replay, and its place is costed at the policy's "
    "average.",
    "What the plant's routine replacements prevented. Every policy has their benefit here, and none pays for them.",
    "Whether entries reached the logs on their own dates. If they came late, the real lists would have known less.",
    "Whether the next period will be like this one. Trying settings until the verdict pleases makes it worthless.",
]
