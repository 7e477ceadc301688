"""`life`, from ages and outcomes to a page."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rulfront.datasets.sources import Data
from rulfront.files import PathLike, refuse_overwrite, write_atomic
from rulfront.ingest.as_of import Moment
from rulfront.phrases import names
from rulfront.reliability.evidence import read_evidence
from rulfront.reliability.findings import Found, LifeOptions, findings
from rulfront.report import life_words
from rulfront.report.templating import PAGE


class LifeReport(Mapping[str, Any]):
    """What `life` found. Its keys are those of `rulfront life --json`."""

    def __init__(self, found: Found) -> None:
        self._found = found

    def __getitem__(self, key: str) -> Any:
        return self._found[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._found)

    def __len__(self) -> int:
        return len(self._found)

    def __repr__(self) -> str:
        return "\n".join([f"{life_words.decision(self._found)}.", *life_words.headline(self._found)])

    def to_dict(self) -> Found:
        return self._found

    def save(self, path: PathLike) -> None:
        """Write the page. An existing file is replaced only if it is a page of rulfront's too."""
        from rulfront.report.life_page import life_page

        PAGE.guard(path)
        write_atomic(path, life_page(self._found))


def life(
    data: Data | None = None,
    output: PathLike | None = None,
    *,
    by: str | Sequence[str] | None = None,
    horizon: float | None = None,
    failure_cost: float | None = None,
    replacement_cost: float | None = None,
    budget: float | None = None,
    lead_time: float | None = None,
    service_level: float = 0.95,
    level: float = 0.9,
    shape: float | None = None,
    renewed: bool = False,
    as_of: Moment | None = None,
    **options: Any,
) -> LifeReport:
    """Fit lifetime laws to a life table, a log of repairs or a fleet, and write the page to `output` if one is named.

    The arguments are the options of `rulfront life`, and `options` those of `load`.
    """
    groups = (names(by) if isinstance(by, str) else by) or ()
    asked = LifeOptions(
        groups, horizon, failure_cost, replacement_cost, budget, lead_time or None, service_level, level, shape
    )
    if output is not None:
        refuse_overwrite(output, data)
        PAGE.guard(output)
    report = LifeReport(findings(read_evidence(data, options, as_of, groups, renewed=renewed), asked))
    if output is not None:
        report.save(output)
    return report
