"""Backends and models that answer with too much, or never finish."""

import gzip
import json
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from skills.catalog.models import LanguageModel
from skills.llm.client import ModelError, complete, embed, text_of
from tests.support.calls import LOOK, ending, look
from tests.support.library import define
from tests.support.servers import Answer, says

HELLO = [{"role": "user", "content": "Hello"}]


def padded(value, size, *, packed=False, status=200):
    body = json.dumps(value).encode().ljust(size)
    if packed:
        return Answer(gzip.compress(body, 1), status, {"Content-Encoding": "gzip"})
    return Answer(body, status)


def model_at(url, **more):
    define({"kind": "model", "name": "it", "base_url": f"{url}/v1", "model": "m", **more})
    return LanguageModel.objects.get(name="it")


@pytest.mark.parametrize("packed", [False, True])
def test_a_backends_reply_has_at_most_2_mb(cast, backend, packed):
    backend.on(LOOK, padded({}, 2 * 2**20, packed=packed), padded({}, 2 * 2**20 + 1, packed=packed))
    assert ending(look(cast).json()) == ("success", "ok")
    assert "larger than 2 MB" in look(cast).json()["message"]


@pytest.mark.parametrize(("packed", "status"), [(False, 200), (True, 200), (True, 500)])
def test_a_models_reply_has_at_most_4_mb_and_is_not_asked_for_again(model, packed, status):
    model.will(
        padded(says("Hi"), 4 * 2**20, packed=packed),
        padded(says("Hi"), 4 * 2**20 + 1, packed=packed, status=status),
    )
    asked = model_at(model.url)
    assert text_of(complete(asked, HELLO, []).message) == "Hi"
    with pytest.raises(ModelError, match="sent a reply of more than 4 MB") as refusal:
        complete(asked, HELLO, [])
    assert (refusal.value.may_pass, len(model.prompts)) == (False, 2)


def test_embeddings_have_at_most_32_mb(model):
    vectors = {"data": [{"embedding": [1]}]}
    sizes = (5 * 2**20, 32 * 2**20 + 1)
    model.on("POST /v1/embeddings", *(padded(vectors, size, packed=True) for size in sizes))
    asked = model_at(model.url, embedding_model="e")
    assert embed(asked, ["a"], timeout=60) == [[1.0]]
    with pytest.raises(ModelError, match="more than 32 MB"):
        embed(asked, ["a"], timeout=60)


class Trickle(BaseHTTPRequestHandler):
    def do_POST(self):
        self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
        try:
            while True:
                self.wfile.write(b" ")
                time.sleep(0.01)
        except ConnectionError:
            pass


def test_a_model_that_keeps_sending_spaces_still_meets_its_timeout():
    with HTTPServer(("127.0.0.1", 0), Trickle) as server:
        Thread(target=server.handle_request, daemon=True).start()
        asked = model_at(f"http://127.0.0.1:{server.server_port}", embedding_model="e")
        with pytest.raises(ModelError, match=r"did not answer within 0\.3 seconds"):
            embed(asked, ["a"], timeout=0.3)
