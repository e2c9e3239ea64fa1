"""Stands between weir and the tests' S3 server, notes each request, and spoils some."""

import http.client
import socket
import threading
from contextlib import closing
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from tools.services.daemon import HOST

LOSE_REQUEST = "lose the request"
LOSE_BODY = "lose the body"
LOSE_REPLY = "lose the reply"
IGNORE_CONDITION = "ignore the condition"
FAIL_LATE = "say 200, and then fail"
EXPIRED = "the token has expired"


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: bytes


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, dict(self.headers), body)
        self.server.requests.append(request)
        fault = self.server.choose_fault(request)
        if isinstance(fault, int):
            self.answer(fault, b"<Error><Code>Injected</Code></Error>")
        elif fault == EXPIRED:
            self.answer(400, b"<Error><Code>ExpiredToken</Code></Error>")
        elif fault == FAIL_LATE:
            self.answer(200, b"<Error><Code>InternalError</Code></Error>")
        elif fault == IGNORE_CONDITION:
            self.answer(200, b"", {"ETag": '"any"'})
        elif fault == LOSE_REQUEST:
            self.close_connection = True
        elif fault == LOSE_BODY:
            self.server.forward_headers(request)
            self.close_connection = True
        else:
            reply = self.server.forward(request)
            if fault == LOSE_REPLY:
                self.close_connection = True
            else:
                self.answer(*reply)

    def answer(self, status, body, headers=None):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass

    do_GET = do_PUT = do_POST = do_DELETE = relay


class S3Proxy(ThreadingHTTPServer):
    """`choose_fault` gives, for a request, None, a status, or one of the names above."""

    def __init__(self, upstream, tls=None):
        super().__init__((HOST, 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.upstream = urlsplit(upstream).netloc
        self.endpoint = f"{'https' if tls else 'http'}://{HOST}:{self.server_port}"
        self.requests = []
        self.choose_fault = lambda request: None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A job that is killed leaves its request half sent."""

    def forward_headers(self, request):
        """Ends the request there, as the death of its sender would, and waits for the reply."""
        with closing(http.client.HTTPConnection(self.upstream, timeout=60)) as connection:
            connection.request(request.method, request.path, None, request.headers)
            connection.sock.recv(1024)  # 100 Continue
            connection.sock.shutdown(socket.SHUT_WR)
            connection.sock.recv(1024)

    def forward(self, request):
        connection = http.client.HTTPConnection(self.upstream, timeout=60)
        try:
            connection.request(request.method, request.path, request.body, request.headers)
            reply = connection.getresponse()
            names = [name for name in ("ETag", "Content-Range") if reply.getheader(name)]
            return reply.status, reply.read(), {name: reply.getheader(name) for name in names}
        finally:
            connection.close()
