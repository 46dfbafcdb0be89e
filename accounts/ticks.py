"""Django's checkboxes without its three templates for each, as an agent is offered thousands."""

from typing import Any

from django import forms
from django.forms.utils import flatatt
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

BOX = '<div><label for="{}"><input type="checkbox" name="{}" value="{}"{}> {}</label></div>'


class Ticks(forms.CheckboxSelectMultiple):
    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        widget = self.get_context(name, value, attrs)["widget"]
        groups = ((_group(heading, boxes),) for heading, boxes, _index in widget["optgroups"])
        whole = widget["attrs"]["id"], widget["attrs"]["class"], format_html_join("", "{}", groups)
        return format_html('<div id="{}" class="{}">{}</div>', *whole)


def _group(heading: str | None, boxes: list[dict[str, Any]]) -> SafeString:
    parts = (
        (it["attrs"]["id"], it["name"], it["value"], flatatt(it["attrs"]), it["label"])
        for it in boxes
    )
    shown = format_html_join("\n", BOX, parts)
    return format_html("<div><label>{}</label>{}</div>", heading, shown) if heading else shown
