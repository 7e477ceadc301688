"""Whether a replay shows that the work list should be followed."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from rulfront.replay.cost_rates import MODEL, Rates, rate_with_backlog, with_range
from rulfront.replay.ledger import Ledger
from rulfront.survival.evidence import FEWEST_FOR_SAVING


class Verdict(StrEnum):
    USE_IT = "use it"
    NOT_YET_SHOWN = "not yet shown"
    DO_NOT_USE_IT = "do not use it"


class Ground(StrEnum):
    """What settled a verdict."""

    CHEAPER = "cheaper"
    DEARER = "dearer"
    NO_RULE = "no rule of its own"
    FEW_FAILURES = "few failures"
    MAY_BE_CHANCE = "may be chance"
    BACKLOG = "backlog not paid back"
    RIVALS_BACKLOG = "the rival's backlog not paid back"


@dataclass(frozen=True)
class Judgement:
    """`rival` is the alternative that the verdict turns on. `savings` are per unit of time in service, with ranges."""

    verdict: Verdict
    ground: Ground
    rival: str
    savings: dict[str, list[float]]


def failing_assets(ledger: Ledger) -> int:
    return int(ledger.lives.loc[ledger.really_failed, "unit"].nunique())


def judgement(
    ledgers: Mapping[str, Ledger], rates: Mapping[str, Rates], costs: tuple[float, float], *, own_rule: bool
) -> Judgement:
    """Either side wins only if it runs cheaper beyond doubt, and is cheaper with the backlogs counted too.

    `own_rule` says that some list followed the model's forecasts, and not a fixed age or nothing.
    """
    own = rates[MODEL].cost(*costs)
    savings = {name: with_range(other.cost(*costs) - own) for name, other in rates.items() if name != MODEL}
    with_backlog = {name: rate_with_backlog(ledger, *costs) for name, ledger in ledgers.items()}
    if dearer := [name for name in savings if savings[name][2] < 0 and with_backlog[name] < with_backlog[MODEL]]:
        return Judgement(Verdict.DO_NOT_USE_IT, Ground.DEARER, min(dearer, key=savings.__getitem__), savings)

    closest = min(savings, key=lambda name: savings[name][1])
    cheapest_so_far = min(savings, key=with_backlog.__getitem__)
    doubts = [
        (not own_rule, Ground.NO_RULE, closest),
        (failing_assets(ledgers[MODEL]) < FEWEST_FOR_SAVING, Ground.FEW_FAILURES, closest),
        (savings[closest][2] < 0, Ground.RIVALS_BACKLOG, closest),
        (savings[closest][1] <= 0, Ground.MAY_BE_CHANCE, closest),
        (with_backlog[cheapest_so_far] <= with_backlog[MODEL], Ground.BACKLOG, cheapest_so_far),
    ]
    for holds, ground, rival in doubts:
        if holds:
            return Judgement(Verdict.NOT_YET_SHOWN, ground, rival, savings)
    return Judgement(Verdict.USE_IT, Ground.CHEAPER, min(savings, key=savings.__getitem__), savings)
