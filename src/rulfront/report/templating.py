"""What every page shares. Templates escape all text."""

import jinja2

from rulfront.files import FileKind

PAGE = FileKind("a page that rulfront wrote", rb"(?s)\A\s*<!doctype html>.* \xc2\xb7 rulfront</title>")
TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("rulfront.report"), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
)
TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
