"""The application's own words for the library's errors and notices."""

import pickle
from string import Formatter

import pandas as pd
import pytest

from rulfront import InputError, check
from rulfront.notices import catalogue
from rulfront.notices.questions import QUESTIONS
from rulfront.server.web.wording import WORDS, reworded

TABLE = pd.DataFrame({"unit": list("aabb"), "time": [1, 2, 1, 2], "wear": [1.0, 2, 3, 5], "failed": [0, 1, 0, 1]})


@pytest.mark.parametrize(
    ("table", "flag", "remedy"),
    [
        (TABLE.rename(columns={"unit": "what"}), "--unit", "Give the role “unit” to one of what"),
        (TABLE.rename(columns={"time": "x"}), "--time", "Give the role “time” to one of wear"),
        (TABLE.drop(columns="failed"), "--event", "Upload a log of failures"),
        (TABLE.assign(time=["01/02/2024", "02/03/2024"] * 2), "--day-first", "Set “Order of dates” in the set-up"),
        (TABLE.assign(wear=["1,234", "2,345"] * 2), "--decimal", "Set “Decimal mark” in the set-up"),
    ],
)
def test_a_question_has_a_remedy_for_each_front_end(table, flag, remedy):
    with pytest.raises(InputError, match=f"Pass {flag}") as raised:
        check(table)
    from_a_worker = pickle.loads(pickle.dumps(raised.value))
    assert remedy in reworded(from_a_worker) and "--" not in reworded(from_a_worker)


@pytest.mark.parametrize("code", WORDS)
def test_its_words_ask_only_for_values_that_the_code_has(code):
    def values(text):
        return {name for _, name, _, _ in Formatter().parse(text) if name}

    commands = catalogue.REMARKS | catalogue.WARNINGS | catalogue.CAUTIONS | catalogue.ERRORS | QUESTIONS
    assert values(WORDS[code]) <= values(commands[code])


def test_stored_text_names_fields_in_place_of_flags():
    assert reworded("Pass --day-first or --month-first.") == "Set “Order of dates”."
    assert reworded("If so, pass --missing=-9.") == "If so, set “Cells that mean no reading” to -9."
    assert reworded("Pass --age or --alarms.") == "Use the role “age” or a table of alarms."
    assert reworded("Unit a--unit is new.") == "Unit a--unit is new."
