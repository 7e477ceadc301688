"""The forms for signing in, for people and for their tokens."""

from typing import Any

from django import forms
from django.contrib.auth import password_validation
from django.contrib.auth.forms import AuthenticationForm, BaseUserCreationForm, PasswordChangeForm

from rulfront.server.models import Fleet, Role, Token, User

_ALL, _PASSWORD_HELP = "all", "At least 10 characters, and no common password."


class SignInForm(AuthenticationForm):
    error_messages = AuthenticationForm.error_messages | {"invalid_login": "The name or the password is wrong."}


class PasswordForm(PasswordChangeForm):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.fields["new_password1"].help_text = _PASSWORD_HELP
        self.fields["new_password2"].help_text = ""
        self.fields["new_password2"].label = "The new password again"


class NewAdministratorForm(BaseUserCreationForm):
    class Meta:
        model = User
        fields: tuple[str, ...] = ("username",)

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.fields["password1"].help_text = _PASSWORD_HELP
        self.fields["password2"].help_text = ""
        self.fields["password2"].label = "The password again"

    def clean_username(self) -> str:
        if User.objects.filter(username__iexact=self.cleaned_data["username"]).exists():
            raise forms.ValidationError("Someone has this name.")
        return str(self.cleaned_data["username"])


class NewUserForm(NewAdministratorForm):
    class Meta(NewAdministratorForm.Meta):
        fields = ("username", "role")

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        del self.fields["username"].widget.attrs["autofocus"]
        self.fields["only"] = _fleets_field("Only these fleets", [], [])
        self.fields["only"].help_text = "With none ticked, all."

    def save(self) -> User:
        user = super().save()
        limit_to(user, self.cleaned_data["only"] or [_ALL])
        return user  # type: ignore[no-any-return]


class PersonForm(forms.Form):
    """A row of the table of people."""

    def __init__(self, *arguments: Any, user: User) -> None:
        super().__init__(*arguments, prefix=f"user{user.id}")
        self.user = user
        fleets = [str(fleet.id) for fleet in user.fleets.all()] if user.limited else [_ALL]
        self.fields = {
            "role": forms.TypedChoiceField(label=f"Role of {user}", choices=Role, coerce=int, initial=user.role),
            "is_active": forms.BooleanField(label=f"{user} can sign in", required=False, initial=user.is_active),
            "fleets": _fleets_field(f"Fleets of {user}", [(_ALL, "All")], fleets),
            "password": forms.CharField(
                label=f"New password of {user}",
                required=False,
                strip=False,
                validators=[password_validation.validate_password],
                widget=forms.PasswordInput({"autocomplete": "new-password", "placeholder": "Unchanged"}),
            ),
        }
        for name in ("role", "is_active", "password"):
            self.fields[name].widget.attrs["aria-label"] = self.fields[name].label


def limit_to(user: User, ticked: list[str]) -> None:
    """Where both "All" and some fleets are ticked, the new tick counts."""
    numbers = [] if user.limited and _ALL in ticked else [int(value) for value in ticked if value != _ALL]
    user.limited = bool(numbers) or _ALL not in ticked
    user.save()
    user.fleets.set(numbers)


def _fleets_field(label: str, first: list[tuple[str, str]], initial: list[str]) -> forms.Field:
    choices = [*first, *((str(fleet.id), fleet.name) for fleet in Fleet.objects.all())]
    return forms.MultipleChoiceField(
        label=label, choices=choices, initial=initial, required=False, widget=forms.CheckboxSelectMultiple
    )


class TokenForm(forms.ModelForm):
    class Meta:
        model = Token
        fields = ("name", "role", "owner")

    def __init__(self, *arguments: Any, user: User) -> None:
        super().__init__(*arguments, prefix="token", initial={"owner": user})
        self.user = user
        self.fields["owner"] = forms.ModelChoiceField(
            User.objects.filter(is_active=True).order_by("username"),
            required=False,
            empty_label=None,
            label="Belongs to",
            help_text="It can do no more than they can, and ends when they go.",
        )

    def clean(self) -> dict[str, Any]:
        given = dict(super().clean())
        owner = given["owner"] = given.get("owner") or self.user
        if given.get("role", 0) > owner.role:
            self.add_error("role", f"{owner} is a viewer, so their token can only read.")
        return given
