"""The frame around every page."""

import pytest
from django.template import RequestContext, Template, VariableDoesNotExist
from django.test import RequestFactory


def test_a_mistake_in_a_page_is_an_error_and_not_a_blank_page(cast):
    request = RequestFactory().get("/admin/")
    request.user, request.session = cast.admin.holder, {}

    def render(content):
        page = "{% extends 'admin/base_site.html' %}{% block content %}CONTENT{% endblock %}"
        return Template(page.replace("CONTENT", content)).render(RequestContext(request))

    assert "Plain words" in render("Plain words")
    with pytest.raises(VariableDoesNotExist):
        render("{{ 1|add:undefined }}")
