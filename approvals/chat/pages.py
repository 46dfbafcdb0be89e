"""The console's pages for chat: the apps, for an administrator, and a person's own accounts."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import get_language
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from accounts.console import page, posted, render_page, require, viewer
from accounts.pages.forms import CodeForm
from accounts.roles import Role
from accounts.signing_in import second_factor, sessions
from approvals.chat import links, services, setup
from approvals.chat.forms import AppForm, NumberForm
from approvals.chat.models import Attempt, ChatApp, Link, Service
from countersign.errors import Refused
from countersign.messages import retold

ATTEMPT = "chat_attempt"  # in the session, as only the one that began it may finish it


@page(Role.ADMIN)
def apps(request: HttpRequest) -> HttpResponse:
    stored = {it.service: it for it in ChatApp.objects.select_related("channel")}
    shown = [{"service": it, **_status(it, stored.get(it))} for it in Service]
    return render_page(request, "chat/apps.html", title=_("Chat apps"), shown=shown)


@page(Role.ADMIN)
def app(request: HttpRequest, service: str) -> HttpResponse:
    form = AppForm(_service(service), posted(request))
    if form.is_valid():
        try:
            with transaction.atomic():
                form.refuse_if_stale()
                setup.save_app(service, **form.values(), actor=viewer(request).actor)
        except Refused as refusal:
            form.refuse(refusal)
        else:
            messages.success(request, _("Saved. It connects in a moment."))
            return redirect("chat_apps")
    elif form.is_bound:
        form.refuse(None)
    linked = Link.objects.filter(app__service=service).select_related("person")
    return render_page(
        request,
        "chat/app.html",
        title=_("%s app") % form.service.label,
        form=form,
        service=form.service,
        links=linked.order_by("person__username"),
        **_status(form.service, form.app),
    )


@page(Role.ADMIN)
@require_POST
def remove_app(request: HttpRequest, service: str) -> HttpResponse:
    if stored := ChatApp.objects.filter(service=_service(service)).first():
        setup.remove_app(stored, actor=viewer(request).actor)
    messages.success(request, _("The app was removed, with its links."))
    return redirect("chat_apps")


@page()
def own_accounts(request: HttpRequest) -> HttpResponse:
    mine = {it.app_id: it for it in Link.objects.filter(person=viewer(request))}
    shown = [
        {"app": it, "link": (link := mine.get(it.pk)), "problem": link and links.objection_to(link)}
        for it in ChatApp.objects.select_related("channel").order_by("-service")
        if it.channel.enabled or it.pk in mine
    ]
    return render_page(
        request,
        "chat/accounts.html",
        title=_("Your chat accounts"),
        shown=shown,
        languages=settings.LANGUAGES,
    )


@page()
def link(request: HttpRequest, service: str) -> HttpResponse:
    apps = ChatApp.objects.select_related("channel").filter(channel__enabled=True)
    chosen, person = get_object_or_404(apps, service=service), viewer(request)
    attempts = links.live_attempts().filter(app=chosen, person=person)
    if attempt := attempts.filter(pk=request.session.get(ATTEMPT, "")).first():
        return _finish(request, attempt)
    is_lost = request.session.pop(ATTEMPT, None) is not None
    if is_lost or request.POST.get("step") in ("confirm", "disown"):
        messages.error(request, _("This code is no longer valid. Start again."))
        return redirect("link_chat", service)
    return _begin(request, chosen)


def _begin(request: HttpRequest, app: ChatApp) -> HttpResponse:
    """A link lets its holder vote, so an unattended session is not enough to make one."""
    form, person = CodeForm(request), viewer(request)
    has_factor = bool(second_factor.app_of(person))
    is_recent = sessions.has_recent_proof(request, person)
    if form.is_valid() if has_factor else form.is_bound and is_recent:
        with form.showing_refusals("code"):
            if has_factor:
                second_factor.check_code(request, person, form.cleaned_data["code"])
            attempt = links.begin(
                app,
                person,
                language=get_language() or settings.INSTANCE_LANGUAGE,
                had_second_factor=has_factor,
            )
            request.session[ATTEMPT] = attempt.id
            return redirect("link_chat", app.service)
    title = _("Link your %s account") % app
    context = {"app": app, "has_factor": has_factor, "is_recent": is_recent}
    return form.page("chat/link.html", title=title, **context)


def _finish(request: HttpRequest, attempt: Attempt) -> HttpResponse:
    form, person, step = NumberForm(request), viewer(request), request.POST.get("step")
    if step == "disown":
        links.disown(attempt, actor=person.actor)
        del request.session[ATTEMPT]
        messages.info(request, _("Nothing was linked."))
        return redirect("chat")
    if request.method == "POST" and step != "confirm":
        return redirect("link_chat", attempt.app.service)
    if form.is_valid():
        with form.showing_refusals("code"):
            links.confirm(attempt.id, "".join(form.cleaned_data["code"].split()), person=person)
            del request.session[ATTEMPT]
            messages.success(request, _("Linked. New cards come to you in %s.") % attempt.app)
            return redirect("chat")
    title, code = _("Link your %s account") % attempt.app, links.code_of(attempt)
    return form.page("chat/link.html", title=title, app=attempt.app, attempt=attempt, code=code)


@page()
@require_POST
def unlink(request: HttpRequest, id: str) -> HttpResponse:
    found, person = get_object_or_404(Link, pk=id), viewer(request)
    require(found.person == person or person.has_role(Role.ADMIN))
    links.unlink(found, actor=person.actor)
    messages.success(request, _("The account was unlinked, and its cards will be cleared."))
    return redirect("chat") if found.person == person else redirect("chat_app", found.app.service)


@page()
@require_POST
def set_language(request: HttpRequest, id: str) -> HttpResponse:
    found = get_object_or_404(Link, pk=id, person=viewer(request))
    if (language := request.POST.get("language", "")) in dict(settings.LANGUAGES):
        links.set_language(found, language)
        messages.success(request, _("Your cards will come in that language."))
    else:
        messages.error(request, _("Choose one of the languages listed."))
    return redirect("chat")


def _service(name: str) -> Service:
    if name not in Service.values:
        raise Http404
    return Service(name)


def _status(service: Service, app: ChatApp | None) -> dict[str, Any]:
    """The chat process may be on another machine, so what it reports comes first."""
    missing = "" if services.is_installed(service) else services.how_to_install(service)
    if not app:
        state, tone, detail = _("Not set up"), "plain", missing
    elif not app.channel.enabled:
        state, tone, detail = _("Switched off"), "plain", ""
    elif not app.is_served:
        idle = _("No chat process is running. Unless you use “up”, start: countersign chat")
        state, tone, detail = _("Not connected"), "warn", missing or idle
    elif app.is_connected:
        state, tone, detail = _("Connected"), "good", ""
    elif app.problem:
        state, tone, detail = _("Not connected"), "bad", retold(app.problem)
    else:
        state, tone, detail = _("Connecting"), "wait", ""
    return {"app": app, "state": state, "tone": tone, "detail": detail}
