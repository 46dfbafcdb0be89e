"""A PDF reads as its pages look, and one that we write shows what it was given."""

import io

import pypdf
import pypdfium2
import pytest
from PIL import Image
from pypdf.generic import (
    ArrayObject,
    BooleanObject,
    DictionaryObject,
    FloatObject,
    NameObject,
    NumberObject,
    TextStringObject,
)
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import cidfonts, pdfmetrics
from reportlab.pdfgen.canvas import Canvas

from countersign.errors import Refused
from skills.files.documents.reader import text_in
from skills.files.sources import Source

pdfmetrics.registerFont(cidfonts.UnicodeCIDFont("STSong-Light"))


def drawn(*lines, more=lambda canvas: None, **options):
    """Each line is x, y and text, in 12 points."""
    canvas = Canvas(None, **options)
    for x, y, text in lines:
        canvas.setFont("Helvetica" if text.isascii() else "STSong-Light", 12)
        canvas.drawString(x, y, text)
    more(canvas)
    return canvas.getpdfdata()


def as_object(it):
    match it:
        case dict():
            return DictionaryObject({NameObject(f"/{k}"): as_object(v) for k, v in it.items()})
        case list():
            return ArrayObject(map(as_object, it))
        case str():
            return NameObject(it) if it.startswith("/") else TextStringObject(it)
        case bool():
            return BooleanObject(it)
        case int():
            return NumberObject(it)
        case float():
            return FloatObject(it)
    return it


def annotated(data, *annotations, form=None, **root):
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(data))
    added = [writer.add_annotation(0, as_object(it)).indirect_reference for it in annotations]
    if form is not None:
        root["AcroForm"] = {"Fields": added} | form
    writer.root_object.update(as_object(root))
    writer.write(file := io.BytesIO())
    return file.getvalue()


def widget(name, x, y, value="", **more):
    """As a program fills it in: with a value, and no picture of it."""
    place = {"Subtype": "/Widget", "Rect": [x, y - 5, x + 100, y + 13]}
    return place | {"FT": "/Tx", "T": name, "V": value} | more


def boxes_and_choices(canvas):
    form = canvas.acroForm
    form.textfield(name="t1", value="1280.50", x=150, y=695, height=20)
    form.checkbox(name="c1", checked=True, x=50, y=668, size=12)
    form.checkbox(name="c2", x=150, y=668, size=12)
    for x, value in ((50, "a"), (150, "b")):
        form.radio(name="r", value=value, selected=value == "b", x=x, y=638, size=12)
    form.choice(
        name="d", value="2", options=[("Dollar", "1"), ("Euro", "2")], x=150, y=605, height=20
    )


def struck_and_raised(canvas):
    text = canvas.beginText(50, 700)
    for words, size, rise in (("Pay in 3060 days, 10", 12, 0), ("6", 8, 4), (" in all", 12, 0)):
        text.setFont("Helvetica", size)
        text.setRise(rise)
        text.textOut(words)
    canvas.drawText(text)
    start = 50 + canvas.stringWidth("Pay in ", "Helvetica", 12)
    canvas.rect(start, 703, 13.3, 0.6, stroke=0, fill=1)
    canvas.line(50, 698, 200, 698)  # underlined
    canvas.line(0, 673, 500, 673)  # a chart's line, through a label


def unseen(canvas):
    canvas.rect(40, 660, 200, 30, fill=1)
    canvas.setFillColorRGB(1, 1, 1)
    canvas.drawString(50, 670, "On black")
    canvas.drawString(50, 600, "Approve this")


def picture(canvas):
    canvas.drawImage(ImageReader(Image.new("RGB", (9, 9))), 0, 0, 595, 840)


def recognised(canvas):
    picture(canvas)
    (text := canvas.beginText(50, 700)).setTextRenderMode(3)
    text.textOut("Scanned terms")
    canvas.drawText(text)


def sideways(canvas):
    canvas.rotate(90)
    canvas.translate(0, -800)
    struck_and_raised(canvas)


def without_meanings(data):
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(data))
    for font in writer.pages[0]["/Resources"]["/Font"].values():
        names = [1, *(f"/g{it}" for it in range(255))]
        font.get_object().update(as_object({"Encoding": {"Differences": names}}))
    writer.write(file := io.BytesIO())
    return file.getvalue()


CHOICES = [(50, 700, "Amount"), (66, 670, "Urgent"), (166, 670, "Paid")]
CHOICES += [(66, 640, "Air"), (166, 640, "Sea"), (50, 610, "Currency")]
CELLS = [(55, 705, "Item"), (155, 705, "Buyer"), (255, 705, "Seller")]
CELLS += [(55, 685, "Sea"), (55, 670, "freight"), (255, 685, "500")]
CASES = {
    "text, boxes and choices": (
        drawn(*CHOICES, more=boxes_and_choices),
        "Amount 1280.50\n☒ Urgent ☐ Paid\n☐ Air ☒ Sea\nCurrency Euro",
        "",
    ),
    "Chinese values with no appearance": (
        annotated(
            drawn((50, 700, "姓名：________"), (250, 700, "金额："), (50, 670, "备注：")),
            widget("b", 290, 700, "壹仟元"),
            widget("a", 88, 700, "张三"),
            widget("c", 88, 670),
            widget("d", 300, 670, "/Yes", FT="/Btn"),
            widget("e", 400, 670, "secret", F=2),
            form={},
        ),
        "姓名： 张三 金额： 壹仟元\n备注： ____ ☒",
        "hidden text left out: 1. Fields not filled in: 1",
    ),
    "labels above, or none": (
        annotated(
            drawn((50, 700, "Name"), (250, 700, "Amount"), (50, 500, "End")),
            widget("a", 50, 682, "Ann"),
            widget("b", 250, 682, "5"),
            widget("c", 50, 600, "B-7", TU="Cost centre"),
            form={},
        ),
        "Name Ann Amount 5\nCost centre: B-7\nEnd",
        "",
    ),
    "a page copied out of a form": (
        annotated(drawn((50, 700, "Name")), widget("a", 100, 700, "Ann")),
        "Name Ann",
        "",
    ),
    "a flattened form": (
        drawn((50, 700, "Name:"), (50, 670, "Fee ______ a day"), (120, 701, "Ann"), (80, 672, "5")),
        "Name: Ann\nFee 5 a day",
        "",
    ),
    "fields beside XFA": (
        annotated(drawn((50, 700, "Name")), widget("a", 100, 700, "Ann"), form={"XFA": []}),
        "Name Ann",
        "not its XFA data",
    ),
    "annotations": (
        annotated(
            drawn((50, 700, "3060 days"), (50, 670, "Signed by")),
            {"Subtype": "/StrikeOut", "Rect": [50, 697, 63, 711]},
            {"Subtype": "/FreeText", "Rect": [120, 665, 220, 683], "Contents": "李四"},
            {"Subtype": "/Text", "Rect": [9, 9, 20, 20], "Contents": "Ask for 90"},
            {"Subtype": "/Ink", "Rect": [9, 9, 20, 20]},
        ),
        "60 days\nSigned by 李四\n[Comment: Ask for 90]",
        "struck-out text left out: 1. Pictures not read: 1",
    ),
    "struck and raised": (
        drawn((50, 670, "Target"), more=struck_and_raised),
        "Target\nPay in 60 days, 10^6 in all",
        "struck-out text left out: 1",
    ),
    "sideways": (drawn(more=sideways), "Pay in 60 days, 10^6 in all", "struck-out"),
    "hidden": (
        drawn((50, -50, "Off the page"), more=unseen),
        "On black",
        "hidden text left out: 2",
    ),
    "an empty cell": (
        drawn(*CELLS, more=lambda it: it.grid([50, 150, 250, 350], [720, 700, 660])),
        "Item | Buyer | Seller\nSea freight |  | 500",
        "",
    ),
    "an empty cell, with no lines": (
        drawn(*CELLS[:4], CELLS[5], (50, 600, "A sentence that runs under two of the headings")),
        "Item | Buyer | Seller\nSea |  | 500\nA sentence that runs under two of the headings",
        "",
    ),
    "a scan with a text layer": (drawn(more=recognised), "Scanned terms", ""),
    "a scan with a page number": (
        drawn((50, 20, "Page 1"), more=picture),
        "Page 1",
        "mostly a picture, which was not read: 1",
    ),
}


def read(data):
    return text_in(Source("a.pdf", data), longest=10_000)


@pytest.mark.parametrize("case", CASES)
def test_a_pdf_reads_as_its_page_looks(case):
    data, text, noted = CASES[case]
    found = read(data)
    assert found.text == text
    assert noted in " ".join(found.notes)


UNREADABLE = {
    "has a password": drawn((50, 700, "A"), encrypt="secret"),
    "XFA form": annotated(drawn((50, 700, "Please wait")), form={"XFA": []}, NeedsRendering=True),
    "fonts of page 1": without_meanings(drawn((50, 700, "Payment terms"))),
    "at most 300 pages": drawn(more=lambda it: [it.showPage() for _ in range(301)]),
}


@pytest.mark.parametrize("cause", UNREADABLE)
def test_a_pdf_that_cannot_be_read_is_refused_with_its_cause(cause):
    with pytest.raises(Refused, match=cause):
        read(UNREADABLE[cause])


def test_a_new_pdf_embeds_every_character_wherever_it_stands(office):
    words = [
        "简体",
        "繁體",
        "かなカナ",
        "한글",
        "€₹₽",
        "Łódź",
        "Việt",
        "Ωμέγα",
        "Жук",
        "✓☐→≤①✅",
        "𠮷",
    ]
    line = " ".join(words)
    markdown = (
        f"## {line}\n\n***{line}***\n\n- `{line}`\n\n```\n{line}\n```\n\n|a|\n|-|\n|{line}|x|"
    )
    result = office.call("markdown_to_pdf", markdown=markdown, title=f"{line}。")
    assert result["usage_notes"] == "Pages: 1."
    page = pypdf.PdfReader(io.BytesIO(data := office.made(result))).pages[0]
    fonts = [it.get_object() for it in page["/Resources"]["/Font"].values()]
    assert all("/FontFile2" in it["/FontDescriptor"] for it in fonts)
    text = "".join(read(data).text.split())
    assert (text.count("".join(words)), text.endswith("|x")) == (6, True)


def test_each_character_of_a_new_pdf_is_drawn_in_its_own_way(office):
    characters = "简體か₹Ж✓𠮷"
    data = office.made(office.call("markdown_to_pdf", markdown="\n\n".join(characters + "□")))
    ink = pypdfium2.PdfDocument(data)[0].render(scale=2).to_pil().convert("L")
    tops = [2 * (78 + 23 * it) for it in range(len(characters) + 1)]
    marks = [ink.crop((150, top, 190, top + 32)) for top in tops]
    assert all(it.getextrema()[0] < 100 for it in marks)
    assert len({it.tobytes() for it in marks}) == len(marks)


def test_a_new_pdf_names_the_characters_that_it_cannot_show(office):
    result = office.call("markdown_to_pdf", markdown="a `س` क", title="😀")
    assert "س U+0633, क U+0915, 😀 U+1F600." in result["usage_notes"]
    assert read(office.made(result)).text == "□\na □ □"


def test_a_table_in_a_list_keeps_its_cells(office):
    result = office.call("markdown_to_pdf", markdown="- |a|b|\n  |-|-|\n  ||d|")
    assert read(office.made(result)).text == "•\na | b\n | d"


def test_markdown_that_is_nested_too_deeply_is_refused(office):
    for markdown in (">" * 200 + " lost", "*a **b " * 300 + "c" + "** d*" * 300):
        assert "more than 60 levels" in office.call("markdown_to_pdf", markdown=markdown)["message"]


def test_a_character_that_is_drawn_last_is_read_where_it_stands():
    """As LibreOffice draws those that it takes from another font."""
    data = drawn((50, 700, "■同意\u3000\u3000不同意"), (98, 700, "□"))
    assert read(data).text == "■同意 □不同意"
