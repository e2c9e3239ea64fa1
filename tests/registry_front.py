"""A proxy before the schema registry, for what that lacks: logins, TLS and outages."""

import threading
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tools.schema_registry import CONTENT_TYPE, OPENER
from tools.services.daemon import HOST


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))) or None
        self.server.paths.append(self.path)
        status, answer = self.answer(body)
        if status is not None:
            self.send_response(status)
            self.send_header("Content-Length", str(len(answer)))
            self.end_headers()
            self.wfile.write(answer)

    def do_POST(self):
        self.do_GET()

    def answer(self, body):
        front = self.server
        if front.fault is not None:
            return front.fault
        if self.headers.get("Authorization") != front.login:
            return 401, b'{"error_code":401,"message":"Unauthorized"}'
        headers = {"Content-Type": CONTENT_TYPE}
        try:
            reply = OPENER.open(urllib.request.Request(front.target + self.path, body, headers))
        except urllib.error.HTTPError as refusal:
            reply = refusal
        with reply:
            return reply.status, reply.read()

    def log_message(self, *_):
        pass


class RegistryFront(ThreadingHTTPServer):
    """While `fault` is a status and a body, all get those. The status None hangs up."""

    def __init__(self, registry, login=None, tls=None):
        super().__init__((HOST, 0), Handler)
        self.target, self.login, self.fault, self.paths = registry.url, login, None, []
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://{HOST}:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
