"""The catalog's admin pages."""

from django.contrib import admin

from accounts.models import Key
from skills.catalog.admin.agents import AgentAdmin
from skills.catalog.admin.connections import ConnectionAdmin
from skills.catalog.admin.keys import KeyAdmin
from skills.catalog.admin.language_models import LanguageModelAdmin
from skills.catalog.admin.lists import ListAdmin
from skills.catalog.models import Agent, Connection, LanguageModel, ValueList

admin.site.register(Agent, AgentAdmin)
admin.site.register(Connection, ConnectionAdmin)
admin.site.register(LanguageModel, LanguageModelAdmin)
admin.site.register(ValueList, ListAdmin)
admin.site.register(Key, KeyAdmin)
