import re
from pathlib import Path

from pydantic import TypeAdapter

import rulfront
from rulfront.notices import Notice, Severity, catalogue, notice
from rulfront.notices.questions import QUESTIONS


def test_the_catalogue_has_every_code_that_is_raised():
    sources = " ".join(path.read_text(encoding="utf-8") for path in Path(rulfront.__file__).parent.rglob("*.py"))
    raised = set(re.findall(r'notice\(\s*"([a-z0-9-]+)"', sources))
    assert len(raised) > 40 and raised <= {
        *catalogue.REMARKS,
        *catalogue.WARNINGS,
        *catalogue.CAUTIONS,
        *catalogue.ERRORS,
        *QUESTIONS,
    }


def test_a_notice_survives_json_and_users_text_stays_text():
    found = notice("recovered", units=["{0}", "b"], rule="{rule!r}<1")
    adapter = TypeAdapter(Notice)
    assert adapter.validate_json(adapter.dump_json(found)) == found and found.severity == Severity.CAUTION
    assert str(found).startswith("{0} and b met {rule!r}<1 for one row")
