"""A backend behind TLS."""

import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.calls import draft, ending, look
from tests.support.library import connection, define


def self_signed():
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name, day = x509.Name.from_rfc4514_string("CN=shop"), timedelta(days=1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    certificate = builder.add_extension(address, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    return certificate.public_bytes(pem) + key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


@pytest.fixture
def certificate(cast, backend, tmp_path):
    path = tmp_path / "shop.pem"
    path.write_bytes(self_signed())
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    backend._server.socket = context.wrap_socket(backend._server.socket, server_side=True)
    define(connection(backend, base_url=backend.url.replace("http:", "https:")))
    return path


def test_a_backend_is_called_only_once_its_certificate_is_trusted(
    cast, backend, certificate, monkeypatch
):
    result = draft(cast).json()
    assert (*ending(result), result["retryable"]) == ("failed", "upstream_error", False)
    assert "certificate is not trusted" in result["message"]
    assert backend.received == []

    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))

    assert draft(cast).json()["data"] == {"id": 7}
    assert look(cast).json()["status"] == "success"


def test_a_write_whose_handshake_fails_was_not_sent(cast, backend):
    define(connection(backend, base_url=backend.url.replace("http:", "https:")))
    result = draft(cast).json()
    assert (result["status"], "Nothing was sent" in result["message"]) == ("failed", True)
