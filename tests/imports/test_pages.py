"""Importing in the console: a preview first, and only what was ticked."""

import io
import json
import zipfile

from django.core.files.uploadedfile import SimpleUploadedFile

from skills.catalog.models import Skill
from tests.support.browser import PHONE, fits_its_width
from tests.support.cast import events
from tests.support.forms import Form
from tests.support.library import connection, define

SOURCE = "/admin/import/"
TOOLS = json.dumps([{"name": it, "description": f"<i>{it}</i>"} for it in ("pay", "ship", "shop")])


def paste(person, text=TOOLS, connection="shop"):
    posted = {"source": "text", "text": text, "connection": connection}
    return person.console.post(SOURCE, posted, follow=True)


def test_an_author_previews_narrows_and_takes_some(cast, browse):
    page = browse(cast.author, SOURCE, viewport=PHONE)
    page.set_input_files(
        "[name=files]", {"name": "a.json", "mimeType": "", "buffer": TOOLS.encode()}
    )
    page.select_option("[name=connection]", "shop")
    page.click("text=Preview")
    page.fill("#narrow", "sh")
    page.click("#tick-shown")
    assert not Skill.objects.filter(name="pay").exists()
    assert (page.inner_text("#ticked"), fits_its_width(page)) == ("1", True)
    page.click("text=Import the ticked skills")
    page.wait_for_selector("text=Saved as drafts")
    assert "<i>pay</i>" in page.inner_text(".cs-offers")
    assert [(it["skill"], it["actor"]["name"]) for it in events("skill.imported")] == [
        ("pay", "author")
    ]


def test_the_preview_names_the_connection_if_the_skills_use_one(cast):
    assert "go to the connection <strong>shop</strong>" in paste(cast.author).text
    instructions = paste(cast.author, "---\nname: tea\ndescription: Brews.\n---\nBoil water.").text
    assert "Brews." in instructions
    assert "go to the connection" not in instructions


def test_reloading_after_an_import_does_not_offer_all_the_rest_ticked(cast):
    url, sent = paste(cast.author).request["PATH_INFO"], {"take": "0", "csrfmiddlewaretoken": "a"}
    cast.author.console.post(url, sent)

    assert cast.author.console.post(url, sent).url == "/admin/catalog/skill/"


def test_a_mistake_keeps_what_was_pasted(cast):
    for response, cause in [
        (paste(cast.author, connection=""), "Choose where these skills"),
        (paste(cast.author, TOOLS[:-2]), "not valid JSON"),
    ]:
        assert (cause in response.text, "&lt;i&gt;ship" in response.text) == (True, True)


def test_a_preview_is_its_readers_alone_and_needs_the_connections_group(cast, backend):
    url = paste(cast.author).request["PATH_INFO"]
    assert cast.admin.console.post(url, {"take": "0"}).status_code == 403
    define(connection(backend, author_groups=["finance"]))
    assert "Only members of finance" in cast.author.console.post(url, {"take": "0"}).text
    assert "connection" in paste(cast.author).context["form"].errors
    assert not Skill.objects.filter(name="pay").exists()


def test_a_skill_md_goes_in_survives_the_editor_and_comes_out(cast):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("SKILL.md", "---\nname: tea\ndescription: Brews.\n---\nSee a.md")
        archive.writestr("a.md", "Hot.")
    posted = {"source": "files", "files": SimpleUploadedFile("tea.zip", content.getvalue())}
    cast.author.console.post(cast.author.console.post(SOURCE, posted).url, {"take": "0"})
    skill = Skill.objects.get(name="tea")

    Form(cast.author, f"/admin/catalog/skill/{skill.id}/change/").submit()

    assert Skill.objects.get(name="tea").revision == 1
    download = cast.auditor.console.get(f"/admin/export/{skill.id}/")
    assert zipfile.ZipFile(io.BytesIO(download.getvalue())).read("tea/a.md") == b"Hot.\n"


def test_a_chinese_author_reads_notes_in_chinese_and_the_log_keeps_english(cast):
    console, chinese = cast.author.console, {"Accept-Language": "zh-CN"}
    posted = {"source": "text", "text": '[{"name": "pay"}]', "connection": "shop"}
    url = console.post(SOURCE, posted, headers=chinese).url
    page = console.post(url, {"take": "0"}, headers=chinese).text
    assert ("It has no description" in page, "描述" in page) == (False, True)
    assert events("skill.imported")[0]["notes"] == ["It has no description, so write one."]


def test_the_try_page_names_an_imported_field_in_words_and_says_when_it_takes_json(cast, bring):
    fields = {"photoUrls": {"type": "string"}, "category": {"type": "object"}}
    bring([{"name": "pay", "parameters": {"properties": fields}}])
    page = cast.author.console.get(f"/admin/catalog/skill/{Skill.objects.get(name='pay').id}/try/")
    assert ("Photo urls" in page.text, page.text.count("Enter JSON.")) == (True, 1)


def many_operations(count):
    tags = ["orders", "退款", 'a "<b>" tag']
    paths = {
        f"/things/{n}": {
            "get": {"operationId": f"op{n}", "summary": f"Reads part {n}.", "tags": [tags[n % 3]]}
        }
        for n in range(count)
    }
    return json.dumps({"swagger": "2.0", "paths": paths | {"/odd": {"options": {}}}})


def test_ticks_survive_searching_and_filtering_by_keyboard(cast, browse):
    url = paste(cast.author, many_operations(30)).request["PATH_INFO"]
    page = browse(cast.author, url, viewport=PHONE)

    def shown():
        return page.locator(".cs-offers > :visible .cs-strong").all_inner_texts()

    page.select_option("#tag", 'a "<b>" tag')
    page.fill("#narrow", "ＴＨＩＮＧＳ/1 reads")
    assert shown() == ["op11", "op14", "op17"]
    assert page.inner_text(".cs-actions [role=status]") == (
        "Showing 3 of 31. Also ticked, but not shown: 27."
    )
    page.press("#tick-only", "Enter")
    for key in ("j", "j", "Space"):
        page.keyboard.press(key)
    assert page.evaluate("document.getElementById('tick-shown').indeterminate")
    page.select_option("#tag", "退款")
    page.press("#tick-shown", "Space")
    page.fill("#narrow", "no such thing")
    assert (shown(), page.is_visible("#none-shown"), fits_its_width(page)) == ([], True, True)
    page.fill("#narrow", "")
    page.select_option("#tag", "")
    page.select_option("#show", "rejected")
    assert shown() == ["OPTIONS /odd"]
    page.select_option("#show", "ticked")
    ticked = ["op1", "op10", "op11", "op13", "op16", "op17", "op19"]
    assert shown() == ticked

    page.fill("#narrow", "op10")
    page.press("text=Skip the list", "Enter")
    page.keyboard.press("Enter")
    page.wait_for_selector("text=Saved as drafts")
    assert sorted(it["skill"] for it in events("skill.imported")) == ticked


def test_importing_with_nothing_ticked_does_not_tick_everything_again(cast):
    url = paste(cast.author).request["PATH_INFO"]
    assert cast.author.console.get(url).text.count(" checked>") == 3
    assert " checked>" not in cast.author.console.post(url).text
