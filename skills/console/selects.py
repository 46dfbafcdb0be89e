"""Lists to choose from that stay quick with a catalog of thousands of skills."""

from html import escape
from typing import Any

from django import forms
from django.forms.utils import flatatt
from django.utils.html import format_html
from django.utils.safestring import SafeString


class LongSelect(forms.Select):
    """A fast select for thousands of options. Django's would render two templates for each."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        chosen = self.format_value(value) or []

        def option(key: str, label: Any) -> str:
            if isinstance(label, list):
                inner = "".join(option(*it) for it in label)
                return f'<optgroup label="{escape(key.strip())}">{inner}</optgroup>'
            selected = " selected" if key in chosen else ""
            return f'<option value="{escape(key)}"{selected}>{escape(str(label))}</option>'

        return format_html(
            '<select name="{}"{}>{}</select>',
            name,
            flatatt(self.build_attrs(self.attrs, attrs)),
            SafeString("".join(option(*it) for it in self.choices)),
        )
