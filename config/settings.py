"""Django's settings. What differs between instances comes from the environment."""

from pathlib import Path

import django_stubs_ext

from config import environment, instance

django_stubs_ext.monkeypatch()

BASE_DIR = Path(__file__).resolve().parent.parent

DATA_DIR = instance.data_dir()
SECRET_KEY = instance.secret("django")
ENCRYPTION_KEY = instance.secret("encryption")
AUDIT_KEY = instance.secret("audit")
SOLO = environment.flag("COUNTERSIGN_SOLO")
LEASE_SECONDS = environment.seconds("COUNTERSIGN_LEASE_SECONDS", default=30)
PUBLIC_URL = environment.origin("COUNTERSIGN_URL", default="http://127.0.0.1:8000")

DEBUG = False
ALLOWED_HOSTS = environment.host_names("COUNTERSIGN_HOSTS", PUBLIC_URL)
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
CSRF_COOKIE_SECURE = SESSION_COOKIE_SECURE = PUBLIC_URL.startswith("https:")

INSTALLED_APPS = [
    "unfold.apps.BasicAppConfig",
    "unfold.contrib.simple_history",
    "skills.console.apps.ConsoleAdminConfig",
    "accounts",  # before auth, whose `changepassword` it replaces
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "simple_history",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "config",
    "audit",
    "approvals",
    "skills.catalog",
    "skills.calls",
    "skills.runs",
    "skills.workflows",
    "skills.evals",
    "skills.builtin",
    "skills.console",
    "skills.demo",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]

ROOT_URLCONF = "config.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

STORAGES = {
    "default": environment.storage("COUNTERSIGN_STORAGE", default=DATA_DIR / "files"),
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}

DATABASES = {
    "default": {
        **environment.database(instance.database_url()),
        "CONN_MAX_AGE": None,
        "CONN_HEALTH_CHECKS": True,
    }
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

AUTH_USER_MODEL = "accounts.Person"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "admin:login"
LOGIN_REDIRECT_URL = "admin:index"

LANGUAGE_CODE = "en"
TIME_ZONE = environment.time_zone("COUNTERSIGN_TIME_ZONE")
DATA_UPLOAD_MAX_MEMORY_SIZE = 1024 * 1024
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000  # the skill editor posts ten for each parameter

# What the scheduler calls, and how many seconds apart.
PERIODIC_JOBS = {
    "audit.indexing.index_pending": 1.0,
    "audit.proof.sealing.seal_pending": 1.0,
    "audit.proof.verifications.sweep": 60.0,
    "audit.erasing.sweep": 2.0,
    "approvals.deadlines.sweep": 1.0,
    "approvals.notifications.outbox.sweep": 1.0,
    "approvals.notifications.outbox.prune": 60.0,
    "skills.calls.recovery.sweep": LEASE_SECONDS / 3,
    "skills.calls.recovery.start_due_checks": 1.0,
    "skills.catalog.finding.embedding.sweep": 5.0,
    "skills.workflows.waking.sweep": LEASE_SECONDS / 3,
    "skills.evals.running.sweep": LEASE_SECONDS / 3,
    "skills.evals.overlaps.refresh": 60.0,
    "skills.runs.memories.sweep": 60.0,
    "skills.runs.recovery.sweep": LEASE_SECONDS / 3,
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["accounts.api.KeyAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["accounts.api.AnyKey"],
    "DEFAULT_PARSER_CLASSES": ["config.rest.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PAGINATION_CLASS": "accounts.api.Pages",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "config.rest.handle_exception",
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Countersign",
    "DESCRIPTION": "Call skills through the gate, run agents, decide approvals and read the log.",
    "VERSION": "1",
    "SERVE_INCLUDE_SCHEMA": False,
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
}

UNFOLD = {
    "SITE_TITLE": "Countersign",
    "SITE_HEADER": "Countersign",
    "SITE_SYMBOL": "approval",
    "SITE_URL": None,
    "SHOW_HISTORY": False,
    "SIDEBAR": {"navigation": "skills.console.menu.navigation"},
    "STYLES": [f"{STATIC_URL}console/console.css"],
    "SCRIPTS": [f"{STATIC_URL}console/console.js"],
    "SITE_FAVICONS": [{"rel": "icon", "href": f"{STATIC_URL}console/icon.svg"}],
    "COLORS": {
        "primary": {
            "50": "#eef2ff",
            "100": "#e0e7ff",
            "200": "#c7d2fe",
            "300": "#a5b4fc",
            "400": "#818cf8",
            "500": "#7479f5",
            "600": "#4f46e5",
            "700": "#4338ca",
            "800": "#3730a3",
            "900": "#312e81",
            "950": "#1e1b4b",
        }
    },
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "filters": {
        "not_a_health_check": {
            "()": "django.utils.log.CallbackFilter",
            "callback": lambda record: not record.getMessage().endswith("Unavailable: /healthz"),
        }
    },
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {
        "stderr": {"class": "logging.StreamHandler", "formatter": "plain"},
        "nowhere": {"class": "logging.NullHandler"},
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"level": "WARNING"},
        "django.request": {"level": "ERROR", "filters": ["not_a_health_check"]},
        "psycopg.pool": {"level": "ERROR"},
        # Their warnings quote URLs, and a notification channel's URL is a secret.
        "apprise": {"handlers": ["nowhere"], "propagate": False},
        "urllib3": {"level": "ERROR"},
    },
}
