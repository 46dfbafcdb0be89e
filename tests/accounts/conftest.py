"""A person with a password, a visitor at the sign-in page, and an identity provider on loopback."""

import base64
import hashlib
import json
import os
import re
import secrets
import time
from unittest.mock import patch
from urllib.parse import parse_qsl, unquote_plus, urlencode

import jwt
import pytest
import urllib3
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP
from django.test import Client

from accounts.identity_provider import identity_provider
from accounts.people import add_person
from audit.actors import OPERATOR
from tests.support.servers import Answer, Backend


class Visitor(Client):
    """Someone with a browser and an authenticator app."""

    PASSWORD = "correct-horse-1"

    def sign_in(self, username="lin", password=PASSWORD, next="/admin/", **more):
        typed = {"username": username, "password": password, "next": next}
        return self.post("/admin/login/", typed, **more)

    def sign_in_through_provider(self):
        page = self.get("/admin/login/oidc/", {"next": "/admin/security/"})
        return self.get(urllib3.request("GET", page.url, redirect=False).headers["Location"])

    def enrol(self):
        page = self.get("/admin/security/second-factor/").text
        self.secret = re.search(r'id="secret">([A-Z2-7 ]+)<', page)[1].replace(" ", "")
        self.first_code = self.code(self.secret)
        page = self.post("/admin/security/second-factor/", {"code": self.first_code}).text
        self.recovery_codes = re.search(r'id="codes">([^<]+)<', page)[1].split()
        return self

    def give(self, code):
        return self.post("/admin/login/code/", {"code": code})

    @property
    def is_in(self):
        return self.get("/admin/security/").status_code == 200

    @staticmethod
    def code(secret, later=0):
        return TOTP(base64.b32decode(secret), 6, SHA1(), 30).generate(time.time() + later).decode()


class Provider(Backend):
    """Signs in whoever `claims` describes. It insists on the client's secret and on PKCE."""

    def __init__(self, key):
        super().__init__()
        self.key, self.grants, self.issued, self.in_id_token = key, {}, [], {}
        self.algorithm, self.client = "RS256", ("console", "hush")
        self.claims = {"sub": "u-1", "preferred_username": "zhao", "groups": ["Staff", "Finance"]}
        public = jwt.algorithms.RSAAlgorithm.to_jwk(key.public_key(), as_dict=True)
        self.discovery = {
            "issuer": self.url,
            "authorization_endpoint": f"{self.url}/authorize",
            "token_endpoint": f"{self.url}/token",
            "userinfo_endpoint": f"{self.url}/userinfo",
            "jwks_uri": f"{self.url}/keys",
        }
        self.on("GET /.well-known/openid-configuration", self.discovery)
        self.on("GET /keys", {"keys": [{**public, "kid": "1"}]})
        self.on("GET /authorize", self.authorize)
        self.on("POST /token", self.token)
        self.on("GET /userinfo", self.userinfo)

    def authorize(self, request):
        asked = {name: it for name, (it,) in request.query.items()}
        self.grants[code := secrets.token_hex()] = asked
        back = urlencode({"code": code, "state": asked["state"]})
        return Answer(status=302, headers={"Location": f"{asked['redirect_uri']}?{back}"})

    def token(self, request):
        sent = dict(parse_qsl(request.raw.decode()))
        asked = self.grants.pop(sent["code"])
        digest = hashlib.sha256(sent["code_verifier"].encode()).digest()
        assert base64.urlsafe_b64encode(digest).decode().rstrip("=") == asked["code_challenge"]
        named = sent.get("client_id"), sent.get("client_secret")
        if basic := request.headers.get("Authorization"):
            named = tuple(map(unquote_plus, base64.b64decode(basic[6:]).decode().split(":")))
        assert named == self.client
        claims = {"iss": self.url, "aud": self.client[0], "exp": time.time() + 60}
        claims |= {"sub": self.claims["sub"], "nonce": asked["nonce"], **self.in_id_token}
        id_token = jwt.encode(claims, self.key, self.algorithm, {"kid": "1"})
        self.issued = [secrets.token_hex(), id_token]
        return dict(zip(["access_token", "id_token"], self.issued, strict=True))

    def userinfo(self, request):
        assert request.headers["Authorization"] == f"Bearer {self.issued[0]}"
        return self.claims


@pytest.fixture
def visitor():
    """The class, so that a test can have several."""
    return Visitor


@pytest.fixture
def lin():
    return add_person(actor=OPERATOR, username="lin", roles=["reviewer"], password=Visitor.PASSWORD)


@pytest.fixture(scope="session")
def signing_keys():
    return [rsa.generate_private_key(65537, 2048) for _key in range(2)]


@pytest.fixture
def provider(settings, signing_keys):
    server = Provider(signing_keys[0])
    variables = {
        "OIDC_ISSUER": server.url,
        "OIDC_CLIENT_ID": "console",
        "OIDC_CLIENT_SECRET": "hush",
        "OIDC_LABEL": "Acme ID",
        "OIDC_ROLES": json.dumps({"Staff": "requester", "Finance": ["reviewer"], "IT": "admin"}),
        "OIDC_GROUPS": json.dumps({"Finance": "finance"}),
    }
    with patch.dict(os.environ, {f"COUNTERSIGN_{name}": it for name, it in variables.items()}):
        settings.OIDC = identity_provider()
    yield server
    server.close()
