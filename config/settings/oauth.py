"""How MCP clients sign in, through django-oauth-toolkit."""

from config.settings.core import given

# All of its models are swapped for ours, so its own migrations would make nothing.
MIGRATION_MODULES = {"oauth2_provider": None}
OAUTH2_PROVIDER_ACCESS_TOKEN_MODEL = "oauth.AccessToken"
OAUTH2_PROVIDER_APPLICATION_MODEL = "oauth.Registration"
OAUTH2_PROVIDER_DEVICE_GRANT_MODEL = "oauth.DeviceGrant"
OAUTH2_PROVIDER_GRANT_MODEL = "oauth.Grant"
OAUTH2_PROVIDER_ID_TOKEN_MODEL = "oauth.IDToken"
OAUTH2_PROVIDER_REFRESH_TOKEN_MODEL = "oauth.RefreshToken"

OAUTH2_PROVIDER = {
    "OAUTH2_SERVER_CLASS": "oauthlib.oauth2.WebApplicationServer",  # codes and refreshing only
    "OAUTH2_VALIDATOR_CLASS": "skills.oauth.server.Validator",
    "ACCESS_TOKEN_GENERATOR": "skills.oauth.tokens.new_access_token",
    "REFRESH_TOKEN_GENERATOR": "skills.oauth.tokens.new_refresh_token",
    "ACCESS_TOKEN_EXPIRE_SECONDS": 3600,
    "REFRESH_TOKEN_REUSE_PROTECTION": True,
    "ALLOW_LOCALHOST_LOOPBACK": True,
    "CIMD_ENABLED": given.client_documents,
    "CIMD_METADATA_FETCHER": "skills.oauth.registrations.DocumentFetcher",
    "CIMD_REGISTRATION_PERMISSION_CLASSES": ["skills.oauth.registrations.AtTheConsentPage"],
    "COMPLIANT_BCP_RFC9700_ACCESS_TOKEN_TRANSPORT": True,
    "COMPLIANT_BCP_RFC9700_AUTHZ_RESPONSE_ISS": True,
    "COMPLIANT_BCP_RFC9700_IMPLICIT_GRANT": True,
    "COMPLIANT_BCP_RFC9700_PASSWORD_GRANT": True,
    "COMPLIANT_BCP_RFC9700_PKCE_METHOD": True,
    "COMPLIANT_BCP_RFC9700_TOKEN_STORAGE": True,  # only hashes
}
