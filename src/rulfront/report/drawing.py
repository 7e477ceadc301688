"""Charts as SVG."""

import json
import subprocess
import sys
from collections.abc import Sequence
from typing import Any

from rulfront.phrases import printable
from rulfront.report.theme import VEGA_LITE


def drawn_apart(charts: Sequence[Any]) -> list[str] | None:
    """As SVG, or None if they cannot be drawn. The library aborts under a limit on memory, so it runs apart."""
    program = (
        "import json, sys, vl_convert; specs, options = json.load(sys.stdin); "
        "json.dump([vl_convert.vegalite_to_svg(spec, **options) for spec in specs], sys.stdout)"
    )
    given = json.dumps([list(map(spec_of, charts)), {"vl_version": VEGA_LITE, "allowed_base_urls": []}])
    drawn = subprocess.run(
        [sys.executable, "-P", "-c", program], input=given, capture_output=True, text=True, check=False
    )
    return None if drawn.returncode else json.loads(drawn.stdout)


def spec_of(chart: Any) -> Any:
    return _drawable(chart if isinstance(chart, dict) else chart.to_dict(validate=False))


def _drawable(part: Any) -> Any:
    """XML cannot hold control characters, and the renderer aborts on one."""
    if isinstance(part, dict):
        return {key: _drawable(value) for key, value in part.items()}
    if isinstance(part, list):
        return list(map(_drawable, part))
    return "\n".join(map(printable, part.split("\n"))) if isinstance(part, str) else part
