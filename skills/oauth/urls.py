"""The routes of OAuth: those for programs, and then the pages."""

from django.urls import path

from skills.oauth import pages, views
from skills.oauth.tokens import METADATA

urlpatterns = [
    path(METADATA.removeprefix("/"), views.resource_metadata),
    path(".well-known/oauth-authorization-server", views.server_metadata),
    path("oauth/register", views.register, name="oauth_register"),
    path("oauth/token", views.token, name="oauth_token"),
    path("oauth/revoke", views.revoke, name="oauth_revoke"),
    path("admin/connect/", pages.consent, name="consent"),
    path("admin/security/clients/", pages.own_clients, name="own_clients"),
    path("admin/clients/", pages.all_clients, name="all_clients"),
    path("admin/clients/<slug:id>/revoke/", pages.revoke, name="revoke_client"),
]
