"""The web application inside the test's own process, with its work done on demand, and people who fill in its forms."""

import os
import re
import shutil
from urllib.parse import urlsplit

import django
import pandas as pd
from bs4 import BeautifulSoup
from serving import FIXTURE, TOKENS, Server

from rulfront.server import folder
from rulfront.server.runtime.backup import restore
from rulfront.server.runtime.database import bring_up_to_date, start_django

HOST = {"HTTP_HOST": "127.0.0.1"}
# Django can be set up once in a process, so every application in it has this one folder.
_place = {}


class Application:
    """It begins as the saved plant of format 1, or as a copy of the folder `like`. Only one can be open at a time."""

    def __init__(self, scratch, settings="", like=None):
        if not _place:
            _place.update(live=scratch / "live", migrated=scratch / "migrated")
            restore(FIXTURE, _place["live"])
            (_place["live"] / folder.PAUSED).unlink()
            before = dict(os.environ)
            start_django(folder.Folder.open(_place["live"]))
            bring_up_to_date(folder.current())
            os.environ.clear()
            os.environ.update(before)
            self.folder = _place["live"]
            self.copy_to(_place["migrated"])
        self.folder = _place["live"]
        django.db.connections.close_all()
        shutil.rmtree(self.folder)
        shutil.copytree(like or _place["migrated"], self.folder)
        self.restart(settings)
        self.api = Api(TOKENS["planner"])

    def copy_to(self, place):
        django.db.connections.close_all()
        shutil.copytree(self.folder, place)
        return place

    def restart(self, settings=None):
        """As far as memory goes."""
        from django.utils import timezone

        from rulfront.server.data import batch_files, snapshot
        from rulfront.server.lists import fleet_state, latest, list_history, tracking
        from rulfront.server.training import model_files

        if settings is not None:
            Server(self.folder, settings=settings)
        vars(folder.current()).pop("config", None)
        timezone.activate(folder.current().config.time_zone)
        for held in (fleet_state.HELD, snapshot.HELD, latest.HELD, list_history.HELD, tracking.PARSED):
            held.clear()
        batch_files.digest_while.cache_clear()
        model_files.forget()

    @property
    def db(self):
        from rulfront.server import models

        return models

    def work(self):
        from rulfront.server.runtime import work

        for fleet in self.db.Fleet.objects.all():
            work.perform_all(fleet)
        faults = self.db.Work.objects.filter(text__contains="fault of its own")
        assert not faults, faults[0].text

    def tick(self):
        """What the server does by its clock."""
        from rulfront.server.runtime import schedule

        schedule.start_what_is_due()
        self.work()

    def person(self, name="planner"):
        return Person(self.db.User.objects.get(username=name))

    def health(self):
        answer = client().get("/healthz")
        return answer.status_code, answer.text

    def new_fleet(self, name="New"):
        page = self.person("administrator").open("/fleets").press("Add the fleet", name=name)
        return int(re.search(r"\d+", page.path)[0])

    def trained(self, fleet, **options):
        """With few methods and no replay, for the time that it takes. It is then put in use."""
        from rulfront.server.training import deployment

        own = self.db.Fleet.objects.get(pk=fleet)
        model = deployment.ask_to_train(
            own, "a test", **{"methods": ["age", "trees"], "replay_from": "1971-01-01"} | options
        )
        self.work()
        model.refresh_from_db()
        assert model.verdict, self.db.Work.objects.filter(model=model).get().text
        deployment.put_in_use(model, "a test", despite_the_evidence=True)
        self.work()
        return model.id


def client(**options):
    from django.test import Client

    return Client(**HOST, **options)


class Person:
    def __init__(self, user):
        self.client = client(enforce_csrf_checks=True)
        self.client.force_login(user, "django.contrib.auth.backends.ModelBackend")

    def open(self, path):
        return Page(self, self.client.get(path, follow=True))

    def upload(self, holds, files, fleet=1, **fields):
        """`files` has their text by their names."""
        from django.core.files.uploadedfile import SimpleUploadedFile

        chosen = [SimpleUploadedFile(name, as_bytes(content)) for name, content in files.items()]
        return self.open(f"/fleets/{fleet}/set-up").press("Upload", files=chosen, holds=holds, **fields)


def as_bytes(content):
    content = content.to_csv(index=False) if isinstance(content, pd.DataFrame) else content
    return content.encode() if isinstance(content, str) else content


class Page:
    """As a browser has it. It can be kept, and its forms sent when it has gone stale."""

    def __init__(self, person, answer):
        self.person, self.answer, self.status = person, answer, answer.status_code
        self.path = answer.wsgi_request.get_full_path()
        self.soup = BeautifulSoup(re.sub(r"(?s)<(style|script).*?</\1>", "", answer.text), "html.parser")
        self.text = words(self.soup)
        self.messages = " ".join(map(words, self.soup.select("main > .flash > [role]")))

    def __contains__(self, text):
        return text in self.text

    def __repr__(self):
        return f"{self.path}: {self.text}"

    def reload(self):
        return self.person.open(self.path)

    def value(self, name):
        return next(values[name] for values in map(_values, self.soup("form")) if name in values)

    def press(self, label, /, **typed):
        """A button, by its words or its label. A list stands for the boxes that are ticked."""
        buttons = [one for one in self.soup("button") if label in (words(one), one.get("aria-label"))]
        assert len(buttons) == 1, (label, len(buttons), self)
        (button,) = buttons
        form = self.soup.find(id=button["form"]) if button.has_attr("form") else button.find_parent("form")
        assert set(typed) <= {field.get("name") for field in form(["input", "select"])}, (typed, self)
        pressed = {button["name"]: button.get("value", "")} if button.has_attr("name") else {}
        action = button.get("formaction") or form.get("action") or urlsplit(self.path).path
        return Page(self.person, self.person.client.post(action, _values(form) | typed | pressed, follow=True))


def words(element):
    return re.sub(r" ([.,:])", r"\1", " ".join(element.get_text(" ").split()))


def _values(form):
    values = {}
    for field in form(["input", "select"], attrs={"name": True}):
        if field.name == "select":
            values[field["name"]] = (field.find("option", selected=True) or field.option)["value"]
        elif field.get("type") == "checkbox":
            values.setdefault(field["name"], []).extend([field.get("value", "on")] * field.has_attr("checked"))
        elif field.get("type") != "file":
            values[field["name"]] = field.get("value", "")
    return values


class Api:
    def __init__(self, token, fleet=1):
        self.client = client(headers={"Authorization": f"Bearer {token}"})
        self.root = f"/api/v1/fleets/{fleet}"

    def __call__(self, method, path="", **json):
        body = {"data": json, "content_type": "application/json"} if json else {}
        return getattr(self.client, method)(f"{self.root}/{path}".rstrip("/"), **body)

    def get(self, path=""):
        answer = self("get", path)
        assert answer.status_code == 200, answer.text
        return answer.json()

    def items(self, path):
        return self.get(f"{path}{'&' if '?' in path else '?'}limit=1000")["items"]

    def row(self, unit, component=""):
        return next(
            (row for row in self.items("work-list") if (row["unit"], row["component"]) == (unit, component)), None
        )

    def send(self, holds, content, name="sent.csv"):
        from django.core.files.uploadedfile import SimpleUploadedFile

        return self.client.post(
            f"{self.root}/batches", {"holds": holds, "file": SimpleUploadedFile(name, as_bytes(content))}
        )

    def record(self, unit, kind, time, **others):
        return self("post", "events", events=[{"unit": unit, "kind": kind, "time": time, **others}])

    def move(self, job, state, **others):
        return self("patch", f"jobs/{job}", state=state, version=self.get(f"jobs/{job}")["version"], **others)


def next_day(api, days=1, **vibration):
    """Readings of the saved plant for some days after its list. Pumps to replace stay worn, unless they are named."""
    listed = api.get("work-list?limit=1000")
    day = f"{pd.Timestamp(listed['as_of']) + pd.Timedelta(days=days):%F}"
    usual = {row["unit"]: 12.5 if row["advice"] == "replace" else 1.125 for row in listed["items"]}
    usual |= {name.replace("_", "-"): value for name, value in vibration.items()}
    rows = [(unit, day, value, 50.25, 6.0) for unit, value in usual.items() if value is not None]
    return pd.DataFrame(rows, columns=["pump", "date", "vibration", "temperature", "pressure"])
