"""Small files that stand for huge ones."""

import io
import zipfile

import docx
import pypdf
import pytest
from pypdf.generic import DictionaryObject, NameObject, StreamObject

from countersign.errors import Refused
from skills.builtin.data.tables import read_table
from skills.catalog.definitions import yamltext
from skills.catalog.definitions.files import read_documents
from skills.files import sources
from skills.files.documents import reader
from skills.files.documents.reader import text_in
from skills.files.sources import Source
from skills.files.tables import workbooks
from skills.imports import bundles, documents
from tests.support.tables import as_excel

LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(30))
MERGES = "a0: &a0 {k: 1}\n" + "".join(
    f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(30)
)
SHEET, BODY = "xl/worksheets/sheet2.xml", "word/document.xml"


def as_definitions(text, name="file.yaml"):
    return read_documents(text.encode(), name)


def as_text(data):
    return text_in(Source("file", data), longest=1000)


def as_table(data):
    return read_table(Source("file", data))


def word():
    (document := docx.Document()).add_paragraph("Hello")
    document.save(file := io.BytesIO())
    return file.getvalue()


def excel():
    return as_excel([["a", "b"], [1, 2]])


def stuffed(data, name, before, filling, *, claims=None, method=zipfile.ZIP_DEFLATED):
    """The zip, with more in one of its parts."""
    with (
        zipfile.ZipFile(io.BytesIO(data)) as old,
        zipfile.ZipFile(file := io.BytesIO(), "w", method, compresslevel=1) as new,
    ):
        for part in old.namelist():
            content = old.read(part)
            new.writestr(
                part, content.replace(before, filling + before) if part == name else content
            )
        if claims:
            new.getinfo(name).file_size = claims
    return file.getvalue()


def pdf(content):
    writer, stream = pypdf.PdfWriter(), StreamObject()
    stream.set_data(content)
    page = writer.add_blank_page(100, 100)
    page[NameObject("/Contents")] = writer._add_object(stream.flate_encode(1))
    page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): DictionaryObject()})
    writer.write(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("read", [as_definitions, documents.load])
@pytest.mark.parametrize(
    ("text", "why"),
    [
        (LAUGHS, r"document holds more than (200000|3000000) values"),
        (MERGES, r"document holds more than (200000|3000000) values"),
        (f"a: &a {'x' * 20_000}\nb: [{'*a,' * 20_000}]", "more than 30000000 characters"),
        ("a: &a [*a, *a]", r"nested more than (40|100) levels"),
        ("a: " + "[" * 200 + "]" * 200, r"nested more than (40|100) levels"),
        ("[" * 200 + "]" * 200, r"nested more than (40|100) levels"),
    ],
    ids=["aliases", "merges", "long text", "circle", "deep", "deep JSON"],
)
def test_yaml_is_measured_with_its_aliases_written_out(read, text, why):
    with pytest.raises(Refused, match=why):
        read(text)


def test_many_documents_share_one_limit(monkeypatch):
    monkeypatch.setattr(yamltext, "MOST_VALUES_IN_A_FILE", 1000)
    with pytest.raises(Refused, match="line 501: The file holds more than 1000 values"):
        as_definitions("[a, b, c]\n---\n" * 300)


def test_a_file_of_definitions_has_a_size_and_a_depth():
    with pytest.raises(Refused, match="larger than 5 MB"):
        as_definitions(" " * (5 * 2**20 + 1))
    with pytest.raises(Refused, match="nested more than 40 levels"):
        as_definitions("[" * 100_000, "file.json")


def test_an_import_reads_only_so_much_of_a_zip():
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as new:
        for number in range(6):
            new.writestr(f"{number}.json", bytes(20 * 2**20 + 1))
    bundle = bundles.Bundle(bundles.members_in("all.zip", file.getvalue()))
    for member, why in zip(bundle.members, ["20 MB"] * 5 + ["100 MB"], strict=True):
        with pytest.raises(Refused, match=why):
            bundle.text_of(member)
    with pytest.raises(Refused, match="more than 20000 files"):
        bundles.Bundle(bundle.members * 4000)


@pytest.mark.parametrize(
    ("read", "make", "part", "before", "piece", "times", "most"),
    [
        (as_text, word, BODY, b"</w:body>", b"<w:p/>", 1_500_000, 1_500_000),
        (as_text, word, BODY, b"</w:body>", b'<p a="" b="" c="" d="" e=""/>', 900_001, 1_500_000),
        (as_table, excel, SHEET, b"</row>", b"<c/>", 1_500_000, 3_000_000),
        (as_table, excel, "xl/styles.xml", b"</cellXfs>", b"<xf/>", 300_000, 3_000_000),
    ],
    ids=["paragraphs", "attributes", "cells", "styles"],
)
def test_an_office_file_is_counted_before_parsing(read, make, part, before, piece, times, most):
    with pytest.raises(Refused, match=f"more than {most} XML elements"):
        read(stuffed(make(), part, before, piece * times))


def test_an_office_file_is_measured_whatever_size_it_claims(monkeypatch):
    with pytest.raises(Refused, match="larger than 200 MB"):
        as_table(stuffed(excel(), SHEET, b"</sheetData>", b"", claims=200 * 2**20))
    monkeypatch.setattr(sources, "LARGEST_UNPACKED", 2**20)
    with pytest.raises(Refused, match="larger than 200 MB"):
        as_table(stuffed(excel(), SHEET, b"</sheetData>", b" " * 2**20, claims=100))


def test_an_office_file_packed_in_a_way_that_has_no_bound_is_not_read():
    with pytest.raises(Refused, match="damaged"):
        as_table(stuffed(excel(), SHEET, b"</row>", b"", method=zipfile.ZIP_BZIP2))


def test_empty_cells_far_to_the_right_count_too(monkeypatch):
    monkeypatch.setattr(workbooks, "MOST_CELLS_SPANNED", 100_000)
    with pytest.raises(Refused, match="spans more than 100000 cells"):
        as_table(stuffed(excel(), SHEET, b"</sheetData>", b'<row><c r="XFD1"/></row>' * 10))


def test_a_pdf_is_read_in_only_so_much_memory(monkeypatch):
    monkeypatch.setattr(reader, "MOST_MEMORY", 120 * 2**20)
    with pytest.raises(Refused, match="holds no text"):
        as_text(pdf(b"q Q"))
    with pytest.raises(Refused, match="part of this PDF is too large"):
        as_text(pdf(bytes(76_000_000)))


def test_reading_stops_when_its_time_is_up(monkeypatch):
    monkeypatch.setattr(sources, "SECONDS_TO_READ", 0)
    with pytest.raises(Refused, match="takes too long to read"):
        as_text(pdf(b"q Q " * 2_000_000))
    with pytest.raises(Refused, match="takes too long to read"):
        as_text(stuffed(word(), BODY, b"</w:body>", b"<w:p/>" * 20_000))
    with pytest.raises(Refused, match="takes too long to read"):
        as_table(as_excel([[n * 7919 % 10_007] for n in range(3000)]))
