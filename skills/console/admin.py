"""Skills and knowledge bases are registered here because their pages cross layers."""

from django.contrib import admin

from skills.builtin.models import KnowledgeBase
from skills.catalog.models import Skill
from skills.console.authoring.admin import SkillAdmin
from skills.console.knowledge import KnowledgeAdmin

admin.site.register(Skill, SkillAdmin)
admin.site.register(KnowledgeBase, KnowledgeAdmin)
