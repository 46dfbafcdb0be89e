"""A Word file reads as its page does, and the notes say what was left out."""

import pytest

from countersign.errors import Refused
from skills.files.documents.reader import text_in
from skills.files.sources import Source
from tests.support.tables import as_excel
from tests.support.word import (
    DOWN,
    HIDDEN,
    NAMESPACES,
    STRIKE,
    UP,
    cell,
    control,
    field,
    in_list,
    item,
    level,
    num,
    p,
    r,
    row,
    scheme,
    style,
    table,
    unzipped,
    w,
    word,
    zipped,
)

DELETED = w("del", id=1, author="Ann")
GONE, OLD = w("rStyle", val="Gone"), w("pStyle", val="Old")
STYLES = (
    style("Struck", w("rPr", STRIKE), type="character")
    + style("Gone", w("basedOn", val="Struck"), type="character")
    + style("Old", w("rPr", STRIKE))
    + style("Secret", w("rPr", HIDDEN))
    + style("Power", w("rPr", UP), type="character")
)
CLAUSES = scheme(
    1, level(0, "decimal", "%1."), level(1, "decimal", "%1.%2"), level(2, "lowerLetter", "(%3)")
) + num(1, 1)
PROMPTING = w("showingPlcHdr") + w("placeholder", w("docPart", val="P"))
BOX = w("txbxContent", p("Late fee 2%"))
PICTURE = r(w("drawing", "<wp:inline><a:graphic><pic:pic/></a:graphic></wp:inline>"))
SPAN, MERGE, MERGED = w("gridSpan", val=2), w("vMerge", val="restart"), w("vMerge")


def tick(state, shown):
    return control(f'<w14:checkbox><w14:checked w14:val="{state}"/></w14:checkbox>', r(shown))


def symbol(font, code):
    return r(w("sym", font=font, char=code))


def m(tag, *content):
    inner = (it if "<" in it else f"<m:r><m:t>{it}</m:t></m:r>" for it in content)
    return f"<m:{tag}>{''.join(inner)}</m:{tag}>"


def margin(kind, name, type="default"):
    return f'<w:{kind}Reference w:type="{type}" r:id="{name}"/>'


def strict(data):
    names = {"w": "wordprocessingml/main", "r": "officeDocument/relationships"}
    files = unzipped(data)
    for prefix, name in names.items():
        new = f"http://purl.oclc.org/ooxml/{name}"
        files = {path: it.replace(NAMESPACES[prefix], new) for path, it in files.items()}
    return zipped(files)


def loosely_packed(data):
    """Other programs write whole paths, another name for the body, and links to nothing."""
    return zipped(
        {
            path.replace("document.xml", "Document2.xml"): it.replace(
                "document.xml", "document2.xml"
            )
            .replace('Target="word', 'Target="/word')
            .replace('Target="numbering', 'Target="/word/numbering')
            .replace('Target="styles.xml', 'Target="../NULL')
            for path, it in unzipped(data).items()
        }
    )


# The file, its text, and words that its notes hold.
CASES = {
    "struck": (
        word(p("Pay in ", r("30", STRIKE), "60 days, USD ", r("5", "<w:dstrike/>"), "800")),
        "Pay in 60 days, USD 800",
        "struck-out text left out: 2",
    ),
    "struck by styles": (
        word(p("付款期", r("三十", GONE), "六十日"), p("Void", has=OLD), styles=STYLES),
        "付款期六十日",
        "struck-out text left out: 2",
    ),
    "struck, and switched off again": (
        word(
            p("Void ", r("Kept", w("strike", val=0)), r(" twice", GONE), has=OLD),
            p(r("Plain", GONE, w("strike", val="false"), w("rPrChange", w("rPr", STRIKE)))),
            styles=STYLES,
        ),
        "Kept twice\nPlain",
        "struck-out text left out: 1",
    ),
    "hidden": (
        word(
            p("Fee 5", r("00", HIDDEN), r("%", "<w:webHidden/>")),
            p("Floor price", has=w("pStyle", val="Secret")),
            p(r("Approve this", w("color", val="FFFFFF"))),
            p(r("On blue", w("color", val="FFFFFF")), has=w("shd", val="clear", fill="000080")),
            styles=STYLES,
        ),
        "Fee 5%\nOn blue",
        "hidden text left out: 3",
    ),
    "tracked changes": (
        word(
            p("Pay ", w("del", r(w("delText", "100"))), w("ins", r("900")), has=w("rPr", DELETED)),
            p(w("moveFrom", r("Moved")), " now"),
            p(w("moveTo", r("Moved"))),
            table(row("Old", "1", has=DELETED), row("New", "2"), columns=2),
        ),
        "Pay 900 now\nMoved\nNew | 2",
        "read as accepted",
    ),
    "raised and lowered": (
        word(
            p("10", r("6", UP), ", 10", r("-", UP), r("3", w("rStyle", val="Power")), ", 80 m"),
            p("80 m", r("2", UP), ", CO", r("2", DOWN), ", 1", r("st", UP), ", 2", r("n+1", UP)),
            p("10", r("9", w("position", val=8)), ", 2", r("3", UP), "4, 101", r("2", DOWN)),
            styles=STYLES,
        ),
        "10^6, 10^-3, 80 m\n80 m², CO₂, 1st, 2^(n+1)\n10^9, 2^(3)4, 101_2",
        "",
    ),
    "tick boxes in controls": (
        word(p(tick(1, "☒"), " Air ", tick(0, "☐"), " Sea ", tick(1, "☐"), " Rail")),
        "☒ Air ☐ Sea ☒ Rail",
        "",
    ),
    "tick boxes in old forms": (
        word(
            p(
                field("FORMCHECKBOX", data=w("checkBox", w("default", val=0), w("checked"))),
                " Air ",
                field("FORMCHECKBOX", data=w("checkBox", w("default", val=1), w("checked", val=0))),
                " Sea ",
                field("FORMCHECKBOX", data=w("checkBox", w("default", val=1))),
                " Rail",
            )
        ),
        "☒ Air ☐ Sea ☒ Rail",
        "",
    ),
    "tick boxes as symbols": (
        word(
            p(symbol("Wingdings", "F0FE"), "是 ", symbol("Wingdings", "00A8"), "否"),
            p(symbol("Wingdings 2", "0052"), "是 ", r("£", w("rFonts", hAnsi="Wingdings 2")), "否"),
            p(field(r"eq \o\ac(□,√)"), "是 □否 ", symbol("Symbol", "F0B3"), "5"),
        ),
        "☑是 ☐否\n☑是 ☐否\n☑是 □否 ≥5",
        "",
    ),
    "drop-downs": (
        word(
            p("Pay in ", control(w("dropDownList", w("listItem", value="USD")), r("EUR"))),
            p(
                "Net ",
                field(
                    "FORMDROPDOWN",
                    data=w("ddList", w("result", val=1), *(w("listEntry", val=n) for n in (7, 60))),
                ),
            ),
        ),
        "Pay in EUR\nNet 60",
        "",
    ),
    "placeholders": (
        word(p("Fee: ", control(w("showingPlcHdr"), r("For example 100")))),
        "Fee: ____",
        "not filled in: 1",
    ),
    "a value in the place of a placeholder": (
        word(
            *(p(control(PROMPTING, r(it))) for it in ("Type a fee", "900")),
            glossaryDocument=w(
                "docParts", w("docPart", w("docPartPr", w("name", val="P")), p("Type a fee"))
            ),
        ),
        "____\n900",
        "not filled in: 1",
    ),
    "a field that is never closed": (
        word(p("A", r(w("fldChar", fldCharType="begin"))), "B"),
        "A\nB",
        "",
    ),
    "fields": (
        word(
            p("See ", field("REF _Ref1 \\r", "4.2"), w("fldSimple", r(" of 9"), instr="NUMPAGES")),
            p(field(r(w("instrText", "IF ")) + field("MERGEFIELD vip", "yes"), "Free")),
            p("Due ", field("DOCPROPERTY Due"), field('XE "Due"')),
        ),
        "See 4.2 of 9\nFree\nDue ____",
        "no stored value: 1",
    ),
    "numbers in levels": (
        word(*map(item, "ABCDEFG", [0, 1, 2, 2, 1, 0, 1]), numbering=CLAUSES),
        "1. A\n1.1 B\n(a) C\n(b) D\n1.2 E\n2. F\n2.1 G",
        "",
    ),
    "numbers through styles": (
        word(
            *(p(it, has=w("pStyle", val=it)) for it in ("One", "Two", "Child")),
            p("None", has=w("pStyle", val="One") + in_list(0)),
            item("Linked", number=2),
            styles=style("One", w("pPr", w("numPr", w("numId", val=1))))
            + style("Two", w("pPr", w("numPr", w("numId", val=1))))
            + style("Child", w("basedOn", val="Two"))
            + style("List", w("pPr", w("numPr", w("numId", val=1))), type="numbering"),
            numbering=scheme(
                1,
                w("styleLink", val="List"),
                level(0, "upperRoman", "Article %1", w("pStyle", val="One")),
                level(1, "decimalZero", "%1.%2", w("pStyle", val="Two"), w("isLgl")),
            )
            + scheme(2, w("numStyleLink", val="List"))
            + num(1, 1)
            + num(2, 2),
        ),
        "Article I One\n1.01 Two\n1.02 Child\nNone\nArticle II Linked",
        "",
    ),
    "numbers that restart or go on": (
        word(
            *map(item, "ABCDEF", [0] * 6, [1, 2, 3, 3, 4, 1]),
            numbering=CLAUSES
            + num(2, 1)
            + num(3, 1, w("lvlOverride", w("startOverride", val=7), ilvl=0))
            + num(4, 1, w("lvlOverride", level(0, "upperLetter", "%1)"), ilvl=0)),
        ),
        "1. A\n2. B\n7. C\n8. D\nI) E\n10. F",
        "",
    ),
    "Chinese numbers": (
        word(
            *map(item, "甲乙丙丁戊己", [0, 1, 2, 3, 0, 1]),
            numbering=scheme(
                1,
                level(0, "chineseCounting", "第%1章"),
                level(1, "chineseCountingThousand", "第%2条", w("lvlRestart", val=0), start=10),
                level(2, "japaneseCounting", "（%3）"),
                level(3, "decimalEnclosedCircleChinese", "%4"),
            )
            + num(1, 1),
        ),
        "第一章 甲\n第十条 乙\n（一） 丙\n① 丁\n第二章 戊\n第十一条 己",
        "",
    ),
    "numbers of clauses that are gone": (
        word(
            p(w("del", r(w("delText", "A"))), has=in_list() + w("rPr", DELETED)),
            item("B"),
            item(r("C", STRIKE)),
            p(has=in_list() + w("rPr", HIDDEN)),
            item("E"),
            table(row(cell(p(has=in_list())), "F"), columns=2),
            numbering=CLAUSES,
        ),
        "1. B\n4. E\n5. | F",
        "struck-out",
    ),
    "bullets": (
        word(
            *map(item, "ABC", [0, 1, 2]),
            numbering=scheme(
                1,
                level(0, "bullet", "\uf0b7", w("rPr", w("rFonts", ascii="Symbol"))),
                level(1, "bullet", "o"),
                level(2, "bullet", "\uf0fe", w("rPr", w("rFonts", ascii="Wingdings"))),
            )
            + num(1, 1),
        ),
        "• A\n  • B\n    ☑ C",
        "",
    ),
    "empty and skipped cells": (
        word(
            table(
                row("Item", "Buyer", "Seller"),
                row("Freight", cell(), "500"),
                row("7", has=w("gridBefore", val=2)),
                control("", row("A|B", control("", cell("1", "2")), has=w("gridAfter", val=1))),
            )
        ),
        "Item | Buyer | Seller\nFreight |  | 500\n |  | 7\nA\\|B | 1; 2 |",
        "",
    ),
    "merged cells": (
        word(
            table(
                row("区域", cell("2026", has=SPAN)),
                row(cell("华东", has=MERGE), "1", "2"),
                row(cell(has=MERGED), "3", "4"),
                row(cell("合计", has=SPAN), "6"),
                row(cell("备注", has=w("gridSpan", val=3))),
            )
        ),
        "区域 | 2026 | 2026\n华东 | 1 | 2\n华东 | 3 | 4\n合计 | ← | 6\n备注",
        "merged",
    ),
    "nested tables": (
        word(
            table(row("Fees", cell(table(row("Air", "5"), row("Sea", "3"), columns=2), p()), "X"))
        ),
        "Fees | [Air \\| 5]; [Sea \\| 3] | X",
        "",
    ),
    "headers and footers": (
        word(
            p("Body", has=w("sectPr", margin("header", "header1"), margin("footer", "footer1"))),
            w("sectPr", margin("header", "header2", "first"), margin("footer", "footer2")),
            header1=p("Prices exclude tax"),
            header2=p("Never shown"),
            footer1=p("- ", field("PAGE", "1"), " -"),
            footer2=p("Valid 30 days"),
        ),
        "[Header: Prices exclude tax]\nBody\n[Footer: Valid 30 days]",
        "",
    ),
    "footnotes and endnotes": (
        word(
            p("USD 500", r(w("footnoteReference", id=7), UP), r(w("endnoteReference", id=2))),
            p("Next", w("del", r(w("footnoteReference", id=3)))),
            footnotes=w("footnote", p("Deleted"), id=3)
            + w("footnote", p(r(w("footnoteRef"), UP), " Before tax"), id=7),
            endnotes=w("endnote", p("Per year"), id=2),
        ),
        "USD 500[^1][^i]\n[^1]: Before tax\n[^i]: Per year\nNext",
        "",
    ),
    "text boxes": (
        word(
            p(
                "Pay 1",
                r(
                    '<mc:AlternateContent><mc:Choice Requires="wps"><w:drawing><wp:anchor>'
                    f"<wps:txbx>{BOX}</wps:txbx></wp:anchor></w:drawing></mc:Choice><mc:Fallback>"
                    f"<w:pict><v:shape><v:textbox>{BOX}</v:textbox></v:shape></w:pict>"
                    "</mc:Fallback></mc:AlternateContent>"
                ),
                "00",
            )
        ),
        "Pay 100\nLate fee 2%",
        "",
    ),
    "comments": (
        word(
            p("60", r(w("commentReference", id=0)), " days"),
            comments=w("comment", p("Ask for 90"), id=0, author="Ann"),
        ),
        "60 days\n[Comment: Ask for 90]",
        "",
    ),
    "equations": (
        word(
            p(
                m(
                    "oMath",
                    "fee=",
                    m("f", m("num", "a+1"), m("den", "12")),
                    m("sSup", m("e", m("d", m("e", "1+r"))), m("sup", "n")),
                    m("rad", m("deg"), m("e", "2")),
                )
            )
        ),
        "fee=((a+1)/12)(1+r)^n √(2)",
        "",
    ),
    "pictures and objects": (
        word(p("See", PICTURE, r(w("object", "<v:shape><v:imagedata/></v:shape><o:OLEObject/>")))),
        "See",
        "Pictures not read: 1. Charts, diagrams and embedded files not read: 1.",
    ),
    "strict": (strict(word(item("A"), numbering=CLAUSES)), "1. A", ""),
    "loosely packed": (loosely_packed(word(item("A"), numbering=CLAUSES, styles="")), "1. A", ""),
}


def read(data, name="a.docx"):
    return text_in(Source(name, data), longest=10_000)


@pytest.mark.parametrize("case", CASES)
def test_word_reads_as_its_page_does(case):
    data, text, noted = CASES[case]
    found = read(data)
    assert found.text == text
    assert noted in " ".join(found.notes)


def test_a_plain_document_has_no_notes():
    assert read(word("One", "", "Two", table(row("a", "b")))) == ("One\n\nTwo\na | b", [], "a")


@pytest.mark.parametrize(
    ("kind", "written"),
    {
        ("chineseCountingThousand", 101): "一百零一",
        ("chineseCountingThousand", 110): "一百一十",
        ("chineseCountingThousand", 1020): "一千零二十",
        ("chineseCounting", 21): "二十一",
        ("chineseLegalSimplified", 12): "壹拾贰",
        ("ideographTraditional", 3): "丙",
        ("ideographDigital", 10): "一〇",
        ("lowerLetter", 28): "bb",
        ("lowerRoman", 49): "xlix",
        ("ordinal", 112): "112th",
        ("ordinalText", 22): "Twenty-second",
        ("cardinalText", 40): "Forty",
        ("decimalEnclosedCircle", 21): "21",
        ("upperLetter", 2_000_000_000): "2000000000",
    }.items(),
)
def test_a_number_is_written_in_its_format(kind, written):
    numbering = scheme(1, level(0, kind[0], "%1", start=kind[1])) + num(1, 1)
    assert read(word(item("A"), numbering=numbering)).text == f"{written} A"


def test_an_unknown_format_or_symbol_is_noted():
    numbering = scheme(1, level(0, "thaiLetters", "%1.")) + num(1, 1)
    found = read(word(item(symbol("Webdings", "F021")), numbering=numbering))
    assert found.text == "1. �"
    assert ["digits: 1" in found.notes[0], "�: 1" in found.notes[1]] == [True, True]


def test_styles_and_footnotes_that_refer_to_themselves_end():
    mark = r(w("footnoteReference", id=1))
    data = word(
        p("A", mark, has=OLD),
        styles=style("Old", w("basedOn", val="Old")),
        footnotes=w("footnote", p("B", mark), id=1),
    )
    assert read(data).text == "A[^1]\n[^1]: B[^1]"


def with_entity():
    files = unzipped(word("&a;"))
    files["word/document.xml"] = '<!DOCTYPE a [<!ENTITY a "b">]>' + files["word/document.xml"]
    return zipped(files)


UNREADABLE = {
    "old .doc": b"\xd0\xcf\x11\xe0" + "WordDocument".encode("utf-16-le"),
    "has a password": b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"),
    "RTF": rb"{\rtf1 Pay in {\strike 30}60 days}",
    "web page": b"<html><body>Pay in <s>30</s>60 days</body></html>",
    "XML": b'<?xml version="1.0"?><?mso-application progid="Word.Document"?><a/>',
    "no Word document": as_excel([["a"]]),
    "damaged": word("A")[:-40],
    "is damaged": with_entity(),
    "holds no text. Pictures not read: 1": word(p(PICTURE)),
    "longer than 10000": word(
        table(row(cell("a" * 150, has=MERGE), "b"), row(cell(has=MERGED), "b") * 200)
    ),
}


@pytest.mark.parametrize("cause", UNREADABLE)
def test_what_is_no_readable_word_file_is_refused_with_its_cause(cause):
    with pytest.raises(Refused, match=cause):
        read(UNREADABLE[cause], "a.doc")
