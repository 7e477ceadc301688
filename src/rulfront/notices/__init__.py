"""Notices are data, so that they can be saved with a study or a model and worded wherever they are shown."""

from rulfront.notices.asking import OpenQuestions, ask, asking_first, is_confirmed
from rulfront.notices.notice import Notice, Severity, cautions, notice, remarks, summed, superseded, warnings_among

__all__ = [
    "Notice",
    "OpenQuestions",
    "Severity",
    "ask",
    "asking_first",
    "cautions",
    "is_confirmed",
    "notice",
    "remarks",
    "summed",
    "superseded",
    "warnings_among",
]
