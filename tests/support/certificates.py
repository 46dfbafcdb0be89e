"""A certificate authority, and a backend behind TLS."""

import ssl
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM


@dataclass
class Identity:
    certificate: x509.Certificate
    private: ec.EllipticCurvePrivateKey

    @property
    def pem(self):
        return self.certificate.public_bytes(PEM).decode().strip()

    @property
    def key(self):
        return self.key_under(serialization.NoEncryption())

    def key_under(self, encryption):
        pkcs8 = serialization.PrivateFormat.PKCS8
        return self.private.private_bytes(PEM, pkcs8, encryption).decode().strip()


def issue(name, by=None, *, days=(-1, 1), address="127.0.0.1", host="shop.test", private=None):
    """With no issuer, it is a CA."""
    private, now = private or ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name.from_rfc4514_string(f"CN={name}")
    names = [x509.IPAddress(ip_address(address)), x509.DNSName(host)]
    certificate = (
        x509.CertificateBuilder(
            by.certificate.subject if by else subject,
            subject,
            private.public_key(),
            x509.random_serial_number(),
            *(now + timedelta(days=it) for it in days),
        )
        .add_extension(x509.BasicConstraints(ca=not by, path_length=None), critical=True)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .sign(by.private if by else private, hashes.SHA256())
    )
    return Identity(certificate, private)


def server_context(identity, folder, *, clients_of=None, version=ssl.TLSVersion.TLSv1_3):
    path = folder / "server.pem"
    path.write_text(f"{identity.pem}\n{identity.key}\n")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.maximum_version = version
    context.load_cert_chain(path)
    if clients_of:
        context.verify_mode = ssl.CERT_REQUIRED
        context.load_verify_locations(cadata=clients_of.pem)
    return context


def secure(backend, context):
    """From now on it speaks TLS, keeps connections open, and notes each request's `clients`."""
    server, backend.clients = backend._server, []
    server.socket = context.wrap_socket(server.socket, server_side=True)

    class Handler(server.RequestHandlerClass):
        protocol_version = "HTTP/1.1"

        def parse_request(self):
            shown = self.connection.getpeercert()
            backend.clients.append(shown and shown["subject"][0][0][1])
            return super().parse_request()

        def handle_one_request(self):
            try:
                super().handle_one_request()
            except OSError:
                self.close_connection = True

    server.RequestHandlerClass = Handler
    backend.url = backend.url.replace("http:", "https:")
