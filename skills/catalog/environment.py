"""The model named `default`, as the OPENAI_* variables describe it."""

import os

from audit.actors import SYSTEM
from audit.errors import Refused
from skills.catalog.definitions.parsing import parse
from skills.catalog.definitions.problems import Invalid
from skills.catalog.definitions.setup import ModelDefinition
from skills.catalog.entries import save_entry
from skills.catalog.models import LanguageModel
from skills.catalog.references import DEFAULT_MODEL

OPENAI = "https://api.openai.com/v1"


def apply_default_model() -> bool:
    """Save the model if the environment describes one, and return whether it does."""
    base_url, key, model = (
        os.environ.get(f"OPENAI_{name}", "").strip() for name in ("BASE_URL", "API_KEY", "MODEL")
    )
    if not model:
        # A key alone is common in a developer's shell, and says nothing about Countersign.
        if base_url:
            raise Refused("invalid_definition", "OPENAI_BASE_URL is set, so set OPENAI_MODEL too.")
        return False
    data = {"name": DEFAULT_MODEL, "base_url": (base_url or OPENAI).rstrip("/"), "model": model}
    stored = LanguageModel.named(DEFAULT_MODEL)
    secret: str | None = key
    if stored and data.items() <= stored.data.items():
        # The same model, so keep what was entered in the console.
        data, secret = stored.data, key or None
    try:
        save_entry(parse(ModelDefinition, data), actor=SYSTEM, secret=secret)
    except Invalid as invalid:
        raise Refused(invalid.code, f"The OPENAI_ variables are wrong. {invalid}") from None
    return True
