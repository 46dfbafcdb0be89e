"""A skill's cases: the list, one case's form, and the sheet to download."""

from typing import Any, Self

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect
from django.utils.http import content_disposition_header
from django.utils.translation import gettext, gettext_lazy
from django.utils.translation import gettext as _

from accounts.console import posted, require, viewer
from accounts.forms import FormAdmin
from audit.actors import Actor
from countersign import jsontext
from countersign.charsets import OFFERED
from countersign.errors import Refused
from skills.calls.descriptions import label_of
from skills.calls.value_boxes import ABSENT, BoxesField, Setting, boxes_for
from skills.catalog.admin.forms import TextBox
from skills.catalog.definitions.parser import parse
from skills.catalog.definitions.skill import Case
from skills.catalog.drafts import locked_skill
from skills.catalog.models import Skill
from skills.catalog.own_words import of_skill
from skills.console.authoring.history import DraftEdit
from skills.console.evals import notation
from skills.console.evals.evaluation import expected_of
from skills.console.evals.sheets import LARGEST_SHEET, read_cases, write_cases
from skills.evals.cases import Tally, aims_of, change_cases
from skills.evals.models import Share
from skills.evals.shares import as_case
from skills.files.tables.writer import XLSX

SHARES_SHOWN = 10


def cases_page(admin: FormAdmin, request: HttpRequest, id: str) -> HttpResponse:
    skill, problem = get_object_or_404(Skill, pk=id), ""
    may_edit, draft = admin.has_change_permission(request), skill.draft
    if request.method == "POST":
        require(may_edit)
        try:
            messages.success(request, _in_words(_handle_button(request, skill)))
            return redirect(admin.url("cases", id))
        except Refused as refusal:
            problem = refusal.message
    own = {case.key for case in draft.cases}
    return admin.render(
        request,
        "evals/cases.html",
        skill,
        problem=problem,
        encodings=OFFERED,
        aims=aims_of(draft.all_cases),
        cases=[(it, expected_of(draft, it), it.key not in own) for it in draft.all_cases],
        shares=_shares_for(skill) if may_edit else [],
    )


def case_page(admin: FormAdmin, request: HttpRequest, id: str, key: str = "") -> HttpResponse:
    require(admin.has_change_permission(request))
    skill = get_object_or_404(Skill, pk=id)
    case = next((it for it in skill.draft.cases if it.key == key), None)
    if key and not case and request.method != "POST":  # what was typed is kept even so
        raise Http404
    form = CaseForm(posted(request), skill, case)
    if "delete" in request.POST:
        if tally := form.delete(viewer(request).actor):
            messages.success(request, _in_words(tally))
            return redirect(admin.url("cases", id))
    elif form.is_bound and form.submit(viewer(request).actor):
        messages.success(request, _("The case is saved in the draft."))
        return redirect(admin.url("add_case" if "another" in request.POST else "cases", id))
    return admin.render(request, "evals/case.html", skill, form=form, case=case)


def download_cases(admin: FormAdmin, request: HttpRequest, id: str) -> HttpResponse:
    skill = get_object_or_404(Skill, pk=id)
    name = content_disposition_header(True, f"{skill.name}-cases.xlsx")
    return HttpResponse(write_cases(skill.draft), XLSX, headers={"Content-Disposition": name})


def _handle_button(request: HttpRequest, skill: Skill) -> Tally:
    actor, pressed = viewer(request).actor, request.POST
    if share_id := pressed.get("use") or pressed.get("avoid"):
        if not (shared := Share.objects.filter(pk=jsontext.storable(share_id)).first()):
            raise Refused("not_found", _("That run is no longer shared."))
        case = as_case(shared, skill.draft, trigger="use" in pressed)
        return change_cases(skill.name, put=[case], actor=actor)
    if not (sheet := request.FILES.get("sheet")):
        raise Refused("invalid", _("Choose a file first."))
    encoding = pressed.get("encoding", "")
    cases, notes = read_cases(sheet.read(LARGEST_SHEET + 1), skill.draft, encoding)
    tally = change_cases(skill.name, put=cases, actor=actor)
    if notes:
        messages.warning(request, " ".join(notes))
    return tally


def _in_words(tally: Tally) -> str:
    counts = {
        _("Cases added: %d."): tally.added,
        _("Cases changed: %d."): tally.changed,
        _("Cases deleted: %d."): tally.deleted,
    }
    said = " ".join(sentence % count for sentence, count in counts.items() if count)
    return said or _("The draft had no changes to save.")


def _shares_for(skill: Skill) -> list[Share]:
    """The newest shared runs that are not cases yet, starting with those that called this skill."""
    known, mine = {case.key for case in skill.draft.all_cases}, {"skills__contains": [skill.name]}
    most = SHARES_SHOWN + len(known)
    shares = [*Share.objects.filter(**mine)[:most], *Share.objects.exclude(**mine)[:most]]
    fresh = {it.words.key: it for it in shares if it.words.key not in known}
    return list(fresh.values())[:SHARES_SHOWN]


class CaseForm(DraftEdit):
    user_input = TextBox(label=gettext_lazy("What the user says"), required=True, max_length=2000)
    history = TextBox(
        label=gettext_lazy("Earlier turns"),
        help_text=gettext_lazy("If it is a follow-up. Start each turn with “User:” or “Agent:”."),
    )
    expectation = forms.ChoiceField(
        label=gettext_lazy("The agent should"),
        choices=notation.EXPECTATIONS.items(),
        initial="use",
        widget=forms.RadioSelect({"class": "cs-choices"}),
    )
    checks_arguments = forms.BooleanField(
        label=gettext_lazy("Check the arguments"),
        required=False,
        initial=True,
        help_text=gettext_lazy(
            "* stands for any value. An optional one that is left empty must not be given."
        ),
    )
    result = TextBox(
        label=gettext_lazy("The result should have"),
        help_text=gettext_lazy("Names of fields, between commas, or a whole example in JSON."),
    )
    kind = forms.ChoiceField(label=gettext_lazy("Kind"), choices=notation.KINDS.items())
    real = forms.BooleanField(label=gettext_lazy("Someone really said this"), required=False)

    def __init__(self, data: QueryDict | None, skill: Skill, case: Case | None) -> None:
        self.skill, self.case = skill, case
        super().__init__(data, skill)

    def prepare(self) -> None:
        draft, case = self.skill.draft, self.case
        expected = (case and case.params) or {}
        setting = Setting(notation.IN_A_CASE, draft.parameters, lambda it: of_skill(it, draft))
        for name, schema in draft.inputs.items():
            label, stored = of_skill(label_of(name, schema), draft), expected.get(name, ABSENT)
            boxes = boxes_for(label, schema, stored, setting, self, f"for-{name}")
            choices = " / ".join(map(notation.spell_argument, schema.get("enum", [])))
            self.fields[f"for-{name}"] = boxes or forms.CharField(
                label=label,
                required=False,
                initial=notation.spell_argument(expected[name]) if name in expected else "",
                widget=forms.TextInput({"placeholder": choices}),
            )
        if case:
            self.initial = {
                **dict(case),
                "history": notation.spell_history(case),
                "expectation": notation.expectation_of(case),
                "checks_arguments": case.params is not None,
                "result": notation.spell_result(case, draft),
            }

    def stored_id(self) -> str | None:
        return self.case.key if self.case else None

    def as_stored(self) -> Self | None:
        self.skill = skill = locked_skill(self.skill.name)
        self.case = next((it for it in skill.draft.cases if it.key == self.stored_id()), None)
        return type(self)(None, skill, self.case) if self.case else None

    def if_gone(self) -> str:
        return _(
            "This case was reworded or deleted after you opened it. "
            "Saving again adds yours as a new one."
        )

    def delete(self, actor: Actor) -> Tally | None:
        """None after adding the refusal to the form."""
        try:
            with transaction.atomic():
                self.refuse_if_stale()
                keys = [self.case.key] if self.case else []
                return change_cases(self.skill.name, delete=keys, actor=actor)
        except Refused as refusal:
            self.show(refusal)
            return None

    @property
    def arguments(self) -> list[forms.BoundField]:
        return [self[f"for-{name}"] for name in self.skill.draft.inputs]

    def clean_history(self) -> Any:
        return notation.read_history(self.cleaned_data["history"])

    def clean_result(self) -> Any:
        return notation.read_result(self.cleaned_data["result"], self.skill.draft)

    def clean(self) -> None:
        typed, params = self.cleaned_data, {}
        is_used = typed.get("expectation") == "use"
        for name, schema in self.skill.draft.inputs.items() if is_used else ():
            field = self[f"for-{name}"]
            try:
                if isinstance(field.field, BoxesField):
                    if (value := typed.get(field.name, ABSENT)) is not ABSENT:
                        params[name] = value
                elif text := typed.get(field.name):
                    params[name] = notation.read_argument(text, schema, str(field.label))
            except forms.ValidationError as error:
                self.add_error(field.name, error)
        # What was typed is never dropped just because the box was left unticked.
        typed["params"] = params if is_used and (params or typed["checks_arguments"]) else None
        typed["result"] = typed.get("result") if is_used else None

    def save(self, actor: Actor) -> Skill:
        typed = self.cleaned_data
        data = {
            it: typed[it] for it in ("user_input", "history", "params", "result", "kind", "real")
        }
        case = parse(Case, data | notation.expecting(typed["expectation"]))
        was = [self.case.key] if self.case else []
        if case.key not in was and any(it.key == case.key for it in self.skill.draft.cases):
            raise Refused(
                "conflict", gettext("Another case says the same. Change that one instead.")
            )
        change_cases(self.skill.name, put=[case], delete=was, actor=actor)
        return self.skill
