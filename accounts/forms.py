"""Admin pages whose forms save through a named function, which may refuse.

Django's own change view writes the row itself, and cannot show an error once saving has begun.
"""

from collections.abc import Iterator
from html import escape
from typing import Any, ClassVar, Generic, Self, TypeVar

from django import forms
from django.contrib import messages
from django.db import models, transaction
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path, reverse
from django.utils.html import conditional_escape, format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _
from django_stubs_ext import StrOrPromise

from accounts.console import RoleAdmin, View, posted, render_page, require, viewer
from accounts.staleness import GuardedForm
from audit.actors import Actor
from countersign.errors import Refused
from countersign.messages import retold

BOX = '<div><label for="{}"><input type="checkbox" name="{}" value="{}"{}> {}</label></div>'

Row = TypeVar("Row", bound=models.Model)
Sections = dict[StrOrPromise, list[str]]


class Ticks(forms.CheckboxSelectMultiple):
    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        widget = self.get_context(name, value, attrs)["widget"]
        groups = ((_group(heading, boxes),) for heading, boxes, _index in widget["optgroups"])
        whole = widget["attrs"]["id"], widget["attrs"]["class"], format_html_join("", "{}", groups)
        return format_html('<div id="{}" class="{}">{}</div>', *whole)


def _group(heading: str | None, boxes: list[dict[str, Any]]) -> SafeString:
    shown = SafeString("\n".join(map(_box, boxes)))
    return format_html("<div><label>{}</label>{}</div>", heading, shown) if heading else shown


def _box(box: dict[str, Any]) -> str:
    """There may be thousands, for which `format_html` takes several times as long."""
    attrs = "".join(
        f" {name}" if it is True else f' {name}="{escape(str(it))}"'
        for name, it in box["attrs"].items()
        if it is not None and it is not False
    )
    id, name, value = (escape(str(it)) for it in (box["attrs"]["id"], box["name"], box["value"]))
    return BOX.format(id, name, value, attrs, conditional_escape(box["label"]))


class SecretField(forms.CharField):
    """A password field whose value is never rendered."""

    def __init__(self, **options: Any) -> None:
        widget = forms.PasswordInput({"autocomplete": "new-password"})
        super().__init__(required=False, widget=widget, **options)


class Checkboxes(forms.MultipleChoiceField):
    widget = Ticks({"class": "cs-choices"})


class EditForm(forms.Form, Generic[Row]):
    """Adds a row, or changes `row`."""

    sections: ClassVar[Sections] = {}  # headings, each with its fields

    def __init__(self, data: QueryDict | None, row: Row | None) -> None:
        super().__init__(data)
        self.row = row
        self.prepare()

    def prepare(self) -> None:
        """Fill in choices and present values."""

    def before_saving(self) -> None:
        """Lock and check, in the transaction that saves."""

    def save(self, actor: Actor) -> Row:
        raise NotImplementedError

    def show(self, refusal: Refused) -> None:
        self.add_error(None, forms.ValidationError(retold(refusal.message), refusal.code))

    def submit(self, actor: Actor) -> Row | None:
        """Save in one transaction. Returns the row, or None after adding the errors to the form."""
        if self.is_valid():
            try:
                with transaction.atomic():
                    self.before_saving()
                    return self.save(actor)
            except Refused as refusal:
                self.show(refusal)
        secrets = [name for name, it in self.fields.items() if isinstance(it, SecretField)]
        ask_again_for(self, secrets)
        return None

    def offer(self, name: str, choices: Any) -> None:
        field = self.fields[name]
        assert isinstance(field, forms.ChoiceField)
        field.choices = choices

    def by_section(self) -> Iterator[tuple[StrOrPromise, list[forms.BoundField]]]:
        for heading, names in (self.sections or {"": list(self.fields)}).items():
            yield heading, [self[name] for name in names if name in self.fields]


class ChangeForm(GuardedForm, EditForm[Row]):
    """An EditForm that replaces stored values, and so must not be stale."""

    def stored_id(self) -> str | None:
        return self.row.pk if self.row else None

    def lock(self, row: Row) -> None:
        """Take the lock that every change to this row takes."""
        raise NotImplementedError

    def as_stored(self) -> Self | None:
        if not self.row:
            return None
        self.lock(self.row)
        return type(self)(None, type(self.row)._default_manager.get(pk=self.row.pk))

    def before_saving(self) -> None:
        if fresh := self.refuse_if_stale():
            self.row = fresh.row


def ask_again_for(form: forms.BaseForm, secrets: list[str]) -> None:
    """Ask for typed secrets again. They come back empty, and saving would keep the old ones."""
    for name in [it for it in secrets if form.cleaned_data.get(it)]:
        form.add_error(name, _("This was not saved and is never shown. Type it again."))


class FormAdmin(RoleAdmin):
    """Django's list, with `editor` as the form. There is no page that deletes."""

    editor: type[EditForm[Any]]
    template = "accounts/form.html"
    list_filter: tuple[Any, ...] = ()  # columns, or filters with a `parameter_name`

    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("", self.changelist_view, "changelist"),
            self.route("add/", self.edit, "add"),
            self.route("<slug:id>/change/", self.edit, "change"),
        ]

    def route(self, pattern: str, view: View, name: str, **arguments: Any) -> URLPattern:
        def guarded(request: HttpRequest, **parts: Any) -> HttpResponse:
            require(self.has_view_permission(request))
            if "id" in parts:  # the admin's own links spell its underscore as _5F
                parts["id"] = parts["id"].replace("_5F", "_")
            return view(request, **parts)

        name = f"{self.opts.app_label}_{self.opts.model_name}_{name}"
        signed_in: View = self.admin_site.admin_view(guarded)
        return path(pattern, signed_in, arguments, name=name)

    def url(self, name: str, *parts: Any) -> str:
        return reverse(f"admin:{self.opts.app_label}_{self.opts.model_name}_{name}", args=parts)

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest) -> bool:
        # Django would filter on any column, which lets someone guess a hash letter by letter.
        offered = [getattr(it, "parameter_name", it) for it in self.list_filter]
        return lookup.removesuffix("__exact") in offered

    def edit(self, request: HttpRequest, id: str | None = None) -> HttpResponse:
        row = get_object_or_404(self.model, pk=id) if id else None
        may_edit = self.has_change_permission(request, row)
        require(may_edit or (row is not None and request.method != "POST"))
        form = self.editor(posted(request), row)
        if form.is_bound and (saved := form.submit(viewer(request).actor)):
            return self.after_saving(request, form, saved)
        for field in form.fields.values():
            field.disabled |= not may_edit
        context = self.form_context(request, form)
        return self.render(request, self.template, row, form=form, may_edit=may_edit, **context)

    def form_context(self, request: HttpRequest, form: Any) -> dict[str, Any]:
        """What the template shows besides the form."""
        return {}

    def after_saving(self, request: HttpRequest, form: Any, row: Any) -> HttpResponse:
        messages.success(request, _("Saved %s.") % row)
        return redirect(self.url("change", row.pk))

    def render(self, request: HttpRequest, template: str, row: Any, **context: Any) -> HttpResponse:
        title = str(row) if row else _("New %s") % self.opts.verbose_name
        # Unfold builds the breadcrumb from `opts` and `original`.
        return render_page(request, template, title=title, opts=self.opts, original=row, **context)
