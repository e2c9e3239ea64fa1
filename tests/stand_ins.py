"""Small stand-ins for OpenSearch and for HBase's REST gateway, so that the default tests are quick.
Under `./dev test --all` the same tests run on the real servers too."""

import base64
import json
import threading
from urllib.parse import parse_qs, unquote, unquote_plus, unquote_to_bytes, urlsplit

from tests.own_servers import BusyProxy, Receiver
from tests.sink_checks import Store
from tools.services.hbase_server import MOST_CELL_BYTES
from tools.services.programs import request

JSON_HEADERS = {"Accept": "application/json", "Content-Type": "application/json"}
MOST_REQUEST_BYTES = 2 << 20


def call(server, method, path, body=None):
    """The reply, from a real server or a stand-in. None if it is empty or says "not found"."""
    content = None if body is None else json.dumps(body).encode()
    status, reply = request(server.port, method, path, content, JSON_HEADERS)
    assert status < 300 or status == 404, reply
    return json.loads(reply) if reply and status < 300 else None


class HttpStore(Store):
    """Weir reaches the server through a proxy, which can look busy."""

    def __init__(self, server, proxy: BusyProxy, name):
        self.server, self.proxy, self.name = server, proxy, name
        if not isinstance(server, StandIn):
            self.rows_per_second = 100

    def kill(self):
        self.server.kill()

    def start(self):
        self.server.start()

    def throttle(self, is_on):
        self.proxy.is_busy = is_on


class StandIn(Receiver):
    def __init__(self):
        super().__init__(self._answer)
        self.is_down = False
        self._lock = threading.Lock()

    def kill(self):
        self.is_down = True

    def start(self):
        self.is_down = False

    def _answer(self, method, target, headers, body):
        if self.is_down:
            raise ConnectionError
        url = urlsplit(target)
        with self._lock:
            status, reply = self.serve(method, url.path.split("/")[1:], parse_qs(url.query), body)
        if not isinstance(reply, bytes):
            reply = json.dumps(reply, separators=(",", ":")).encode()
        return status, reply

    def serve(self, method, path, query, body):
        raise NotImplementedError


def merged(old, new):
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return old | {name: merged(old.get(name), value) for name, value in new.items()}


class SearchStandIn(StandIn):
    """Every index maps the field `n` as an integer."""

    def __init__(self):
        super().__init__()
        self.documents = {}
        # Given an action's kind and target, a status and an error's type to answer with, or None.
        self.fault = lambda kind, target: None

    def serve(self, method, path, query, body):
        if len(body) > MOST_REQUEST_BYTES:
            return 413, b""
        if path == ["_bulk"]:
            return self.bulk(body)
        if path[-1] != "_search":
            return 200, {}
        hits = [
            {"_index": index, "_id": name, "_source": source}
            for (index, name), source in self.documents.items()
            if index.startswith(path[0].removesuffix("*"))
        ]
        return 200, {"hits": {"hits": hits}}

    def bulk(self, body):
        assert body.endswith(b"\n")
        lines = map(json.loads, body[:-1].split(b"\n"))
        items = []
        for action in lines:
            ((kind, target),) = action.items()
            document = None if kind == "delete" else next(lines)
            status, fault = self.fault(kind, target) or self.act(kind, target, document)
            error = {"error": {"type": fault, "reason": "as its type says"}} if fault else {}
            items.append({kind: {"status": status, **error}})
        has_errors = any("error" in result for item in items for result in item.values())
        return 200, {"errors": has_errors, "items": items}

    def act(self, kind, target, document):
        place = (target["_index"], target["_id"])
        if kind == "delete":
            return (404 if self.documents.pop(place, None) is None else 200), None
        if place[0] != place[0].lower():
            return 400, "invalid_index_name_exception"
        if kind == "update":
            assert document["doc_as_upsert"]
            document = merged(self.documents.get(place), document["doc"])
        if (document.get("n") or 0) >= 2**31:
            return 400, "mapper_parsing_exception"
        if kind == "create" and place in self.documents:
            return 409, "version_conflict_engine_exception"
        self.documents[place] = document
        return 201, None


def to_base64(data):
    return base64.b64encode(data).decode()


def cell_set(rows):
    """The gateway's JSON for {key: {column: value}}, all in bytes."""

    def cells(row):
        return [{"column": to_base64(name), "$": to_base64(value)} for name, value in row.items()]

    return {"Row": [{"key": to_base64(key), "Cell": cells(row)} for key, row in rows.items()]}


def rows_in(cells):
    """The opposite, as pairs."""
    decode = base64.b64decode
    return [
        (decode(row["key"]), {decode(cell["column"]): decode(cell["$"]) for cell in row["Cell"]})
        for row in (cells or {"Row": []})["Row"]
    ]


class GatewayStandIn(StandIn):
    """Without `takes_base64` it is like the gateway of HBase 2.4."""

    def __init__(self, takes_base64=True):
        super().__init__()
        self.takes_base64 = takes_base64
        self.schemas = {}
        self.tables = {}

    def serve(self, method, path, query, body):
        name, resource, *rest = path
        if resource == "schema" and method == "PUT":
            self.schemas[name], self.tables[name] = json.loads(body), {}
            return 201, b""
        is_base64 = self.takes_base64 and query.get("e") == ["b64"]
        if name not in self.tables:
            if resource == "multiget":
                return (500, b"Request failed.") if self.takes_base64 else self.found({})
            return 404, b"Not found\r\norg.apache.hadoop.hbase.TableNotFoundException\n\tat there"
        rows = self.tables[name]
        if resource == "schema":
            if method == "DELETE":
                del self.tables[name]
            return 200, self.schemas[name] if method == "GET" else b""
        if method == "PUT":
            return self.put(rows, rows_in(json.loads(body)))
        if method == "DELETE":
            return self.delete(rows, resource, rest[0].split(","), is_base64)
        if resource == "*":
            return self.found(rows)
        try:
            keys = [self.key(text, is_base64) for text in query["row"]]
        except ValueError:
            return 500, b"Request failed."
        wanted = {column.encode() for column in unquote(rest[0]).split(",")} if rest else set()
        return self.found({key: self.pick(rows.get(key, {}), wanted) for key in keys})

    @staticmethod
    def key(text, is_base64):
        text = unquote_plus(text.split("/")[0].split(",")[0]).removesuffix("*")
        return (
            base64.b64decode(text + "=" * (-len(text) % 4), "-_", True)
            if is_base64
            else text.encode()
        )

    @staticmethod
    def pick(row, wanted):
        return {name: value for name, value in row.items() if {name, name.split(b":")[0]} & wanted}

    @staticmethod
    def found(rows):
        rows = {key: row for key, row in rows.items() if row}
        return (200, cell_set(rows)) if rows else (404, b"No rows found.\r\n")

    @staticmethod
    def put(rows, given):
        if any(not row or max(map(len, row.values())) > MOST_CELL_BYTES for _, row in given):
            return (
                400,
                b"Bad request\r\njava.lang.IllegalArgumentException: KeyValue size too large",
            )
        for key, row in given:
            rows.setdefault(key, {}).update(row)
        return 200, b""

    def delete(self, rows, key, columns, is_base64):
        if b"\0" in unquote_to_bytes(key):
            return 400, b"Bad Message"
        for column in columns:
            rows.get(self.key(key, is_base64), {}).pop(self.key(column, is_base64), None)
        return 200, b""
