"""What the processes write to standard error."""

from config.settings.core import given

_LEVEL = (given.log_level or ("info" if given.log_format == "json" else "warning")).upper()
# Libraries never get to say more, as they would quote prompts and requests.
_LEVEL_OF_LIBRARIES = "ERROR" if _LEVEL == "ERROR" else "WARNING"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "filters": {
        "not_a_health_check": {
            "()": "django.utils.log.CallbackFilter",
            "callback": lambda record: not record.getMessage().endswith("Unavailable: /healthz"),
        }
    },
    "formatters": {"text": {"()": "config.logs.Text"}, "json": {"()": "config.logs.JSON"}},
    "handlers": {
        "stderr": {"class": "logging.StreamHandler", "formatter": given.log_format},
        "nowhere": {"class": "logging.NullHandler"},
    },
    "root": {"handlers": ["stderr"], "level": _LEVEL_OF_LIBRARIES},
    "loggers": {
        **{
            name: {"level": _LEVEL}
            for name in ("accounts", "approvals", "audit", "config", "countersign", "skills")
        },
        "celery.app.trace": {"level": "CRITICAL"},  # config.celery reports failed tasks
        "django": {"level": _LEVEL_OF_LIBRARIES},
        "django.request": {"level": "ERROR", "filters": ["not_a_health_check"]},
        # Their warnings quote URLs, and a notification channel's URL is a secret.
        "apprise": {"handlers": ["nowhere"], "propagate": False},
        # Theirs quote messages, and the address of the socket. The chat process reports failures.
        "slack_sdk": {"handlers": ["nowhere"], "propagate": False},
        # OPENAI_LOG overrides any level that is set here.
        "openai": {"handlers": ["nowhere"], "propagate": False},
        "urllib3": {"level": "ERROR"},
    },
}
