"""An HTTP server whose answers a test makes, and a proxy that makes a real one look busy."""

import http.client
import itertools
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tools.services.daemon import HOST, free_ports
from tools.services.programs import request


class Receiver:
    """Answers each request with what `answer(method, path, headers, body)` gives: a status, a body,
    and perhaps headers. If that raises OSError, the connection is closed without a reply."""

    def __init__(self, answer, tls_context=None):
        (self.port,) = free_ports(1)
        self.url = f"{'https' if tls_context else 'http'}://{HOST}:{self.port}"

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            wbufsize = -1

            def respond(self):
                length = int(self.headers.get("Content-Length", 0))
                body = self.rfile.read(length)
                try:
                    if len(body) < length:
                        raise ConnectionError
                    status, text, *more = answer(self.command, self.path, self.headers, body)
                except (OSError, http.client.HTTPException):
                    self.close_connection = True
                    return
                self.send_response(status)
                for name, value in {
                    "Content-Length": len(text),
                    **(more[0] if more else {}),
                }.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(text)

            do_GET = do_POST = do_PUT = do_DELETE = do_HEAD = respond

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer((HOST, self.port), Handler)
        self._server.handle_error = lambda *_: None  # A killed client is no fault.
        if tls_context:
            self._server.socket = tls_context.wrap_socket(self._server.socket, server_side=True)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class BusyProxy(Receiver):
    """While `is_busy`, it answers all but GET and HEAD with 429 and 503 in turn."""

    def __init__(self, target_port):
        super().__init__(self._pass_on)
        self.target_port = target_port
        self.is_busy = False
        self.statuses = itertools.cycle([429, 503])

    def _pass_on(self, method, path, headers, body):
        if self.is_busy and method not in ("GET", "HEAD"):
            return next(self.statuses), b"busy"
        return request(self.target_port, method, path, body, dict(headers))
