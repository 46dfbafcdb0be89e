"""The pages of people, with their roles and passwords, and of groups."""

from typing import Any

from allauth.mfa.models import Authenticator
from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.forms import UsernameField
from django.contrib.auth.password_validation import validate_password
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.db.models import Count, Exists, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from accounts import usernames
from accounts.console import viewer
from accounts.forms import (
    ChangeForm,
    Checkboxes,
    EditForm,
    FormAdmin,
    SecretField,
)
from accounts.models import Group, Person
from accounts.people import (
    add_person,
    change_person,
    ensure_group,
    lock_people,
    set_password,
    withdraw_work,
)
from accounts.roles import Role
from accounts.signing_in import identities, second_factor
from accounts.staleness import Unshown
from audit.actors import Actor
from audit.erasure import unfinished_erasures
from countersign.errors import Refused

PROFILE = ("full_name", "email", "roles", "groups")
WHAT_ROLES_DO = {
    Role.ADMIN: _("Administrator: manages people, agents and connections"),
    Role.AUTHOR: _("Author: writes and publishes skills"),
    Role.REVIEWER: _("Reviewer: approves or rejects high-risk calls"),
    Role.AUDITOR: _("Auditor: reads every call and the audit log"),
    Role.REQUESTER: _("Requester: asks agents and starts workflows"),
}


class PersonForm(ChangeForm[Person]):
    username = UsernameField(
        label=_("Username"),
        max_length=150,
        validators=[UnicodeUsernameValidator()],
        help_text=_("It cannot be changed later."),
    )
    full_name = forms.CharField(label=_("Full name"), max_length=150, required=False)
    email = forms.EmailField(label=_("Email address"), max_length=254, required=False)
    roles = Checkboxes(
        label=_("Roles"),
        choices=WHAT_ROLES_DO,
        help_text=_("No role includes another. To approve, an administrator needs Reviewer too."),
    )
    groups = Checkboxes(label=_("Groups"), required=False)
    is_active = forms.BooleanField(
        label=_("Active"),
        required=False,
        help_text=_(
            "Switching someone off ends their sessions, keys, open votes and waiting work for good."
        ),
    )
    password = SecretField(label=_("New password"), strip=False, validators=[validate_password])
    subject = forms.CharField(
        label=_("Subject at the identity provider"),
        max_length=identities.LONGEST_SUBJECT,
        required=False,
        help_text=_(
            "Whoever the provider calls this signs in as this person, and no password does. "
            "Each sign-in then replaces their roles and mapped groups."
        ),
    )
    resets_second_factor = forms.BooleanField(
        label=_("Reset their second factor"),
        required=False,
        help_text=_("For a lost phone. First make sure that it is really they who ask."),
    )

    logged_as = ("person.changed", "person.password_set", "person.linked", "person.unlinked")
    sections = {
        _("Who they are"): ["username", "full_name", "email"],
        _("What they may do"): ["roles", "groups"],
        _("Signing in"): ["is_active", "password", "subject", "resets_second_factor"],
    }

    def prepare(self) -> None:
        self.offer("groups", Group.objects.values_list("name", "name"))
        if person := self.row:
            self.initial = {"username": person.username, **_values_of(person)}
            self.fields["username"].disabled = True
            self.fields["roles"].required = bool(person.roles)  # the provider may have taken all
        else:
            del self.fields["is_active"]
        if not settings.OIDC:
            del self.fields["subject"]
        if not (person and second_factor.app_of(person)):
            del self.fields["resets_second_factor"]
        self.fields["password"].help_text = (
            _("A password is set. Leave this empty to keep it.")
            if person and person.has_usable_password()
            else _("No password is set. Someone who is linked to the identity provider needs none.")
            if settings.OIDC
            else _("No password is set. Without one, they cannot sign in to the console.")
        )

    def clean_username(self) -> str:
        username: str = self.cleaned_data["username"]
        try:
            if not self.row:
                usernames.check_is_free(username)
        except Refused as refusal:
            raise forms.ValidationError(refusal.message) from None
        return username

    def lock(self, row: Person) -> None:
        lock_people()

    def unshown(self) -> dict[str, Unshown]:
        return {"password": Unshown(gettext("Password"), self.row.password)} if self.row else {}

    def save(self, actor: Actor) -> Person:
        typed = self.cleaned_data
        profile = {name: typed[name] for name in PROFILE}
        if self.row:
            person = change_person(self.row, actor=actor, is_active=typed["is_active"], **profile)
        else:
            person = add_person(actor=actor, username=typed["username"], **profile)
        if typed["password"]:
            set_password(person, typed["password"], actor=actor)
        if "subject" in self.changed_data:
            identities.link(person, typed["subject"], actor=actor)
        if typed.get("resets_second_factor"):
            if actor == person.actor:  # or an open console would be enough to remove it
                raise Refused("forbidden", gettext("Remove your own under Sign-in and security."))
            second_factor.remove(person, actor=actor)
        return person


def _values_of(person: Person) -> dict[str, Any]:
    return {
        "full_name": person.full_name,
        "email": person.email,
        "roles": sorted(person.roles),
        "groups": sorted(person.group_names),
        "is_active": person.is_active,
        **({"subject": identities.subject_of(person)} if settings.OIDC else {}),
    }


class PersonAdmin(FormAdmin):
    editor = PersonForm
    template = "accounts/person.html"
    list_display = (
        "username",
        "full_name",
        "role_names",
        "group_names",
        "has_second_factor",
        "is_active",
    )
    list_filter = ("is_active",)
    search_fields = ("username", "full_name", "email")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Person]:
        apps = Authenticator.objects.filter(user=OuterRef("pk"), type=second_factor.APP)
        return Person.objects.prefetch_related("groups").annotate(has_app=Exists(apps))

    @admin.display(description=_("roles"))
    def role_names(self, person: Person) -> str:
        return ", ".join(str(Role(role).label) for role in person.roles)

    @admin.display(description=_("groups"))
    def group_names(self, person: Person) -> str:
        return ", ".join(sorted(person.group_names))

    @admin.display(description=_("second factor"), boolean=True, ordering="has_app")
    def has_second_factor(self, person: Any) -> bool:
        return bool(person.has_app)

    def form_context(self, request: HttpRequest, form: Any) -> dict[str, Any]:
        theirs = form.row and unfinished_erasures().filter(person_id=form.row.id)
        return {"is_being_erased": bool(theirs)}

    def after_saving(self, request: HttpRequest, form: Any, row: Person) -> HttpResponse:
        response = super().after_saving(request, form, row)
        try:
            if not row.has_access and withdraw_work(row, actor=viewer(request).actor):
                messages.info(request, gettext("Their waiting work was withdrawn."))
        except Refused:
            messages.info(request, gettext("Their waiting work is being withdrawn."))
        if row != viewer(request):
            return response
        update_session_auth_hash(request, row)  # a new password would sign them out
        return response if row.has_role(Role.ADMIN) else redirect("admin:index")


class GroupForm(EditForm[Group]):
    name = forms.CharField(
        label=_("Name"),
        max_length=150,
        help_text=_("Skills and agents refer to a group by name, so it cannot be changed later."),
    )

    def prepare(self) -> None:
        self.initial = {"name": self.row.name} if self.row else {}

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if Group.objects.filter(name=name).exists():
            raise forms.ValidationError(_("A group with this name exists already."))
        return name

    def save(self, actor: Actor) -> Group:
        return ensure_group(self.cleaned_data["name"], actor=actor)


class GroupAdmin(FormAdmin):
    editor = GroupForm
    template = "accounts/group.html"
    list_display = ("name", "size")
    search_fields = ("name",)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Group]:
        return Group.objects.annotate(size=Count("members")).order_by("name")

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return obj is None and super().has_change_permission(request)

    @admin.display(description=_("members"), ordering="size")
    def size(self, group: Any) -> int:
        return int(group.size)
