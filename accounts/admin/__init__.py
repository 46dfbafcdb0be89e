"""The admin pages for people and groups. Keys are in the catalog's, as agents hold them too."""

from django.contrib import admin
from django.contrib.auth import admin as django_auth

from accounts.admin.groups import GroupAdmin
from accounts.admin.people import PersonAdmin
from accounts.models import Group, Person

# Roles take the place of Django's groups, whose page is registered by the import above.
admin.site.unregister(django_auth.Group)  # type: ignore[attr-defined]
admin.site.register(Person, PersonAdmin)
admin.site.register(Group, GroupAdmin)
