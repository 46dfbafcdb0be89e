"""Puts the sample library in the catalog, and keeps it pointed at the demo server."""

import logging
from dataclasses import replace
from datetime import timedelta
from importlib.resources import files
from typing import TypeVar

from django.db import transaction
from django.utils import timezone
from django.utils.translation import pgettext

from accounts import encryption
from audit.actors import SYSTEM
from countersign import instance
from countersign.errors import Refused
from countersign.locks import lock
from countersign.messages import as_the_instance, is_english
from skills.builtin.installer import install as install_builtin
from skills.builtin.knowledge import bases
from skills.builtin.models import KnowledgeBase
from skills.catalog.definitions.files import Document, read_documents
from skills.catalog.definitions.parser import Definition, parse
from skills.catalog.definitions.setup import ConnectionDefinition, ModelDefinition
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.definitions.texts import DEMO, IN_THE_DEMO, as_message_id, reworded, values_in
from skills.catalog.entries import TABLES, save_entry
from skills.catalog.library import apply
from skills.catalog.models import Connection, LanguageModel, Skill
from skills.catalog.references import DEFAULT_MODEL
from skills.catalog.releases.publication import has_changes
from skills.demo.script import chat
from skills.demo.server import TOKEN_NAME
from skills.files.sources import Source

logger = logging.getLogger(__name__)

SHOP, POLICY = "shop", "policy"
REFUND, CHECK = "issue_refund", "find_refund"  # an older demo lacks the second
# How long a standing approval is given for, and how soon before its end a start gives it again.
TERM, NOTICE = timedelta(days=90), timedelta(days=30)
QUESTIONS = {
    "东西坏了能退吗？": "全额退款",
    "My parcel was late": "apologise",
    "什么时候开发票？": "三个工作日",
    "Where is my receipt?": "invoice",
}

Addressed = TypeVar("Addressed", ConnectionDefinition, ModelDefinition)


def library(name: str = "library.yaml") -> list[Document]:
    """The demo's definitions, translated into the instance's language."""
    documents = read_documents(files("skills.demo").joinpath(name).read_bytes(), name)
    return [replace(it, definition=_dated(_translated(it.definition))) for it in documents]


@transaction.atomic
def install(url: str) -> None:
    """Publish each part of the library once. Afterwards, keep whatever people have changed."""
    lock("demo.library")
    is_first_time = not Connection.objects.filter(name=SHOP).exists()
    if is_first_time:
        _publish(library())
    if (is_first_time or is_connected()) and not KnowledgeBase.objects.filter(name=POLICY).exists():
        _add_workflows()
    if not is_first_time and is_connected():
        _renew_the_refund()
    if is_first_time or is_connected():
        _add_invoices()
        shop = Connection.objects.get(name=SHOP)
        if "base_url" not in shop.edited:
            save_entry(_at(shop.definition, url), actor=SYSTEM, secret=instance.secret(TOKEN_NAME))
    if script := _scripted_model():
        key = encryption.decrypt(script.secret)
        save_entry(_at(script.definition, f"{url}/v1"), actor=SYSTEM, secret=key)


def is_connected() -> bool:
    """Whether the connection is the demo's, and not someone's own under the same name."""
    shop = Connection.objects.get(name=SHOP)
    return encryption.holds(shop.secret, instance.secret(TOKEN_NAME))


def is_scripted() -> bool:
    return _scripted_model() is not None


def _translated(definition: Definition) -> Definition:
    with as_the_instance():
        if is_english():
            return definition
        data = reworded(definition.as_data(), _translation_of, IN_THE_DEMO)
    return parse(type(definition), data)


def _translation_of(template: str) -> str:
    said, values = pgettext(DEMO, as_message_id(template)), values_in(template)
    return said % values if values else said


def _dated(definition: Definition) -> Definition:
    if not (isinstance(definition, SkillDefinition) and definition.standing):
        return definition
    data, last_day = definition.as_data(), str(timezone.localdate() + TERM)
    for terms in data["approval"]["standing"]:
        terms["until"] = last_day
    return parse(SkillDefinition, data)


def _renew_the_refund() -> None:
    """If it has no standing approval, or one that is ending, and is still just as it shipped."""
    skill = Skill.objects.filter(name=REFUND).first()
    if not (skill and skill.live) or has_changes(skill):
        return
    soon = timezone.localdate() + NOTICE
    is_current = any(it.last_day > soon for it in skill.live.definition.standing.values())
    if is_current or skill.versions.exclude(published_by=SYSTEM.name).exists():
        return
    shipped = {it.definition.name: it for it in library()}
    missing = [] if _is_taken(shipped[CHECK].definition) else [shipped[CHECK]]
    try:
        apply([shipped[REFUND], *missing], actor=SYSTEM, publish=True)
    except Refused as refusal:  # it reads get_order, which someone has since changed
        logger.warning("The demo's refund was left as it is. %s", refusal.message)


def _publish(documents: list[Document]) -> None:
    apply([it for it in documents if not _is_taken(it.definition)], actor=SYSTEM, publish=True)


def _add_invoices() -> None:
    documents = library("invoices.yaml")
    if not any(_is_taken(it.definition) for it in documents):
        _publish(documents)


def _add_workflows() -> None:
    install_builtin()
    try:
        _publish(library("workflows.yaml"))
    except Refused as refusal:  # they build on skills that someone has since changed
        logger.warning("The demo's workflows were left out. %s", refusal.message)
        return
    with as_the_instance():
        about = pgettext("demo", "The made-up shop's returns policy.")
    base = bases.save_base(POLICY, description=about, groups=[], is_for_all=True, actor=SYSTEM)
    policy = Source("policy.md", files("skills.demo").joinpath("policy.md").read_bytes())
    bases.add_document(base, policy, actor=SYSTEM)
    for question, expected in QUESTIONS.items():
        bases.set_question(base, question, expected, actor=SYSTEM)


def _scripted_model() -> LanguageModel | None:
    model = LanguageModel.named(DEFAULT_MODEL)
    is_ours = model and model.definition.model == chat.MODEL and "base_url" not in model.edited
    return model if is_ours else None


def _is_taken(definition: Definition) -> bool:
    table = Skill if isinstance(definition, SkillDefinition) else TABLES[type(definition)]
    return table.objects.filter(name=definition.name).exists()


def _at(definition: Addressed, url: str) -> Addressed:
    return parse(type(definition), {**definition.as_data(), "base_url": url})
