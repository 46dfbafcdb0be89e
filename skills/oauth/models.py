"""django-oauth-toolkit's tables, with what ties a token to its connected client.

A registration is a program, such as an editor, which many people may use. A connected client is
one person's use of it with one agent, and is a `Key`.
"""

from django.db import models
from oauth2_provider import models as library

from accounts.models import Key
from skills.oauth.redirects import scheme_of


class Registration(library.AbstractApplication):
    # Anyone may register, so a secret would prove nothing. PKCE protects each code.
    client_secret = models.CharField(max_length=255, blank=True, default="")
    hash_client_secret = models.BooleanField(default=False)
    connected_at = models.DateTimeField(null=True, blank=True)  # when a person last connected it

    def get_allowed_schemes(self) -> list[str]:
        return [scheme for it in self.redirect_uris.split() if (scheme := scheme_of(it))]


class Grant(library.AbstractGrant):
    agent_id = models.TextField(blank=True)  # the one that the person chose


class AccessToken(library.AbstractAccessToken):
    key = models.ForeignKey(Key, models.CASCADE, null=True, related_name="access_tokens")


class RefreshToken(library.AbstractRefreshToken):
    key = models.ForeignKey(Key, models.CASCADE, null=True, related_name="+")


# The library needs these two to exist. They stay empty.


class IDToken(library.AbstractIDToken):
    pass


class DeviceGrant(library.AbstractDeviceGrant):
    pass
