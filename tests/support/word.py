"""Word files, built from the XML that Word and WPS write."""

import io
import zipfile

OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006"
PACKAGE = "http://schemas.openxmlformats.org/package/2006"
NAMESPACES = {
    "w": "http://schemas.openxmlformats.org/wordprocessingml/2006/main",
    "r": f"{OFFICE}/relationships",
    "m": f"{OFFICE}/math",
    "mc": "http://schemas.openxmlformats.org/markup-compatibility/2006",
    "a": "http://schemas.openxmlformats.org/drawingml/2006/main",
    "wp": "http://schemas.openxmlformats.org/drawingml/2006/wordprocessingDrawing",
    "pic": "http://schemas.openxmlformats.org/drawingml/2006/picture",
    "w14": "http://schemas.microsoft.com/office/word/2010/wordml",
    "wps": "http://schemas.microsoft.com/office/word/2010/wordprocessingShape",
    "v": "urn:schemas-microsoft-com:vml",
    "o": "urn:schemas-microsoft-com:office:office",
}
ROOTS = {"header": "hdr", "footer": "ftr"}
STRIKE, HIDDEN = "<w:strike/>", "<w:vanish/>"
UP, DOWN = '<w:vertAlign w:val="superscript"/>', '<w:vertAlign w:val="subscript"/>'


def word(*blocks, **parts):
    """A part is named by its kind, and is also its relationship's id: styles, header2."""
    declared = " ".join(f'xmlns:{name}="{it}"' for name, it in NAMESPACES.items())
    kinds = {name: name.rstrip("0123456789") for name in ("document", *parts)}
    files = {}
    for name, content in (parts | {"document": f"<w:body>{_blocks(blocks)}</w:body>"}).items():
        root = ROOTS.get(kinds[name], name)
        files[f"word/{name}.xml"] = f"<w:{root} {declared}>{content}</w:{root}>"
    types = "".join(
        f'<Override PartName="/word/{name}.xml" ContentType="application/vnd.openxmlformats-'
        f'officedocument.wordprocessingml.{kind}{".main" * (kind == "document")}+xml"/>'
        for name, kind in kinds.items()
    )
    files["[Content_Types].xml"] = (
        f'<Types xmlns="{PACKAGE}/content-types"><Default Extension="rels" ContentType='
        f'"application/vnd.openxmlformats-package.relationships+xml"/>{types}</Types>'
    )
    files["_rels/.rels"] = _relationships({"word/document": "officeDocument"})
    files["word/_rels/document.xml.rels"] = _relationships({it: kinds[it] for it in parts})
    return zipped(files)


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def _relationships(kinds):
    listed = "".join(
        f'<Relationship Id="{name}" Type="{NAMESPACES["r"]}/{kind}" Target="{name}.xml"/>'
        for name, kind in kinds.items()
    )
    return f'<Relationships xmlns="{PACKAGE}/relationships">{listed}</Relationships>'


def _blocks(blocks):
    return "".join(it if it.startswith("<") else p(it) for it in blocks)


def w(tag, *content, **attributes):
    given = "".join(f' w:{name}="{value}"' for name, value in attributes.items())
    return f"<w:{tag}{given}>{''.join(content)}</w:{tag}>"


def r(content, *looks):
    inner = content if content.startswith("<") else f'<w:t xml:space="preserve">{content}</w:t>'
    return w("r", w("rPr", *looks), inner)


def p(*runs, has=""):
    return w("p", w("pPr", has), *(it if it.startswith("<") else r(it) for it in runs))


def cell(*blocks, has=""):
    return w("tc", w("tcPr", has), _blocks(blocks) or p())


def row(*cells, has=""):
    return w("tr", w("trPr", has), *(it if it.startswith("<") else cell(it) for it in cells))


def table(*rows, columns=3):
    return w("tbl", w("tblPr"), w("tblGrid", w("gridCol", w=2000) * columns), *rows)


def style(name, *content, type="paragraph"):
    return w("style", w("name", val=name), *content, type=type, styleId=name)


def field(instruction, result="", data=""):
    shown = r(w("fldChar", fldCharType="separate")) + (result if "<" in result else r(result))
    return (
        r(w("fldChar", data and w("ffData", data), fldCharType="begin"))
        + (instruction if "<" in instruction else r(w("instrText", instruction)))
        + (shown if result else "")
        + r(w("fldChar", fldCharType="end"))
    )


def control(has, *content):
    return w("sdt", w("sdtPr", has), w("sdtContent", *content))


def level(depth, kind, text, *more, start=1):
    said = w("start", val=start), w("numFmt", val=kind), *more, w("lvlText", val=text)
    return w("lvl", *said, ilvl=depth)


def scheme(number, *levels):
    return w("abstractNum", *levels, abstractNumId=number)


def num(number, of, *overrides):
    return w("num", w("abstractNumId", val=of), *overrides, numId=number)


def in_list(number=1, depth=0):
    return w("numPr", w("ilvl", val=depth), w("numId", val=number))


def item(text, depth=0, number=1):
    return p(text, has=in_list(number, depth))
