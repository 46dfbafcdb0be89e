"""Requests that are too large or too deep, at each entrance of a real web process."""

import json
import socket

import pytest
import urllib3

from tests.support.calls import EAST

MB = 2**20
CALL = {"skill": "list_pending_refunds", "arguments": EAST}
PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
JSON = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
TOKEN = {"Cookie": "csrftoken=" + "a" * 32}


def post(web, path, body, headers, *, chunked=False):
    body = iter([body[:10], body[10:]]) if chunked else body
    return urllib3.request(
        "POST", web.url + path, body=body, headers=headers, retries=False, timeout=60
    )


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(("path", "message"), [("/api/v1/calls", CALL), ("/mcp", PING)])
def test_json_has_at_most_1_mb_and_40_levels(cast, web, path, message, chunked):
    def send(text):
        headers = JSON | {"Authorization": f"Bearer {cast.agent.key}"}
        return post(web, path, text.encode(), headers, chunked=chunked)

    assert send(json.dumps(message).ljust(MB)).status == 200
    large, deep = send(json.dumps(message).ljust(MB + 1)), send("[" * 41 + "]" * 41)
    assert (large.status, deep.status) == (413, 400)
    assert b"1048576 bytes" in large.data
    assert b"more than 40 levels" in deep.data


@pytest.mark.parametrize(
    ("body", "why"),
    [(b"a=" + b"a" * MB, b"at most 1 MB of text"), (b"a=1&" * 10_001, b"at most 10000 fields")],
    ids=["text", "fields"],
)
def test_a_form_that_is_too_large_gets_a_page_that_says_so(web, body, why):
    headers = TOKEN | {"Content-Type": "application/x-www-form-urlencoded"}
    response = post(web, "/admin/login/", body, headers)
    assert (response.status, why in response.data) == (413, True)


def test_too_many_files_are_refused(web):
    body, kind = urllib3.encode_multipart_formdata([("files", ("a.txt", "a"))] * 101)
    response = post(web, "/admin/login/", body, TOKEN | {"Content-Type": kind})
    assert (response.status, b"at most 100 files" in response.data) == (413, True)


@pytest.mark.parametrize(
    ("path", "size", "why"), [("/admin/login/", 257, b"256 MB"), ("/api/v1/files", 51, b"50 MB")]
)
def test_an_upload_is_refused_by_its_length_before_any_of_it_is_sent(cast, web, path, size, why):
    headers = {
        "Authorization": f"Bearer {cast.agent.key}",
        "Content-Type": "multipart/form-data; boundary=b",
        "Content-Length": str(size * MB),
        "Connection": "close",
    }
    response = post(web, path, b"", TOKEN | headers)
    assert (response.status, why in response.data) == (413, True)


def test_headers_that_never_end_are_cut_off(web):
    address = urllib3.util.parse_url(web.url)
    with socket.create_connection((address.host, address.port), timeout=60) as connection:
        connection.sendall(
            b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nLong: ".ljust(2**16 + 1, b"a")
        )
        assert connection.recv(12) == b"HTTP/1.1 400"
