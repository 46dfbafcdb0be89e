"""The model named `default`, as the OPENAI_* variables describe it."""

import logging

from django.db import transaction

from accounts import encryption
from audit.actors import SYSTEM
from countersign.errors import Refused
from countersign.locks import lock
from skills.catalog.definitions.parser import parse
from skills.catalog.definitions.problems import Invalid
from skills.catalog.definitions.setup import ModelDefinition
from skills.catalog.entries import save_entry
from skills.catalog.models import LanguageModel
from skills.catalog.references import DEFAULT_MODEL
from skills.llm.variables import base_url_given, variable

logger = logging.getLogger(__name__)
VARIABLES = {"base_url": "OPENAI_BASE_URL", "model": "OPENAI_MODEL", "secret": "OPENAI_API_KEY"}


@transaction.atomic
def apply_default_model() -> bool:
    """Save the model if the environment describes one, and return whether it does."""
    if not variable("OPENAI_MODEL"):
        # A key alone is common in a developer's shell, and says nothing about Countersign.
        if variable("OPENAI_BASE_URL"):
            raise Refused("invalid_definition", "OPENAI_BASE_URL is set, so set OPENAI_MODEL too.")
        return False
    lock(f"{LanguageModel.kind}:{DEFAULT_MODEL}")
    data = {"name": DEFAULT_MODEL, "base_url": base_url_given(), "model": variable("OPENAI_MODEL")}
    try:
        wanted, key = parse(ModelDefinition, data), variable("OPENAI_API_KEY")
        if stored := LanguageModel.named(DEFAULT_MODEL):
            _update(stored, wanted, key)
        else:
            save_entry(wanted, actor=SYSTEM, secret=key)
    except Invalid as invalid:
        raise Refused(invalid.code, f"The OPENAI_ variables are wrong. {invalid}") from None
    return True


def _update(stored: LanguageModel, wanted: ModelDefinition, key: str) -> None:
    """Update the stored model from the variables, keeping the fields that a person edited."""
    data = wanted.as_data()
    differing = {name for name in ("base_url", "model") if data[name] != stored.data[name]}
    moves = "base_url" in differing
    if (key or moves) and not encryption.holds(stored.secret, key):
        differing.add("secret")
    # A field whose edit matches its variable follows that variable again.
    agreed = VARIABLES.keys() - differing - (set() if key else {"secret"})
    edited = set(stored.edited) - agreed
    if overruled := differing & edited:
        unused = differing if moves else overruled
        logger.warning(
            "The model %s was edited, so these were not applied: %s. Change it under Models.",
            DEFAULT_MODEL,
            ", ".join(VARIABLES[name] for name in sorted(unused)),
        )
        if moves:  # a key or a model's name belongs to one address
            return
    LanguageModel.objects.filter(pk=stored.pk).update(edited=sorted(edited))
    is_another = bool(differing - overruled - {"secret"})
    data |= {name: it for name, it in stored.data.items() if name in edited or not is_another}
    secret = key if "secret" in differing - overruled else None
    save_entry(parse(ModelDefinition, data), actor=SYSTEM, secret=secret)
