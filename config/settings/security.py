"""The keys, and what a browser may do with the console."""

import os

from csp.constants import NONE, SELF, UNSAFE_EVAL, UNSAFE_INLINE
from django.utils.functional import lazy

from config.operations import keys
from config.settings.core import PUBLIC_URL, given

SECRET_KEY = keys.read("django")
AUDIT_KEY = keys.read("audit")
# Checked now, and read afresh at each use, so that a key added to its file needs no restart.
keys.read("encryption")
ENCRYPTION_KEY = lazy(keys.read, str)("encryption")
METRICS_KEY = given.metrics_key
WITNESS_DIR = given.witness_dir and given.witness_dir.resolve()

# `requests`, under apprise and allauth, would send the logins in ~/.netrc to chat services and the
# identity provider, in place of their own credentials.
os.environ["NETRC"] = os.devnull

DEBUG = False
ALLOWED_HOSTS = given.host_names
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]

# TLS ends at a proxy. A client that forges this header misleads nobody but itself.
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
SECURE_SSL_REDIRECT = CSRF_COOKIE_SECURE = SESSION_COOKIE_SECURE = PUBLIC_URL.startswith("https:")
SECURE_SSL_HOST = PUBLIC_URL.partition("://")[2]
# Probes and agents may come straight to a process, and a redirect would turn a POST into a GET.
SECURE_REDIRECT_EXEMPT = ["^api/", "^mcp", "^healthz$", "^metrics$"]
SECURE_HSTS_SECONDS = 365 * 86400 if SECURE_SSL_REDIRECT else 0
SECURE_HSTS_INCLUDE_SUBDOMAINS = True
# Entering a domain in the browsers' preload list is for its owner to decide, and hard to undo.
# The other warns of http redirects, which skills.oauth allows only to loopback.
SILENCED_SYSTEM_CHECKS = ["security.W021", "oauth2_provider.W008"]

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [NONE],
        # Unfold's Alpine.js compiles the expressions in its attributes. No inline script runs.
        "script-src": [SELF, UNSAFE_EVAL],
        # Unfold's colours, Swagger UI and the bars of charts are inline styles.
        "style-src": [SELF, UNSAFE_INLINE],
        "img-src": [SELF, "data:"],
        "font-src": [SELF],
        "connect-src": [SELF],
        "form-action": [SELF],
        "base-uri": [NONE],
        "frame-ancestors": [NONE],
    }
}
