"""The admin pages for people and groups. Those for keys are the catalog's, as agents hold keys."""

from allauth.account.admin import EmailAddress
from allauth.mfa.admin import Authenticator
from allauth.socialaccount.admin import SocialAccount, SocialApp, SocialToken
from django.contrib import admin
from django.contrib.auth import admin as django_auth

from accounts.admin.people import GroupAdmin, PersonAdmin
from accounts.models import Group, Person

# Roles take the place of Django's groups, whose page is registered by the import above.
admin.site.unregister(django_auth.Group)  # type: ignore[attr-defined]
# allauth's pages would change how people sign in, and leave no event.
admin.site.unregister([Authenticator, EmailAddress, SocialAccount, SocialApp, SocialToken])
admin.site.register(Person, PersonAdmin)
admin.site.register(Group, GroupAdmin)
