"""Certificates and proxies, for a stand-in that is reached as a real API server is."""

import base64
import ipaddress
import select
import socket
import ssl
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from socketserver import StreamRequestHandler, ThreadingTCPServer

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

NAME = "api.test"
LOGIN = "ann:s3cret"


class Authority:
    """Like those of older clusters, its certificate has no keyUsage."""

    def __init__(self, folder):
        folder.mkdir()
        self._folder, self._key = folder, ec.generate_private_key(ec.SECP256R1())
        identifier = x509.SubjectKeyIdentifier.from_public_key(self._key.public_key())
        self.file = self._sign("authority", self._key, x509.BasicConstraints(ca=True, path_length=None), identifier)

    def issue(self, name, *alternatives):
        key, file = ec.generate_private_key(ec.SECP256R1()), self._folder / f"{name}.key"
        form = (serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        file.write_bytes(key.private_bytes(*form))
        issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        return self._sign(name, key, x509.SubjectAlternativeName([x509.DNSName(name), *alternatives]), issuer), file

    def server_context(self, *, by_address=True):
        addresses = [x509.IPAddress(ipaddress.ip_address("127.0.0.1"))] if by_address else []
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*self.issue(NAME, *addresses))
        context.load_verify_locations(self.file)
        context.verify_mode = ssl.CERT_OPTIONAL
        return context

    def _sign(self, name, key, *extensions):
        issuer, subject = (x509.Name.from_rfc4514_string(f"CN={each}") for each in ("authority", name))
        now, day = datetime.now(UTC), timedelta(days=1)
        draft = x509.CertificateBuilder(issuer, subject, key.public_key(), x509.random_serial_number())
        draft = draft.not_valid_before(now - day).not_valid_after(now + day)
        for extension in extensions:
            draft = draft.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        file = self._folder / f"{name}.crt"
        file.write_bytes(draft.sign(self._key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM))
        return file


class Relay(StreamRequestHandler):
    """Whatever is asked for, it leads to the one server that the test started."""

    def handle(self):
        if not self.admit():
            return
        self.server.relayed += 1
        with socket.create_connection(self.server.upstream) as upstream:
            other = {self.connection: upstream, upstream: self.connection}
            while True:
                ready = select.select(list(other), [], [])[0][0]
                if not (data := ready.recv(1 << 16)):
                    return
                other[ready].sendall(data)


class Socks(Relay):
    def admit(self):
        self.rfile.read(self.rfile.read(2)[1])  # the ways to log in
        self.wfile.write(b"\x05\x00")
        self.rfile.read(10)  # CONNECT, to an IPv4 address and a port
        self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
        return True


class NotSocks(Relay):
    def admit(self):
        self.rfile.read(3)
        self.wfile.write(b"HTTP/1.1 400 Bad Request\r\n\r\n")
        return False


class WithLogin(Relay):
    def admit(self):
        lines = list(iter(lambda: self.rfile.readline().strip(), b""))
        admitted = b"Proxy-Authorization: Basic " + base64.b64encode(LOGIN.encode()) in lines
        status = "200 OK" if admitted else "407 Proxy Authentication Required"
        self.wfile.write(f"HTTP/1.1 {status}\r\n\r\n".encode())
        return admitted


@contextmanager
def proxy(relay, upstream):
    with ThreadingTCPServer(("127.0.0.1", 0), relay) as server:
        server.daemon_threads, server.upstream, server.relayed = True, upstream.server_address, 0
        server.address = f"127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
