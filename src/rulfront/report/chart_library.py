"""The script that draws charts in a browser."""

from contextlib import suppress
from functools import cache
from importlib.metadata import version

import platformdirs

from rulfront.errors import InputError
from rulfront.files import write_atomic
from rulfront.report.theme import VEGA_LITE


@cache
def chart_library() -> str:
    """Bundling it takes seconds and always gives the same, so it is kept in the user's cache where it can be."""
    path = platformdirs.user_cache_path("rulfront") / f"vega-{VEGA_LITE}-{version('vl-convert-python')}.js"
    with suppress(OSError, UnicodeError):
        return path.read_bytes().decode()
    import vl_convert

    script = vl_convert.javascript_bundle(vl_version=VEGA_LITE).replace("</script", r"<\/script")  # type: ignore[call-arg]
    with suppress(InputError):
        write_atomic(path, script)
    return script
