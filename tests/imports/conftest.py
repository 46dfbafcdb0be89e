"""Writing a source to a file, and importing it."""

import json

import pytest

from tests.support.imports import carry_through, grant_all, run_import


@pytest.fixture
def write(tmp_path):
    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture
def bring(cast, write):
    """Import a document on the shop's connection."""

    def bring_document(document, *, publish=False, name="source.json"):
        options = ["--connection=shop", *(["--publish"] if publish else [])]
        report = run_import(write(name, document), *options)
        if publish:
            grant_all()
        return report

    return bring_document


@pytest.fixture
def send(bring, cast, backend):
    """What the backend receives when the document's one operation is called."""

    def send_one(source, arguments):
        assert bring(source, publish=True)["rejected"] == []
        result = carry_through(cast, "it", arguments)
        assert len(backend.received) == 1, result
        return backend.received[0]

    return send_one
