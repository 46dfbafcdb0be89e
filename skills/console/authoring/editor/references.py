"""The files that go with a skill's instructions, and the parameter by which an agent picks one."""

from functools import partial

from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from skills.catalog.admin.forms import TextBox
from skills.catalog.definitions.skill import REFERENCE
from skills.console.authoring.editor.parts import Data, Line, Places, Row, Rows
from skills.console.authoring.editor.value_rows import add_to


class ReferenceRow(Row):
    name = Line(_("File name"), placeholder="references/refunds.md", spellcheck="false")
    page = TextBox(label=_("Text"), rows=4)

    def __init__(self, posted: QueryDict | None, table: str, key: str, *, stored: Data) -> None:
        super().__init__(posted, table, key)
        name, page = self.among(list(stored.items())) or ("", "")
        self.initial = {"name": name, "page": page}

    def kept(self, name: str) -> str:
        return self.text(name) if self.changed(name) else self.initial[name]


def reference_rows(posted: QueryDict | None, base: Data) -> Rows[ReferenceRow]:
    stored = base.get("references", {})
    return Rows(posted, "references", len(stored), partial(ReferenceRow, stored=stored))


def write_references(rows: Rows[ReferenceRow], data: Data, places: Places) -> None:
    before, pages = list(data.get("references", {})), dict[str, str]()
    for row in rows if "instructions" in data["action"] else ():
        add_to(pages, row, row.kept("name"), row.kept("page"))
        places.setdefault(("references",), row["name"])
        places["references", row.kept("name")] = row["name" if row.kept("page") else "page"]
    data["references"] = pages
    if list(pages) == before:
        return
    whole = data["parameters"] = data.get("parameters") or {"type": "object"}
    fields = whole.setdefault("properties", {})
    if pages:
        declared = fields.get(REFERENCE)
        declared = declared if isinstance(declared, dict) else {"type": "string"}
        fields[REFERENCE] = declared | {"enum": list(pages)}
    else:
        fields.pop(REFERENCE, None)
        if REFERENCE in whole.get("required", []):
            whole["required"].remove(REFERENCE)
