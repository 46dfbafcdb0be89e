"""Downloading a skill's draft as a zipped SKILL.md folder."""

import io
import zipfile

from django.http import FileResponse, HttpRequest
from django.shortcuts import get_object_or_404

from accounts.console import page
from accounts.models import Role
from skills.catalog.models import Skill
from skills.imports.skillmd.writing import files_of


@page(Role.AUTHOR, Role.ADMIN, Role.AUDITOR)
def download(request: HttpRequest, id: str) -> FileResponse:
    skill, content = get_object_or_404(Skill, pk=id), io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, text in files_of([skill.name]):
            archive.writestr(path, text)
    content.seek(0)
    return FileResponse(content, as_attachment=True, filename=f"{skill.name}.zip")
