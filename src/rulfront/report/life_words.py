"""The findings of `life` in a manager's words. The screen and the page both show these."""

from rulfront.analysis.grid import Grid
from rulfront.phrases import counted, listing, percent, rough
from rulfront.reliability.findings import SIGNIFICANT, Found
from rulfront.report.axis import Axis

_MOST_JOBS = 20
_LAWS = {
    "modes": "One Weibull does not describe all the modes{where}, so the figures follow each mode's own.",
    "none": "No simple law fits{where}, so the figures follow the records themselves, age by age. Two kinds of unit or "
    "of failure may be mixed, which --by or --mode would show.",
}
_TRENDS = {
    "rising": "Repairs come ever more often{where}",
    "falling": "Repairs come ever less often{where}",
    "none": "No trend in the repairs is shown{where}",
}


def figure(value: float) -> str:
    """To three digits, or as a whole number."""
    if value >= 1e9:
        return f"{value:.2g}"
    return f"{value:,.0f}" if value >= 999.5 else f"{value:#.3g}".rstrip(".")


def _about(value: float) -> str:
    """A decision needs no more than three digits, nor any zeros after the point."""
    return f"{float(f'{value:.3g}'):,.10g}"


def _ranged(values: list[float]) -> str:
    return f"{figure(values[0])} ({_about(values[1])} to {_about(values[2])})"


def _count(values: list[float]) -> str:
    return f"{rough(values[0])} ({values[1]:,} to {values[2]:,})"


def _failures(expected: float) -> str:
    return "1 failure" if rough(expected) == "1" else f"{rough(expected)} failures"


def _p(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.2g}"


def label(group: Found) -> str:
    """A number needs the name of its column."""
    return (
        ", ".join(value if value[:1].isalpha() else f"{name} {value}" for name, value in group["by"].items()) or "All"
    )


def _where(found: Found, groups: list[Found]) -> str:
    return "" if len(found["groups"]) == 1 else f" for {listing((f'“{label(group)}”' for group in groups), 6)}"


def period(found: Found) -> str:
    is_year = found["horizon_is_year"]
    hours = f" ({found['horizon']:,g} hours)" * (found["time_unit"] == "hours")
    return f"year{hours}" if is_year else f"{found['horizon']:,g} {found['time_unit']}"


def _period_name(found: Found, number: int) -> str:
    horizon = found["horizon"]
    return f"Year {number}" if found["horizon_is_year"] else f"{(number - 1) * horizon:,g} to {number * horizon:,g}"


def total(found: Found, name: str) -> int:
    return sum(group[name] for group in found["groups"])


def decision(found: Found) -> str:
    groups = found["groups"]
    paying = [group for group in groups if group["replace_at"]]
    if len(groups) == 1 and paying:
        return f"Replace at {_about(paying[0]['replace_at'])} {found['time_unit']}"
    if paying:
        return f"Replacing by age pays in {len(paying)} of {len(groups)} groups"
    if found["failure_cost"]:
        return "No replacement age is shown to pay"
    if not total(found, "in_service"):
        return f"{counted(total(found, 'failed'), 'failure')}, and no unit still in service"
    if not total(found, "failed"):
        return f"Expect at most {counted(found['periods'][0][2], 'failure')} in the next {period(found)}"
    return f"Expect about {_failures(found['periods'][0][0])} in the next {period(found)}"


def headline(found: Found) -> list[str]:
    groups, (expected, low, high) = found["groups"], found["periods"][0]
    lines = []
    if len(groups) == 1 and (saving := groups[0].get("saving")):
        lines.append(f"That costs {saving[0]:.0%} less than running to failure ({saving[1]:.0%} to {saving[2]:.0%}).")
        lines += ["So few failures do not yet prove that saving."] * (saving[1] <= 0)
    if running := total(found, "in_service"):
        lines.append(
            f"Left to run, the {counted(running, 'unit')} in service will have about {_failures(expected)} in the "
            f"next {period(found)}, and {found['level']:.0%} of the time {low:,} to {high:,}."
        )
    lines += [*(risk_lines(found) if found["repairs_renew"] else trend_lines(found)), *difference_lines(found)]
    if not found["failure_cost"]:
        lines.append("Give the costs of a failure and of a replacement to find whether a replacement age pays.")
    return lines


def risk_lines(found: Found) -> list[str]:
    by_verdict: dict[str, list[Found]] = {}
    for group in (group for group in found["groups"] if not group["shape_borrowed"]):
        _, low, high = group["weibull"]["shape"]
        verdict = "rises" if low > 1 else "falls" if high < 1 else "is not shown to change"
        # Where the Weibull does not fit, its shape may hide a risk that falls and then rises.
        if group["law"] == "Weibull":
            by_verdict.setdefault(verdict, []).append(group)
    return [f"The risk {verdict} with age{_where(found, groups)}." for verdict, groups in by_verdict.items()]


def difference_lines(found: Found) -> list[str]:
    if len(found["groups"]) == 1:
        return []
    if (p := found["p_groups_alike"]) is None:
        return ["Too few units have failed to tell whether the groups differ."]
    return [f"The groups {'really differ' if p < SIGNIFICANT else 'are not shown to differ'} ({_p(p)})."]


def law_lines(found: Found) -> list[str]:
    groups, lines = found["groups"], []
    for name in dict.fromkeys(group["law"] for group in groups if group["law"] != "Weibull"):
        text = _LAWS.get(name, f"A {name} law fits{{where}} better than the Weibull, so the figures follow that.")
        lines.append(text.format(where=_where(found, [group for group in groups if group["law"] == name])))
    borrowing = [group for group in groups if group["shape_borrowed"]]
    if found["shape"]:
        lines.append(f"The shape was given as {found['shape']:g}, and the ranges take that for certain.")
    elif borrowing and total(found, "failed") > 1 and len(groups) > 1:
        lines.append(f"Too few have failed{_where(found, borrowing)} to give a shape, so that of all groups is used.")
    elif borrowing:
        lines.append(
            "Too few have failed at different ages to show wear, so the risk is taken to be constant. It may be higher."
        )
    elif not lines:
        lines.append("No other law is shown to fit better than the Weibull.")
    return lines


def trend_lines(found: Found) -> list[str]:
    lines = []
    for trend, text in _TRENDS.items():
        if groups := [group for group in found["groups"] if group["repairs"] and group["repairs"]["trend"] == trend]:
            p = f" ({_p(groups[0]['repairs']['p_no_trend'])})" * (len(groups) == 1)
            follows = ", so the forecast keeps their rate" if trend == "none" else ", and the forecast follows that"
            lines.append(text.format(where=_where(found, groups)) + p + follows * (not found["repairs_renew"]) + ".")
    return lines


def lives_grid(found: Found) -> Grid:
    rows = []
    for group in found["groups"]:
        weibull = group["weibull"]
        lives = [group["b10"], group["mean_life"]]
        figures = (
            map(_ranged, [weibull["shape"], weibull["scale"], *lives])
            if weibull
            else ["", "", *(f"over {_about(life[1])}" for life in lives)]
        )
        rows.append([label(group), f"{group['units']:,}", f"{group['failed']:,}", *figures])
        for mode in group["modes"]:
            figures = map(_ranged, (mode["weibull"][name] for name in ("shape", "scale", "b10", "mean")))
            rows.append([f"{label(group)}: {mode['name']}", "", f"{mode['failed']:,}", *figures])
    note = (
        f"In {found['time_unit']}, with {found['level']:.0%} intervals. The shape and scale are the Weibull's. A tenth "
        "have failed by the B10 life."
    )
    note += " A mode's figures are for a unit that could fail in no other way." * any(
        g["modes"] for g in found["groups"]
    )
    return Grid(
        ["Group", "Units", "Failed", "Shape", "Scale", "B10 life", "Mean life"], rows, [False] * len(rows), note
    )


def repairs_grid(found: Found) -> Grid:
    """The mean cumulative function at a few round ages, and at the last repair."""
    rows = []
    for group in (group for group in found["groups"] if group["repairs"] and group["repairs"]["mcf"]):
        curve = group["repairs"]["mcf"]
        for age in dict.fromkeys([*Axis(0, curve[-1][0] or 1, 0, 250, log=False).ticks[1:], curve[-1][0]]):
            for _, mean, low, high in [point for point in curve if point[0] <= age][-1:]:
                rows.append([label(group), f"{age:,.5g}", f"{mean:.3f} ({_about(low)} to {_about(high)})"])
    note = f"With {found['level']:.0%} intervals."
    return Grid(
        ["Group", f"By age, in {found['time_unit']}", "Repairs for each machine"], rows, [False] * len(rows), note
    )


def replacement_grid(found: Found) -> Grid:
    rows = []
    for group in found["groups"]:
        age, saving, cost = group["replace_at"], group.get("saving"), group.get("cost")
        saves = f"{saving[0]:.0%} ({saving[1]:.0%} to {saving[2]:.0%})" if saving else ""
        costs = [_about(cost), _about(cost / (1 - (saving[0] if saving else 0)))] if cost else ["", ""]
        rows.append([label(group), _about(age) if age else "none pays", saves, *costs])
    note = (
        f"A failure costs {found['failure_cost']:,.12g} and a planned replacement {found['replacement_cost']:,.12g}. "
        f"Ages are in {found['time_unit']}."
    )
    note += " A replacement is that of the whole machine." * (not found["repairs_renew"])
    note += (
        f" Costs are for one unit over {'a ' * found['horizon_is_year']}{period(found)}, in the long run."
        * found["repairs_renew"]
    )
    return Grid(
        ["Group", "Replace at", "Saves", "Cost", "Cost if run to failure"], rows, [False] * len(rows), note
    ).trimmed()


def outlook_grid(found: Found) -> Grid:
    groups = found["groups"]
    rows = [[label(g), f"{g['in_service']:,}", *map(_count, g["periods"]), f"{g['spares']:,}"] for g in groups]
    if len(groups) > 1:
        rows.append(
            ["All", f"{total(found, 'in_service'):,}", *map(_count, found["periods"]), f"{total(found, 'spares'):,}"]
        )
    header = [_period_name(found, number) for number in range(1, len(found["periods"]) + 1)]
    lead_time = found["lead_time"] and f"{found['lead_time']:,g} {found['time_unit']} of resupply"
    note = "" if found["horizon_is_year"] else f"Periods are in {found['time_unit']} from now. "
    note += "Failures are for units left to run, and count those of their replacements. " * found["repairs_renew"]
    note += f"In brackets is the range of {found['level']:.0%} of outcomes. The spares last through "
    note += f"{lead_time or f'the next {period(found)}'} {100 * found['service_level']:g}% of the time"
    planned = ". Planned replacements come on top." if found["budget"] else ", and cover replacing at the age above."
    note += planned if any(group.get("saving") for group in groups) else "."
    return Grid(["Group", "In service", *header, "Spares"], rows, [False] * len(rows), note)


def order_title(found: Found) -> str:
    return "The order in which to replace" if found["failure_cost"] else "Most at risk"


def order_grid(found: Found) -> Grid:
    rows = [
        [
            job["unit"],
            f"{job['count']:,}" if any(other["count"] > 1 for other in found["order"][:_MOST_JOBS]) else "",
            job["group"],
            _period_name(found, job["period"]) if job["period"] else "",
            f"{job['age']:,.6g}" if job["age"] >= 1000 else _about(job["age"]),
            percent(job["p_fail"]),
            _about(job["saving"]) if job["saving"] else "",
        ]
        for job in found["order"][:_MOST_JOBS]
    ]
    note = f"The chance is that of one unit failing within the next {period(found)}."
    if found["failure_cost"]:
        by_period = [
            sum(job["count"] for job in found["order"] if job["period"] == n)
            for n in range(1, len(found["periods"]) + 1)
        ]
        budget = (
            f"With {found['budget']:,.12g} to spend in each period" if found["budget"] else "With no limit on spending"
        )
        note = (
            f"{budget}, replace {listing(f'{count:,}' for count in by_period)} of today's units in turn, if they last "
            "until then. The chance and the saving are for one unit, against waiting one more period."
        )
    if len(found["order"]) > _MOST_JOBS:
        note += f" The first {_MOST_JOBS} rows are shown; --json has all."
    header = ["Unit", "Count", "Group", "When", "Age now", "Chance of failing", "Saving"]
    return Grid(header, rows, [False] * len(rows), note).trimmed()


def cautions(found: Found) -> list[str]:
    groups, lines = found["groups"], list(found["warnings"])
    if beyond := [group for group in groups if (group["replace_at"] or 0) > group["oldest"]]:
        lines.append(
            f"The replacement age{_where(found, beyond)} lies beyond any age on record, so it rests on the law alone."
        )
    return lines


def assumptions(found: Found) -> list[str]:
    oldest = max(group["oldest"] for group in found["groups"])
    lines = [f"The oldest age on record is {_about(oldest)} {found['time_unit']}. Anything later is extrapolated."]
    if found["repairs_renew"]:
        lines += [
            "A unit that has not failed or been removed is still in service, and a replacement is as good as new.",
            "Units were not taken out for looking worn. If they were, lives seem longer than they are.",
        ]
    else:
        lines.append("A repair leaves a machine as old as it was. If it renews it, pass --renewed.")
    return lines
