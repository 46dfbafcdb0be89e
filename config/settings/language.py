"""The languages and the default time zone."""

from config.settings.core import BASE_DIR, given

# What is stored, and what programs and models read. A page has its viewer's language instead.
LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("zh-hans", "简体中文")]
LOCALE_PATHS = [BASE_DIR / "config" / "locale"]
FORMAT_MODULE_PATH = "config.formats"
LANGUAGE_COOKIE_AGE = 365 * 24 * 60 * 60
LANGUAGE_COOKIE_HTTPONLY = True
LANGUAGE_COOKIE_SAMESITE = "Lax"
TIME_ZONE = given.time_zone.key

# For notifications, and for a browser that asks for neither language.
INSTANCE_LANGUAGE = "zh-hans" if given.language == "zh" else "en"
