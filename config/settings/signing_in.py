"""How people sign in to the console."""

from accounts.identity_provider import identity_provider
from config.settings.core import given

AUTH_USER_MODEL = "accounts.Person"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "admin:login"
LOGIN_REDIRECT_URL = "admin:index"

OIDC = identity_provider(is_needed=given.oidc_only)
OIDC_ONLY = given.oidc_only
SECOND_FACTOR_ROLES = given.second_factor
TRUSTED_PROXIES = given.proxies

# Failures allowed, in allauth's notation. A `key` is an account.
SIGN_IN_LIMITS = {
    "password": "30/5m/ip,5/5m/key",
    "code": "30/5m/ip,5/5m/key,30/d/key",
    "provider": "30/5m/ip",
    "registration": "30/5m/ip",  # new OAuth clients, not failures
}
# allauth keeps failures and used codes in the cache, so every process must see the same one.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "accounts_cacheentry",
        "OPTIONS": {"MAX_ENTRIES": 10**9},  # or a flood could push an account's failures out
    }
}

ACCOUNT_ADAPTER = "accounts.signing_in.adapters.AccountAdapter"
MFA_ADAPTER = "accounts.signing_in.adapters.MFAAdapter"
MFA_RECOVERY_CODE_DIGITS = 10
MFA_TOTP_ISSUER = "Countersign"
MFA_TOTP_TOLERANCE = 1  # a phone's clock may be a period out
