"""Jobs on the http-server source, and clients for them."""

import http.client
import itertools
import json
import re
import socket
import threading
from dataclasses import dataclass
from email.message import Message

ANNOUNCEMENT = re.compile(r"collecting requests at http://127\.0\.0\.1:(\d+)")
TIMEOUT_S = 60  # Only a failing test waits this long.
OFTEN = {"execution.checkpointing.interval": "20 ms"}
NEVER = {"execution.checkpointing.interval": "1 h"}


def table(columns, format_name="json", options="", listen="0"):
    return f"""CREATE TABLE hits ({columns}) WITH ('connector' = 'http-server',
        'listen' = '{listen}', 'format' = '{format_name}' {options});"""


def ids_job(options="", listen="0", selected="COALESCE(id, query['id'])"):
    """Writes each request's ids, from its URL or its body, to the folder `out`."""
    return f"""{table("id STRING, query MAP<STRING, STRING> METADATA", "json", options, listen)}
        CREATE TABLE ids (id STRING) WITH ('connector' = 'filesystem', 'path' = 'out',
            'format' = 'json', 'sink.rolling-policy.rollover-interval' = '20 ms',
            'sink.rolling-policy.check-interval' = '20 ms');
        INSERT INTO ids SELECT {selected} FROM hits;"""


def written_ids(folder):
    parts = (folder / "out").glob("part-*")
    return sorted(
        json.loads(line)["id"] for part in parts for line in part.read_text().splitlines()
    )


def log_folder(weir):
    return weir.folder / ".weir/job/weir-requests/0"


@dataclass
class Reply:
    status: int
    headers: Message
    body: bytes


class Collector:
    """A run of weir that has begun to listen."""

    def __init__(self, process):
        self.process = process
        process.wait_until(lambda: ANNOUNCEMENT.search(process.stderr))
        self.port = int(ANNOUNCEMENT.findall(process.stderr)[-1])
        self.url = f"http://127.0.0.1:{self.port}"

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), TIMEOUT_S)

    def call(self, method, target="/", body=None, headers=None):
        return call(self.port, method, target, body, headers)

    def post(self, body, **headers):
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return self.call("POST", "/", body, named)

    def send(self, *ids):
        for one in ids:
            assert self.call("GET", f"/?id={one}").status == 200
        return self

    def rows(self):
        """Stops the query, and gives what it has printed."""
        return [change["row"] for change in self.process.stop().changes()]


def call(port, method, target="/", body=None, headers=None):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=TIMEOUT_S)
    try:
        connection.request(method, target, body, headers or {})
        reply = connection.getresponse()
        return Reply(reply.status, reply.headers, reply.read())
    finally:
        connection.close()


def start(weir, sql, *arguments, **options):
    return Collector(weir.start(sql, *arguments, **options))


def query(weir, columns, format_name="json", options="", before=""):
    sql = f"{before}{table(columns, format_name, options)} SELECT * FROM hits;"
    return start(weir, sql, "--format", "json")


class Crowd:
    """Clients that send pixels and batches with new ids, and note what became of each."""

    def __init__(self):
        self.numbers = itertools.count()
        self.answered = []
        self.refused = []
        self.in_doubt = []  # The ids of each request that got no reply.
        self.threads = []

    def begin(self, collector):
        """They go on until the collector is gone."""
        self.threads = [threading.Thread(target=self._send, args=[collector]) for _ in range(4)]
        for thread in self.threads:
            thread.start()

    def join(self):
        for thread in self.threads:
            thread.join()

    def check(self, written):
        """Each answered request is there once, and one in doubt wholly or not at all."""
        present = set(written)
        arrived = [one for ids in self.in_doubt if ids[0] in present for one in ids]
        assert written == sorted(self.answered + arrived)

    def _send(self, collector):
        connection = http.client.HTTPConnection("127.0.0.1", collector.port, timeout=TIMEOUT_S)
        for number in self.numbers:
            ids = [f"{number}-{i}" for i in range(1 + number % 3 * 7)]
            try:
                if len(ids) == 1:
                    connection.request("GET", f"/?id={ids[0]}")
                else:
                    connection.request("POST", "/", "\n".join(json.dumps({"id": i}) for i in ids))
                reply = connection.getresponse()
                (self.answered if reply.status == 200 else self.refused).extend(ids)
                reply.read()
            except (OSError, http.client.HTTPException):
                if ids[0] not in self.answered + self.refused:
                    self.in_doubt.append(ids)
                connection.close()
                return
