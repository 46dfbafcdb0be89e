"""Skills are registered here because their pages also show calls, which the catalog cannot."""

from django.contrib import admin

from skills.catalog.models import Skill
from skills.console.authoring.admin import SkillAdmin

admin.site.register(Skill, SkillAdmin)
