"""A fleet's forms, but for the description of its tables."""

import calendar
from typing import Any

from django import forms

from rulfront.errors import InputError
from rulfront.ingest.rules import parse_rule, signals_in
from rulfront.phrases import listing, span
from rulfront.server.clock import Clock
from rulfront.server.folder import current
from rulfront.server.models import Fleet, Holds, Kind, State
from rulfront.server.web.wording import LABELS, reworded
from rulfront.tables.header import key

LONGEST_NOTE = 2000
_LARGEST_COST = 1e15
_NO_SIGNALS = ("unit", "time", "tag", "value", "failure flag", "remaining life", "cost")


class FleetForm(forms.ModelForm):
    class Meta:
        model = Fleet
        fields = ("name",)

    def clean_name(self) -> str:
        if not self.cleaned_data["name"].isprintable() or self.cleaned_data["name"] == "mean":
            raise forms.ValidationError("Choose another.")
        if Fleet.objects.filter(name__iexact=self.cleaned_data["name"]).exclude(pk=self.instance.pk).exists():
            raise forms.ValidationError("Another fleet has this name.")
        return str(self.cleaned_data["name"])


class UploadForm(forms.Form):
    holds = forms.ChoiceField(choices=Holds, label="They hold")
    ids = forms.CharField(
        required=False,
        max_length=200,
        label="Their column of ids",
        help_text="Only if it is named otherwise than in the readings.",
    )


class CostsForm(forms.ModelForm):
    """Spans are in the time unit that the audit found."""

    failure_cost = forms.FloatField(label=LABELS["failure_cost"], max_value=_LARGEST_COST)
    replacement_cost = forms.FloatField(label=LABELS["replacement_cost"])
    lead_time = forms.FloatField(min_value=0, help_text="From ordering a replacement to making it.")
    every = forms.FloatField(min_value=0, help_text="How often the list is acted on. 0 is at every reading.")

    class Meta:
        model = Fleet
        fields = ("failure_cost", "replacement_cost", "currency", "lead_time", "every", "rule", "live")

    def __init__(self, *arguments: Any, instance: Fleet, found: dict[str, Any]) -> None:
        super().__init__(*arguments, instance=instance)
        self.clock, self.cap = Clock(**found["clock"]), found["cap"]
        self.signals = [role["column"] for role in found["roles"] if role["role"] not in _NO_SIGNALS]
        for name in ("lead_time", "every"):
            self.fields[name].label = f"{LABELS[name]}, in {self.clock.time_unit}"
        self.fields["failure_cost"].help_text = "All of it: the repair, the damage and the time lost."
        self.fields["rule"].label = LABELS["rule"]
        self.fields["rule"].help_text = "If you have one, as vibration>7 or temp>90. A model must beat it."
        self.fields["live"].label = "Readings come in all the time: make each list as of now"
        self.fields["live"].help_text = "Otherwise a list is as of the last reading, until the feed has stopped."
        if not self.clock.dated:
            del self.fields["live"]
        elif not instance.time_unit:
            week = 7 * self.clock.pace
            self.initial |= {"every": week * (week < self.cap / 2), "live": self.clock.now() - found["last"] < 1}
        self.initial |= {name: f"{value:.15g}" for name, value in self.initial.items() if isinstance(value, float)}

    def clean_rule(self) -> str:
        try:
            used = signals_in(parse_rule(self.cleaned_data["rule"])) if self.cleaned_data["rule"] else []
        except InputError as error:
            raise forms.ValidationError(reworded(error)) from None
        if unknown := [name for name in used if key(name) not in map(key, self.signals)]:
            raise forms.ValidationError(
                f"There is no signal '{unknown[0]}'. The signals are {listing(self.signals, 30)}."
            )
        return str(self.cleaned_data["rule"])

    def clean(self) -> dict[str, Any]:
        given = dict(super().clean())
        if {"failure_cost", "replacement_cost"} <= given.keys() and not 0 < given["replacement_cost"] < given[
            "failure_cost"
        ]:
            self.add_error("replacement_cost", "It must be more than 0, and less than the cost of a failure.")
        if given.get("lead_time", 0) + given.get("every", 0) >= self.cap:
            reach = span(self.cap, self.clock.time_unit)
            self.add_error("lead_time", f"With the time between lists, it must be under {reach}, the forecasts' reach.")
        return given


class TrainForm(forms.Form):
    thorough = forms.BooleanField(
        required=False,
        label="Try the neural networks too",
        help_text="That takes several times as long. They help most where many units were watched until they failed.",
    )
    replay_from = forms.CharField(
        required=False, max_length=40, label=LABELS["from"], help_text="By default, halfway through the readings."
    )


class CapacityForm(forms.Form):
    capacity = forms.IntegerField(required=False, min_value=1, max_value=100_000, label="Jobs that fit")


class MoveForm(forms.Form):
    state = forms.ChoiceField(choices=[*State.choices, ("note", "note")])
    version = forms.IntegerField()
    planned = forms.CharField(required=False, max_length=40, label="Plan it for")
    done = forms.CharField(required=False, max_length=40, label="It was done at")
    note = forms.CharField(required=False, max_length=LONGEST_NOTE)


class EventForm(forms.Form):
    unit = forms.CharField(strip=False)
    component = forms.CharField(required=False, strip=False)
    kind = forms.ChoiceField(choices=Kind)
    time = forms.CharField(max_length=40, label="When")
    note = forms.CharField(required=False, max_length=LONGEST_NOTE)


class ScheduleForm(forms.ModelForm):
    weekday = forms.TypedChoiceField(choices=list(enumerate(calendar.day_name)), coerce=int, label="If weekly, on")
    hour = forms.TypedChoiceField(choices=[(hour, f"{hour:02}:00") for hour in range(24)], coerce=int, label="At")
    channels = forms.MultipleChoiceField(required=False, widget=forms.CheckboxSelectMultiple, label="Send new jobs to")

    class Meta:
        model = Fleet
        fields = ("schedule", "weekday", "hour")

    def __init__(self, *arguments: Any, instance: Fleet) -> None:
        super().__init__(*arguments, instance=instance, prefix=f"fleet{instance.id}")
        self.fields["schedule"].label = "Collect data and make the list"
        self.fields["channels"].choices = [(name, name) for name in current().config.notifications]
        subscribed = instance.subscription_set.values_list("channel", flat=True)
        self.initial["channels"] = [name for name in subscribed if name in current().config.notifications]
