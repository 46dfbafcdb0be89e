"""The languages and the default time zone."""

import os

from config import environment
from config.settings.core import BASE_DIR
from countersign.errors import CannotStart

# What is stored, and what programs and models read. A page has its viewer's language instead.
LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("zh-hans", "简体中文")]
LOCALE_PATHS = [BASE_DIR / "config" / "locale"]
FORMAT_MODULE_PATH = "config.formats"
LANGUAGE_COOKIE_AGE = 365 * 24 * 60 * 60
LANGUAGE_COOKIE_HTTPONLY = True
LANGUAGE_COOKIE_SAMESITE = "Lax"
TIME_ZONE = environment.time_zone("COUNTERSIGN_TIME_ZONE")


def _language(name: str) -> str:
    text = os.environ.get(name) or "en"
    for code, _label in LANGUAGES:
        if code.partition("-")[0] == text.lower().replace("_", "-").partition("-")[0]:
            return code
    raise CannotStart(f"{name} must be en or zh, not {text!r}.")


# For notifications, and for a browser that asks for neither language.
INSTANCE_LANGUAGE = _language("COUNTERSIGN_LANGUAGE")
