"""The form in which people correct how the tables are read, and the library's options that it comes to."""

from typing import Any

from django import forms

from rulfront.errors import InputError
from rulfront.ingest.config import chosen_options, is_set
from rulfront.ingest.options import DECLARED, LISTS, MAPS, TYPES
from rulfront.ingest.words import given_words
from rulfront.phrases import names
from rulfront.server.models import Fleet
from rulfront.server.web.wording import AS_IT_STANDS, reworded

_ROLES = {"sensor": "sensor"} | {name: option.role for name, option in DECLARED.items() if option.role}
_OF_ONE_COLUMN = [name for name, option in DECLARED.items() if option.role and name not in LISTS]
_LABELLED = [name for name, option in DECLARED.items() if option.label]
_WITH_COMMAS = [name for name in _LABELLED if name in (*LISTS, *MAPS) and name != "confirm"]


def _field(name: str) -> forms.Field:
    option = DECLARED[name]
    shown = {"required": False, "label": option.label, "help_text": option.hint}
    if option.choices:
        return forms.ChoiceField(choices=[("", "As the tables show"), *option.choices.items()], **shown)
    if TYPES[name] is bool:
        return forms.BooleanField(**shown)
    if TYPES[name] == float | None:
        return forms.FloatField(min_value=1e-9 if name == "cap" else 0, **shown)
    return forms.CharField(max_length=2000, **shown)


class DescribeForm(forms.Form):
    """`columns` has, for each column or tag: its name, first cells, what it was taken for and why, and its field."""

    def __init__(self, *arguments: Any, fleet: Fleet, found: dict[str, Any]) -> None:
        super().__init__(*arguments, initial=_initial(fleet.options))
        self.fields.update({name: _field(name) for name in _LABELLED})
        self.fleet = fleet
        self.questions = [one for one in found.get("asked", []) if one["code"] != "which-failed"]
        self.renames = {one["code"]: one["renames"] for one in self.questions if one["renames"]}
        self.fields["confirm"] = forms.MultipleChoiceField(
            label="Right as they stand", choices=list(AS_IT_STANDS.items()), required=False
        )
        self.fields["renamed"] = forms.MultipleChoiceField(
            choices=[(code, code) for code in AS_IT_STANDS], required=False
        )
        self.other_fields = [self[name] for name in self.fields if name not in ("by_component", "confirm", "renamed")]
        self.taken = {role["column"]: role for role in found.get("roles", [])}
        cells, self.columns = dict(found.get("preview", [])), []
        for name in dict.fromkeys([*cells, *self.taken, *fleet.roles]):
            role = self.taken.get(name, {"role": "", "why": ""})
            # These are made from other tables, and are no column.
            if role["why"] == "a count of alarms" or role["role"] == "cost":
                self.columns.append({**role, "column": name, "cells": [], "field": None})
                continue
            key = f"role:{name}"
            choices = [("", "Automatic"), *((flag, word.capitalize()) for flag, word in _ROLES.items())]
            widget = forms.Select({"aria-label": f"Take {name} for", "id": f"role-{len(self.columns)}"})
            self.fields[key] = forms.ChoiceField(
                label=f"Take {name} for", required=False, choices=choices, widget=widget, initial=fleet.roles.get(name)
            )
            self.columns.append({**role, "column": name, "cells": cells.get(name, []), "field": self[key]})

    def clean(self) -> dict[str, Any]:
        given = dict(super().clean())
        if self.errors:
            return given
        renames = [f"{old}={new}" for code in given.pop("renamed") for old, new in self.renames.get(code, {}).items()]
        given["rename"] = ", ".join(filter(None, [given["rename"], _with_commas(renames)]))
        self.roles = {
            key.removeprefix("role:"): role for key, role in given.items() if key.startswith("role:") and role
        }
        self.options = {key: value for key, value in self.fleet.options.items() if key == "time_unit"}
        self.options |= {
            key: value
            for key, value in given.items()
            if not key.startswith("role:") and is_set(key, value if value != "" else None)
        }
        if given["day_first"]:
            self.options["day_first"] = given["day_first"] == "day"
        try:
            self.options |= {key: names(given[key]) for key in _WITH_COMMAS if given[key]}
            self.options |= self._column_options()
            given_words(chosen_options("", self.options)[1].event_words)
        except InputError as error:
            raise forms.ValidationError(reworded(error)) from None
        return given

    def _column_options(self) -> dict[str, Any]:
        by_role = {flag: [name for name, role in self.roles.items() if role == flag] for flag in _ROLES}
        options: dict[str, Any] = {flag: by_role[flag] for flag in ("ignore", "trust") if by_role[flag]}
        for flag in _OF_ONE_COLUMN:
            if len(by_role[flag]) > 1:
                raise InputError(f"Only one column can have the role “{_ROLES[flag]}”.")
            if by_role[flag]:
                options[flag] = by_role[flag][0]
        if by_role["settings"] or by_role["sensor"]:
            # Naming any setting ends the guessing, so those that were found are named too.
            was_given = [name for name, role in self.fleet.roles.items() if role == "settings"]
            found = [name for name, role in self.taken.items() if role["role"] == "setting" and name not in was_given]
            options["settings"] = [*by_role["settings"], *(name for name in found if name not in self.roles)]
        return options


def _with_commas(items: list[str]) -> str:
    return ", ".join(f'"{item}"' if "," in item else item for item in items)


def _initial(options: dict[str, Any]) -> dict[str, Any]:
    lists = {key: _with_commas(options.get(key, [])) for key in _WITH_COMMAS}
    return options | lists | {"day_first": {True: "day", False: "month", None: ""}[options.get("day_first")]}
