"""People, their tokens, and what their forms came to."""

from typing import Any

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.utils import timezone
from django.utils.crypto import salted_hmac

from rulfront.server.models.fleets import Fleet


class Role(models.IntegerChoices):
    """Each may do all that the ones before it may."""

    VIEWER = 1
    PLANNER = 2
    ADMINISTRATOR = 3


class User(AbstractBaseUser):
    """One who is `limited` sees only the `fleets` named, unless an administrator."""

    username = models.CharField("name", max_length=100, unique=True)
    role = models.IntegerField(choices=Role, default=Role.VIEWER)
    is_active = models.BooleanField(default=True)
    limited = models.BooleanField(default=False)
    fleets = models.ManyToManyField(Fleet, blank=True)
    times_switched_off = models.IntegerField(default=0)

    USERNAME_FIELD = "username"
    objects = BaseUserManager()

    def get_session_auth_hash(self) -> str:
        """A session ends with a new password, and stays ended if its person is switched off and on again."""
        return str(salted_hmac("session", f"{self.password} {self.times_switched_off}", algorithm="sha256").hexdigest())

    def visible_fleets(self) -> Any:
        return self.fleets.all() if self.limited and self.role < Role.ADMINISTRATOR else Fleet.objects.all()


class Invitation(models.Model):
    """The hash of a link that creates one administrator."""

    digest = models.CharField(max_length=64, unique=True)


class Token(models.Model):
    """It can do no more than its `owner`, and ends with them."""

    name = models.CharField(max_length=100)
    role = models.IntegerField(choices=Role.choices[:2], default=Role.VIEWER)
    digest = models.CharField(max_length=64, unique=True)
    owner = models.ForeignKey(User, models.SET_NULL, null=True)
    made_by = models.TextField()
    made_at = models.DateTimeField(default=timezone.now)
    revoked_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"{self.name} (API)"

    def visible_fleets(self) -> Any:
        return self.owner.visible_fleets()


class Message(models.Model):
    """For one browser, by the hash of its session. A refusal keeps what was `typed` into the `form` of that address."""

    reader = models.CharField(max_length=64, db_index=True)
    text = models.TextField()
    is_refusal = models.BooleanField()
    form = models.TextField(blank=True)
    typed = models.JSONField(default=dict)
    # The page that it was first shown on.
    shown_on = models.TextField(blank=True)
    made_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ("id",)


class Receipt(models.Model):
    """A form that was carried out, by the hash of its page and its fields, and where it led."""

    digest = models.CharField(max_length=64, unique=True)
    led_to = models.TextField()
    made_at = models.DateTimeField(default=timezone.now)
