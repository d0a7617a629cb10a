import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from bayplan.live.client import Client
from bayplan.live.kubeconfig import Server, Target, User
from bayplan.live.transport import Transport

# How an answer starts, before it goes on for ever a byte at a time.
TRICKLES = {"trickle headers": b"HTTP/1.1 200 OK\r\nA: ", "trickle a body": b"HTTP/1.1 200 OK\r\n\r\n"}


class Scripted(ThreadingHTTPServer):
    """Gives its answers in order: (status, body, headers), "hang up", "say nothing" or one of TRICKLES."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answers, self.queries, self.headers, self.pauses, self.peers = [], [], [], [], []
        self.over = threading.Event()

    def client(self, *answers, user=None, **options):
        self.answers += answers
        target = Target("test", "default", Server(f"http://127.0.0.1:{self.server_port}"), user or User())
        return Client(Transport(target), sleep=self.pauses.append, **options)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.queries.append(dict(parse_qsl(urlsplit(self.path).query)))
        self.server.headers.append(self.headers)
        self.server.peers.append(self.client_address)
        answer = self.server.answers.pop(0)
        if answer == "say nothing":
            self.server.over.wait()
        if isinstance(answer, str):
            if answer in TRICKLES:
                self.trickle(TRICKLES[answer])
            self.close_connection = True
            return
        status, body, *headers = answer
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in ({"Content-Length": len(data)} | dict(*headers)).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def trickle(self, start):
        with suppress(OSError):
            self.wfile.write(start)
            while not self.server.over.wait(0.01):
                self.wfile.write(b" ")

    do_GET = do_PATCH = do_POST = do_PUT = answer

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Scripted() as scripted:
        threading.Thread(target=scripted.serve_forever, args=(0.005,), daemon=True).start()
        yield scripted
        scripted.over.set()
        scripted.shutdown()
