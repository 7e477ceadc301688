"""Stop for every open question at once."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

from rulfront.errors import InputError
from rulfront.notices.notice import Notice, Severity, summed
from rulfront.notices.questions import CONFIRMABLE


class OpenQuestions(InputError):
    """A question's `values` may have `answers`: keys of a config file, with values to choose or complete."""

    @property
    def questions(self) -> tuple[Notice, ...]:
        return self.args

    def __str__(self) -> str:
        if len(self.questions) == 1:
            return str(self.questions[0])
        numbered = (f"{number}. {question}" for number, question in enumerate(self.questions, 1))
        return "\n".join([f"The tables leave {len(self.questions)} questions open.", *numbered])


@contextmanager
def asking_first(notices: Iterable[Notice], confirmed: Collection[str]) -> Iterator[None]:
    """An error that follows an open question may be only the result of a wrong guess at its answer."""
    try:
        yield
    except InputError as error:
        ask([*notices, *(error.questions if isinstance(error, OpenQuestions) else ())], confirmed)
        raise


def is_confirmed(found: Notice, confirmed: Collection[str]) -> bool:
    return found.code in CONFIRMABLE and found.code in confirmed


def ask(notices: Iterable[Notice], confirmed: Collection[str] = ()) -> None:
    questions = [found for found in notices if found.severity == Severity.QUESTION]
    if questions := [found for found in questions if not is_confirmed(found, confirmed)]:
        raise OpenQuestions(*summed([questions]))
