"""An event in words: one sentence, and its facts as labelled values."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any

from django.utils import formats, timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts.models import Person
from approvals.cards import Tone
from audit.exceptions import KINDS
from audit.index import outcome_of
from audit.models import Event
from audit.types import OUTCOMES
from countersign import jsontext
from countersign.messages import is_english, retold
from skills.calls.descriptions import shown
from skills.calls.findings import leaves_of, not_covered_by, warnings_in, why_uncovered
from skills.catalog.models import Agent
from skills.console.audit.labels import CODES, LABELS, NOBODY_IN_PERSON, label_of, name_of, told

SENTENCES = {
    "call.accepted": gettext_lazy("%(actor)s called %(skill)s, and the gate accepted it"),
    "call.refused": gettext_lazy("%(actor)s called %(skill)s, and the gate refused it"),
    "call.covered": gettext_lazy("The standing approval %(standing)s covered it"),
    "call.sent_back": gettext_lazy("It was judged again before sending, and went to people"),
    "call.spot_checked fine": gettext_lazy("%(actor)s spot-checked it, and found it fine"),
    "call.spot_checked wrong": gettext_lazy("%(actor)s spot-checked it, and found it wrong"),
    "call.repeated": gettext_lazy("%(actor)s asked again, and got the same call back"),
    "call.edited": gettext_lazy("%(actor)s edited the arguments"),
    "call.sending": gettext_lazy("The request was ready to send"),
    "call.ready": gettext_lazy("It was ready for its agent to claim"),
    "call.claimed": gettext_lazy("%(actor)s claimed it, to carry it out"),
    "call.called_back": gettext_lazy("The agent's callback was told"),
    "call.callback_abandoned": gettext_lazy("The agent's callback could not be told for a day"),
    "call.tried": gettext_lazy("It was only a try, so the write was not sent"),
    "call.step": gettext_lazy("The step %(step)s is %(state)s"),
    "call.stopping": gettext_lazy("%(actor)s told the workflow to stop"),
    "call.requeued": gettext_lazy("The call was queued again"),
    "call.postponed": gettext_lazy("The backend could not take it yet, so it waits"),
    "call.following": gettext_lazy("The backend accepted it as a job, which is being followed"),
    "call.succeeded": gettext_lazy("The call succeeded"),
    "call.failed": gettext_lazy("The call failed"),
    "call.failed stopped": gettext_lazy("The call was stopped before sending"),
    "call.failed rejected": gettext_lazy("The call ended, as it was rejected"),
    "call.failed expired": gettext_lazy("The call ended, as its time ran out"),
    "call.failed withdrawn": gettext_lazy("The call ended, as it was withdrawn"),
    "call.unknown": gettext_lazy("The call ended with an unknown outcome"),
    "call.settled": gettext_lazy("%(actor)s settled the outcome"),
    "call.answered_late": gettext_lazy("The backend answered late"),
    "call.request_refused": gettext_lazy("A request by %(actor)s was refused"),
    "call.kept": gettext_lazy("%(actor)s kept the change"),
    "call.undone": gettext_lazy("The change was undone"),
    "call.redone": gettext_lazy("Its undo was undone, so the change stands again"),
    "approval.opened": gettext_lazy("An approval was requested"),
    "approval.viewed": gettext_lazy("%(actor)s looked at the card"),
    "approval.viewed in chat": gettext_lazy("%(actor)s was sent the card in %(service)s"),
    "approval.voted approve": gettext_lazy("%(actor)s voted to approve"),
    "approval.voted reject": gettext_lazy("%(actor)s voted to reject"),
    "approval.refused": gettext_lazy("A decision by %(actor)s was refused"),
    "approval.edited": gettext_lazy("An edit by %(actor)s changed the approval"),
    "approval.reopened": gettext_lazy("The approval opened again, for more approvers"),
    "approval.reminded": gettext_lazy("A reminder fell due"),
    "approval.escalated": gettext_lazy("The approval was escalated"),
    "approval.asked": gettext_lazy("%(actor)s asked the requester a question"),
    "approval.answered": gettext_lazy("%(actor)s answered a reviewer's question"),
    "approval.short_of_voters": gettext_lazy("Too few reviewers were left to approve it"),
    "approval.enough_voters": gettext_lazy("Enough reviewers could vote again"),
    "approval.approved": gettext_lazy("The approval was granted"),
    "approval.rejected": gettext_lazy("The approval was rejected"),
    "approval.expired": gettext_lazy("The approval expired"),
    "approval.cancelled": gettext_lazy("The approval was withdrawn"),
    "run.started": gettext_lazy("%(actor)s started a run of %(agent)s"),
    "run.refused": gettext_lazy("%(actor)s was refused a run of %(agent)s"),
    "run.continued": gettext_lazy("%(actor)s let the run of %(agent)s go on"),
    "run.waiting_input": gettext_lazy("%(agent)s asked its user a question"),
    "run.unanswered": gettext_lazy("A question of %(agent)s has not been answered"),
    "run.fell_back": gettext_lazy("The run of %(agent)s fell back to the model %(model)s"),
    "memory.saved": gettext_lazy("%(actor)s saved a memory for %(person)s"),
    "memory.deleted": gettext_lazy("%(actor)s deleted a memory of %(person)s"),
    "memory.switched": gettext_lazy("%(actor)s switched their memory %(state)s"),
    "run.recovered": gettext_lazy("Another worker took over the run of %(agent)s"),
    "run.needs_attention": gettext_lazy("The run of %(agent)s stopped for a person to take over"),
    "run.succeeded": gettext_lazy("The run of %(agent)s succeeded"),
    "run.failed": gettext_lazy("The run of %(agent)s failed"),
    "run.cancelled": gettext_lazy("%(actor)s cancelled the run of %(agent)s"),
    "skill.saved": gettext_lazy("%(actor)s saved the draft of %(skill)s"),
    "skill.imported": gettext_lazy("%(actor)s imported %(skill)s from %(source)s"),
    "skill.tool_changed": gettext_lazy("The remote tool behind %(skill)s changed"),
    "skill.tool_accepted": gettext_lazy("%(actor)s reviewed the change to %(skill)s's tool"),
    "skill.offered": gettext_lazy("%(actor)s tried a sentence on the draft of %(skill)s"),
    "skill.published": gettext_lazy("%(actor)s published %(skill)s %(version)s"),
    "version.share_set": gettext_lazy("%(actor)s gave %(skill)s %(version)s a new share of calls"),
    "version.promoted": gettext_lazy("%(actor)s promoted %(skill)s %(version)s"),
    "version.rolled_back": gettext_lazy("%(actor)s rolled back %(skill)s %(version)s"),
    "version.deprecated": gettext_lazy("%(actor)s deprecated %(skill)s %(version)s"),
    "version.retired": gettext_lazy("%(actor)s retired %(skill)s %(version)s"),
    "skill.retired": gettext_lazy("%(actor)s retired %(skill)s in favour of %(successor)s"),
    "budget.running_out": gettext_lazy("The budget of %(agent)s is running out"),
    "budget.used_up": gettext_lazy("The budget of %(agent)s is used up"),
    "standing.given": gettext_lazy("%(skill)s was given the standing approval %(standing)s"),
    "standing.revoked": gettext_lazy(
        "%(actor)s revoked the standing approval %(standing)s of %(skill)s"
    ),
    "standing.running_out": gettext_lazy(
        "The standing approval %(standing)s of %(skill)s is running out"
    ),
    "standing.lapsed": gettext_lazy("The standing approval %(standing)s of %(skill)s has lapsed"),
    "evaluation.started": gettext_lazy("%(actor)s started an evaluation of %(skill)s"),
    "evaluation.finished": gettext_lazy("The evaluation of %(skill)s finished"),
    "evaluation.failed": gettext_lazy("The evaluation of %(skill)s could not finish"),
    "evaluation.cancelled": gettext_lazy("%(actor)s cancelled the evaluation of %(skill)s"),
    "evaluation.overridden": gettext_lazy("%(actor)s overrode the evaluation of %(skill)s"),
    "overlap.dismissed": gettext_lazy("%(actor)s dismissed the overlap of %(skill)s and %(other)s"),
    "overlap.reopened": gettext_lazy("%(actor)s reopened the overlap of %(skill)s and %(other)s"),
    "run.shared": gettext_lazy("%(actor)s shared a run of %(agent)s with authors"),
    "run.unshared": gettext_lazy("%(actor)s stopped sharing a run of %(agent)s"),
    "file.stored": gettext_lazy("%(actor)s stored the file %(name)s"),
    "knowledge.saved": gettext_lazy("%(actor)s saved the knowledge base %(base)s"),
    "knowledge.added": gettext_lazy("%(actor)s added %(document)s to %(base)s"),
    "knowledge.removed": gettext_lazy("%(actor)s removed %(document)s from %(base)s"),
    "key.issued": gettext_lazy("%(actor)s issued a key for %(person)s%(agent)s"),
    "key.revoked": gettext_lazy("%(actor)s revoked a key"),
    "client.connected": gettext_lazy("%(actor)s connected the client %(client)s to %(agent)s"),
    "client.revoked": gettext_lazy("%(actor)s revoked the client %(client)s of %(person)s"),
    "person.added": gettext_lazy("%(actor)s added %(person)s"),
    "person.changed": gettext_lazy("%(actor)s changed %(person)s"),
    "person.away_set": gettext_lazy("%(actor)s set when %(person)s is away"),
    "person.away_cancelled": gettext_lazy("%(actor)s called off the time away of %(person)s"),
    "person.away": gettext_lazy("The time away of %(person)s began"),
    "person.back": gettext_lazy("%(actor)s marked %(person)s as back"),
    "person.password_set": gettext_lazy("%(actor)s set the password of %(person)s"),
    "person.signed_in": gettext_lazy("%(actor)s signed in"),
    "person.signed_out": gettext_lazy("%(actor)s signed out"),
    "person.sign_in_failed": gettext_lazy("Someone failed to sign in"),
    "person.sign_in_throttled": gettext_lazy("Too many failures put further attempts on hold"),
    "person.second_factor_added": gettext_lazy("%(actor)s set up a second factor"),
    "person.second_factor_removed": gettext_lazy("%(actor)s removed %(person)s's second factor"),
    "person.recovery_codes_renewed": gettext_lazy("%(actor)s made new recovery codes"),
    "person.recovery_code_used": gettext_lazy("%(actor)s used a recovery code"),
    "person.linked": gettext_lazy("%(actor)s linked %(person)s to the identity provider"),
    "person.unlinked": gettext_lazy("%(actor)s unlinked %(person)s from the identity provider"),
    "person.chat_linked": gettext_lazy("%(actor)s linked their %(service)s account"),
    "person.chat_unlinked": gettext_lazy("%(actor)s ended a link to %(service)s"),
    "person.chat_link_refused": gettext_lazy("A %(service)s account was not linked to %(person)s"),
    "log.exported": gettext_lazy("%(actor)s exported events"),
    "log.packed": gettext_lazy("%(actor)s made an evidence pack of %(count)s calls"),
    "view.saved": gettext_lazy("%(actor)s saved the ledger view %(view)s"),
    "view.deleted": gettext_lazy("%(actor)s deleted the ledger view %(view)s"),
    "log.verified": gettext_lazy("%(actor)s had the log verified"),
    "log.erasure_requested": gettext_lazy("%(actor)s asked for an erasure"),
    "log.erasure_requested of a person": gettext_lazy(
        "%(actor)s asked to erase the records of %(whose)s"
    ),
    "log.erased": gettext_lazy("%(actor)s had older records erased (events: %(count)s)"),
    "log.erased of a person": gettext_lazy(
        "%(actor)s had records of %(whose)s erased (events: %(count)s)"
    ),
    "log.retention_set": gettext_lazy("%(actor)s changed how long payloads are kept"),
    "log.restored": gettext_lazy("%(actor)s accepted a restore, from %(had)s events to %(has)s"),
    "instance.backed_up": gettext_lazy("%(actor)s made a backup"),
    "instance.restored": gettext_lazy("%(actor)s restored the backup of %(made_at)s"),
    "instance.put_back": gettext_lazy("The database was found put back to an earlier state"),
    "instance.key_rotated": gettext_lazy("%(actor)s rotated the encryption key"),
    "instance.key_replaced": gettext_lazy("%(actor)s replaced the %(which)s key"),
}
TONES: dict[str, Tone] = {
    **dict.fromkeys(["succeeded", "approved", "published"], "good"),
    **dict.fromkeys(["refused", "request_refused", "failed", "sign_in_failed"], "bad"),
    **dict.fromkeys(["unknown", "answered_late", "needs_attention", "expired"], "warn"),
    **dict.fromkeys(["sign_in_throttled", "second_factor_removed", "recovery_code_used"], "warn"),
    **dict.fromkeys(["running_out", "lapsed", "sent_back", "short_of_voters"], "warn"),
    **dict.fromkeys(["opened", "voted", "covered", "postponed", "following"], "wait"),
}
# Facts that are redundant or technical. They are shown only when a search matches them.
ASIDE = {
    "question_id",
    *("by", "card", "data", "decision", "definition", "digest", "earlier_digest"),
    *("count", "had", "has", "positions", "revision", "tokens", "usage_notes", "verdict", "wrong"),
}
EVERYDAY = {"mode": "live", "code": "ok"}


def actor_names(events: Iterable[Event]) -> dict[str, str]:
    """The actor's name by event id. An erased event has only an id, so its name is looked up."""
    names = {it.id: name_of(it) for it in events}
    if not (ids := [name for name in names.values() if name.startswith(("person_", "agent_"))]):
        return names
    known = dict(Person.objects.filter(pk__in=ids).values_list("pk", "username"))
    known |= dict(Agent.objects.filter(pk__in=ids).values_list("pk", "name"))
    return {id: known.get(name, name) for id, name in names.items()}


def sentence_of(event: Event, actor: str) -> str:
    if event.is_erased:
        words = {"event": heading_of(event), "actor": actor}
        return _("%(event)s by %(actor)s. The details were erased") % words
    names = defaultdict(str, {name: told(name, it) for name, it in event.facts.items()})
    names["actor"] = actor
    names["service"] = str(CODES["service"].get(names["service"], names["service"]))
    if "made_at" in names:
        names["made_at"] = _text("made_at", names["made_at"])
    answer = event.facts.get("decision") or event.facts.get("verdict") or outcome_of(event)
    answer = "in chat" if "service" in event.facts else answer
    if whose := event.known.get("whose"):
        names["whose"], answer = whose, "of a person"
    if sentence := SENTENCES.get(f"{event.type} {answer}") or SENTENCES.get(event.type):
        if event.actor_id in NOBODY_IN_PERSON and not is_english():
            # That name is Chinese too, so no space follows it.
            return str(sentence).replace("%(actor)s ", "%(actor)s") % names
        return str(sentence) % names
    return _("%(event)s by %(actor)s") % {"event": event.label, "actor": names["actor"]}


def heading_of(event: Event) -> str:
    """Its type in words, unless that would call a rejection or the like a failure."""
    is_unsent = event.type == "call.failed" and outcome_of(event) != "failed"
    return str(OUTCOMES[outcome_of(event)]) if is_unsent else event.label


def tone_of(event: Event) -> Tone:
    return TONES.get(outcome_of(event) or event.type.partition(".")[2], "plain")


def values_of(event: Event) -> Iterator[tuple[str, str, str]]:
    """The name, label and text of each fact that is not empty."""
    facts = event.facts_or_known
    for name in [*LABELS, *sorted(facts.keys() - LABELS.keys() - {"actor", "summary"})]:
        if (value := facts.get(name)) and (text := _text(name, told(name, value))):
            yield name, label_of(name), text


def is_aside(name: str, event: Event) -> bool:
    value = event.facts_or_known[name]
    is_said = name == "outcome" and bool(outcome_of(event))
    return name in ASIDE or value == EVERYDAY.get(name) or is_said


def _text(name: str, value: Any) -> str:
    try:
        return WRITERS.get(name, _plain)(value)
    except (AttributeError, LookupError, TypeError, ValueError):
        return _plain(value)  # cutting or masking has changed its shape


def _plain(value: Any) -> str:
    if isinstance(value, dict):
        # A line break inside a value must not pass for the start of another field.
        return "\n".join(f"{name}: {shown(it)}".replace("\n", " ↵ ") for name, it in value.items())
    return ", ".join(map(shown, value)) if isinstance(value, list) else shown(value)


def _checks(checks: list[dict[str, Any]]) -> str:
    return "  ".join(
        f"{'✓' if it['passed'] else '✗'}\N{NO-BREAK SPACE}{it['check']}" for it in checks
    )


def _card(card: dict[str, Any]) -> str:
    def rows(name: str) -> list[str]:
        return [_plain({row["label"]: row["value"]}) for row in card[name]]

    said = {_("Their words"): card["words"], _("The agent wrote"): card["note"]}
    said |= {_("Warning"): retold(card["obstacle"] or card["facts_problem"])}
    earlier = [f"{it['summary']} ({it['outcome']['label']})" for it in card["precedents"]]
    parts = [
        [retold(card["summary"]), *rows("rows")],
        [_plain({label: text}) for label, text in said.items() if text],
        (policy := card.get("policy")) and [_("What the policy found"), *_findings(policy)],
        card["facts"] and [_("Facts from the backend"), *rows("facts")],
        earlier and [_("Earlier calls on the same objects"), *earlier],
    ]
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def _findings(policy: dict[str, Any]) -> list[str]:
    """As a card showed them."""
    said = [policy["sent_back"], *policy["warnings"], policy["tier"], *policy["not_covered"]]
    return [
        *(_plain({retold(row["label"]): row["value"]}) for row in policy["values"]),
        *map(retold, filter(None, said)),
        *(f"✓ {retold(rule)}" for rule in policy["rules"]),
    ]


def _policy(policy: dict[str, Any]) -> str:
    """Like arguments, the values go by their names in the definition."""
    values = (it for part in ("facts", "totals") for it in leaves_of(policy.get(part, {})))
    lines = [_plain({".".join(map(str, path)): value}) for path, value in values]
    lines += [retold(it) for it in warnings_in(policy, lambda name: name)]
    passed_over = policy.get("passed_over", {}).items()
    return "\n".join(
        [*lines, *(retold(not_covered_by(it, why_uncovered(why))) for it, why in passed_over)]
    )


def _request(request: dict[str, Any]) -> str:
    body = jsontext.dumps(request["body"]) if request["body"] else ""
    headers = (f"{name}: {value}" for name, value in request.get("headers", {}).items())
    return "\n".join([f"{request['method']} {request['url']}", *headers, body]).strip()


def _responses(responses: list[dict[str, Any]]) -> str:
    return "\n".join(map(_response, responses))


def _response(response: dict[str, Any]) -> str:
    status = response.get("http_status") and f"HTTP {response['http_status']}"
    tokens = response.get("tokens") and _("(%s tokens)") % response["tokens"]
    return " ".join(
        filter(None, [status, retold(response.get("problem") or ""), response.get("raw"), tokens])
    )


def _time(text: str, format: str = "Y-m-d H:i") -> str:
    return formats.date_format(timezone.localtime(datetime.fromisoformat(text)), format)


WRITERS: dict[str, Callable[[Any], str]] = {
    "card": _card,
    "checks": _checks,
    "exceptions": lambda kinds: ", ".join(str(KINDS[it].title) for it in kinds),
    "policy": _policy,
    "request": _request,
    "responses": _responses,
    "expires_at": _time,
    "made_at": _time,
    **dict.fromkeys(
        ["claim_by", "report_by", "retry_at", "send_by"], lambda text: _time(text, "Y-m-d H:i:s")
    ),
    "starts_at": _time,
    "until": _time,
    "duration_ms": lambda took: f"{took:,} ms",
}
