"""Takes the library's own pages out of the console. They would change tokens with no event."""

from django.contrib import admin

from skills.oauth.models import AccessToken, Grant, IDToken, RefreshToken, Registration

admin.site.unregister([AccessToken, Grant, IDToken, RefreshToken, Registration])
