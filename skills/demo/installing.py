"""Puts the sample library in the catalog, and keeps it pointed at the demo server."""

from importlib.resources import files
from typing import TypeVar

from django.db import transaction

from accounts import encryption
from audit.actors import SYSTEM
from audit.locks import lock
from config import instance
from skills.catalog.applying import apply
from skills.catalog.definitions.parsing import Definition, parse
from skills.catalog.definitions.setup import ConnectionDefinition, ModelDefinition
from skills.catalog.definitions.skill import SkillDefinition
from skills.catalog.entries import TABLES, save_entry
from skills.catalog.models import Connection, LanguageModel, Skill
from skills.catalog.reading import Document, read_documents
from skills.catalog.references import DEFAULT_MODEL
from skills.demo.script import chat
from skills.demo.server import TOKEN_NAME

SHOP = "shop"

Addressed = TypeVar("Addressed", ConnectionDefinition, ModelDefinition)


def library() -> list[Document]:
    return read_documents(
        files("skills.demo").joinpath("library.yaml").read_bytes(), "library.yaml"
    )


@transaction.atomic
def install(url: str) -> None:
    """Publish the library the first time. Afterwards, change nothing but the server's address."""
    lock("demo.library")
    is_first_time = not Connection.objects.filter(name=SHOP).exists()
    if is_first_time:
        apply([it for it in library() if not _is_taken(it.definition)], actor=SYSTEM, publish=True)
    if is_first_time or is_connected():
        shop = Connection.objects.get(name=SHOP)
        save_entry(_at(shop.definition, url), actor=SYSTEM, secret=instance.secret(TOKEN_NAME))
    if script := _scripted_model():
        save_entry(_at(script.definition, f"{url}/v1"), actor=SYSTEM, secret="")


def is_connected() -> bool:
    """Whether the connection is the demo's, and not someone's own under the same name."""
    shop = Connection.objects.get(name=SHOP)
    return encryption.holds(shop.secret, instance.secret(TOKEN_NAME))


def is_scripted() -> bool:
    return _scripted_model() is not None


def _scripted_model() -> LanguageModel | None:
    model = LanguageModel.objects.filter(name=DEFAULT_MODEL).first()
    return model if model and model.definition.model == chat.MODEL else None


def _is_taken(definition: Definition) -> bool:
    table = Skill if isinstance(definition, SkillDefinition) else TABLES[type(definition)]
    return table.objects.filter(name=definition.name).exists()


def _at(definition: Addressed, url: str) -> Addressed:
    return parse(type(definition), {**definition.as_data(), "base_url": url})
