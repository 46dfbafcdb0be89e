"""Templates, static files and the look of the console."""

from django.urls import reverse_lazy
from django.utils.translation import gettext_lazy as _

from config.settings.core import BASE_DIR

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

UNFOLD = {
    "SITE_TITLE": "Countersign",
    "SITE_HEADER": "Countersign",
    "SITE_ICON": f"{STATIC_URL}console/icon.svg",
    "SITE_URL": None,
    "SHOW_HISTORY": False,
    "ACCOUNT": {
        "navigation": [
            {"title": _("Sign-in and security"), "link": reverse_lazy("security")},
            {"title": _("Your chat accounts"), "link": reverse_lazy("chat")},
            {"title": _("Your connected clients"), "link": reverse_lazy("own_clients")},
        ]
    },
    "SIDEBAR": {"navigation": "skills.console.menu.navigation"},
    "STYLES": [
        f"{STATIC_URL}console/console.css",
        f"{STATIC_URL}console/frame.css",
        f"{STATIC_URL}console/values.css",
        f"{STATIC_URL}console/card.css",
    ],
    "SCRIPTS": [
        f"{STATIC_URL}console/console.js",
        f"{STATIC_URL}console/forms.js",
        f"{STATIC_URL}console/frame.js",
        f"{STATIC_URL}console/values.js",
    ],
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
