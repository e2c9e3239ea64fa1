"""The elasticsearch sink: on a stand-in, and marked slow on a real OpenSearch."""

import base64
import json
import random
import ssl
import subprocess
import time
import uuid

import pytest

from tests.lookup_jobs import table
from tests.own_servers import BusyProxy, Receiver
from tests.served_jobs import files
from tests.sink_checks import (
    AWKWARD,
    DEAD_LETTERS,
    ONE_NULL_KEY,
    KeyedSinkChecks,
    SinkChecks,
    copy_of,
    dead_letters,
)
from tests.stand_ins import MOST_REQUEST_BYTES, HttpStore, SearchStandIn, call
from tools.services.daemon import HOST, free_ports
from tools.services.opensearch_server import OpenSearch
from tools.services.programs import request

KEYED = "id STRING, txt STRING, n BIGINT, PRIMARY KEY (id) NOT ENFORCED"
ROWS = [(f"k{n}", "text", n) for n in range(500)]


class Index(HttpStore):
    """With all the indexes whose names begin with its own."""

    def __init__(self, server, proxy):
        super().__init__(server, proxy, f"t{uuid.uuid4().hex[:8]}")
        self.more = {}

    def options(self):
        return {
            "connector": "elasticsearch",
            "hosts": self.proxy.url,
            "index": self.name,
        } | self.more

    def documents(self):
        """By the rest of their index's name, and their id."""
        call(self.server, "POST", f"/{self.name}*/_refresh")
        hits = call(self.server, "GET", f"/{self.name}*/_search?size=10000")["hits"]["hits"]
        return {(hit["_index"].removeprefix(self.name), hit["_id"]): hit["_source"] for hit in hits}

    def rows(self):
        documents = self.documents()
        assert not self.key or all(name == row["id"] for (_, name), row in documents.items())
        return [(row["id"], row["txt"], row["n"]) for row in documents.values()]

    def refused_row(self, number):
        return (f"bad{number}", "text", 2**40)


@pytest.fixture(scope="module")
def opensearch():
    with OpenSearch(MOST_REQUEST_BYTES) as server:
        template = {
            "settings": {"number_of_replicas": 0},
            "mappings": {"dynamic": False, "properties": {"n": {"type": "integer"}}},
        }
        call(server, "PUT", "/_index_template/t", {"index_patterns": ["t*"], "template": template})
        yield server


@pytest.fixture
def stand_in():
    with SearchStandIn() as server, BusyProxy(server.port) as proxy:
        yield Index(server, proxy)


@pytest.fixture
def real(opensearch):
    with BusyProxy(opensearch.port) as proxy:
        yield Index(opensearch, proxy)


@pytest.fixture(params=["stand_in", pytest.param("real", marks=pytest.mark.slow)])
def index(request):
    return request.getfixturevalue(request.param)


class TestUpserts(KeyedSinkChecks):
    @pytest.fixture
    def store(self, index):
        return index


class TestAppends(SinkChecks):
    @pytest.fixture
    def store(self, index):
        index.key = ""
        return index


def write(weir, index, columns, rows, key="", changes=None, **options):
    """Runs a job that copies the rows, or applies them as changes, and gives its dead letters."""
    folder = weir.folder / uuid.uuid4().hex
    folder.mkdir()
    if changes:
        rows = [{"data": [row], "type": change} for change, row in zip(changes, rows, strict=True)]
    (folder / "rows").write_text("".join(json.dumps(row) + "\n" for row in rows))
    kind = "canal-json" if changes else "json"
    keyed = columns + (f", PRIMARY KEY ({key}) NOT ENFORCED" if key else "")
    options_of_source = {"connector": "filesystem", "path": folder, "format": kind}
    source = table("s", keyed if changes else columns, options_of_source)
    sink = index.table(keyed)
    weir.run(f"{DEAD_LETTERS}{source}{sink}INSERT INTO t TABLE s;", "--fresh", **options)
    return dead_letters(weir.folder)


def test_indexes_are_named_by_dates_and_fields(weir, index):
    index.more = {"index": index.name + "-{app}-{ts|yyyy.MM.dd}-{seen|HH}-{born}"}
    rows = [
        {"app": "web", "ts": "2026-03-01 23:59:59", "seen": "2026-03-01 20:00:00Z"},
        {"app": "上海", "ts": "1969-12-31 00:00:00", "born": "2001-02-03"},
        {},
    ]
    columns = "app STRING, ts TIMESTAMP(3), seen TIMESTAMP_LTZ(3), born DATE"
    write(weir, index, columns, rows, settings={"table.local-time-zone": "Asia/Shanghai"})
    assert {name: row["app"] for (name, _), row in index.documents().items()} == {
        "-web-2026.03.01-04-null": "web",
        "-上海-1969.12.31-null-2001-02-03": "上海",
        "-null-null-null-null": None,
    }


def test_an_index_is_named_by_the_clock(weir, stand_in):
    stand_in.more = {"index": stand_in.name + "{now()|yyyy}"}
    before = time.gmtime().tm_year
    write(weir, stand_in, "n INT", [{"n": 1}], settings={"table.local-time-zone": "UTC"})
    ((year, _),) = stand_in.documents()
    assert before <= int(year) <= time.gmtime().tm_year


def test_a_row_that_moves_to_another_index_leaves_no_copy(weir, index):
    index.more = {"index": index.name + "{shop}"}
    old, new, never = ({"shop": shop, "id": 1} for shop in "abc")
    write(weir, index, "shop STRING, id INT", [old], "shop, id")
    changes = ["DELETE", "INSERT", "DELETE"]
    assert write(weir, index, "shop STRING, id INT", [old, new, never], "shop, id", changes) == []
    assert index.documents() == {("b", "b_1"): new}


def test_a_value_that_cannot_name_an_index_is_a_dead_letter(weir, index):
    index.more = {"index": "{app}"}
    names = [index.name + text for text in [*AWKWARD, ",other", "Capital", "x" * 300]]
    names += ["", "_all", ".tasks", f"<{index.name}-{{now/d}}>"]
    letters = write(weir, index, "app STRING", [{"app": name} for name in [*names, index.name]])
    assert list(index.documents().values()) == [{"app": index.name}]
    assert len(letters) == len(names)
    assert all("index" in letter["reason"] for letter in letters)


def test_ids_are_spelt_as_in_flink(weir, index):
    columns = "b BOOLEAN, d DECIMAL(5, 2), x DOUBLE, born DATE, ts TIMESTAMP(9), s STRING"
    row = {"b": True, "d": 1.5, "x": 1e10, "born": "2001-02-03", "s": "a_b"}
    times = {"10:00:00": "10:00", "10:00:01": "10:00:01", "10:00:00.5": "10:00:00.500"}
    times |= {"10:00:00.00025": "10:00:00.000250", "10:00:00.0000001": "10:00:00.000000100"}
    rows = [row | {"ts": f"2026-01-02 {given}"} for given in times]
    write(weir, index, columns, rows, "b, d, x, born, ts, s")
    assert {name for _, name in index.documents()} == {
        f"true_1.50_1.0E10_2001-02-03_2026-01-02T{spelt}_a_b" for spelt in times.values()
    }


def test_different_keys_never_share_an_id(weir, index):
    dice = random.Random(8)

    def text():
        return "".join(dice.choices('_\\a"\n\0é', k=dice.randrange(4)))

    keys = {(text(), text()) for _ in range(2000)}
    write(weir, index, "a STRING, b STRING", [{"a": a, "b": b} for a, b in keys], "a, b")
    assert sorted((row["a"], row["b"]) for row in index.documents().values()) == sorted(keys)


def test_an_id_that_would_spoil_its_request_is_a_dead_letter(weir, index):
    letters = write(weir, index, "id STRING", [{"id": "é" * n} for n in (0, 256, 257)], "id")
    assert list(index.documents()) == [("", "é" * 256)]
    assert ["from 1 to 512 bytes" in letter["reason"] for letter in letters] == [True, True]


@pytest.mark.parametrize(
    ("mode", "second", "expected"),
    [
        ("AUTO", "b ROW<y INT>", {"id": 1, "a": 1, "b": {"x": 1, "y": 2}}),
        ("AUTO", "b MAP<STRING, INT>", {"id": 1, "b": {"y": 2}}),
        ("REPLACE", "b ROW<y INT>", {"id": 1, "b": {"y": 2}}),
    ],
)
def test_an_upsert_merges_or_replaces(weir, index, mode, second, expected):
    index.more = {"sink.upsert-mode": mode}
    write(weir, index, "id INT, a INT, b ROW<x INT>", [{"id": 1, "a": 1, "b": {"x": 1}}], "id")
    write(weir, index, f"id INT, {second}", [{"id": 1, "b": {"y": 2}}], "id")
    assert index.documents() == {("", "1"): expected}


def test_partial_rows_add_up_in_order_despite_retries(weir, stand_in):
    dice = random.Random(8)
    busy = (429, "rejected_execution_exception")
    stand_in.server.fault = lambda *_: busy if dice.random() < 0.01 else None
    stand_in.more = {"json.encode.ignore-null-fields": "true"}
    rows = [{"id": n % 50, dice.choice("ab"): n} for n in range(300)]
    write(weir, stand_in, "id INT, a INT, b INT", rows, "id")
    expected = {}
    for row in rows:
        expected.setdefault(("", str(row["id"])), {}).update(row)
    assert stand_in.documents() == expected


@pytest.mark.parametrize("key", ["", Index.key])
def test_only_the_items_that_were_turned_away_are_sent_again(weir, stand_in, tmp_path, key):
    faults = [(429, "rejected_execution_exception"), (503, "unavailable_shards_exception")]
    faults += [(403, "cluster_block_exception"), (400, "index_closed_exception")]
    seen = []

    def fault(kind, target):
        seen.append(target["_id"])
        return faults[len(seen) // 5 % 4] if len(seen) <= 500 and len(seen) % 5 == 0 else None

    stand_in.server.fault, stand_in.key = fault, key
    weir.run(copy_of(stand_in, tmp_path, ROWS))
    assert sorted(stand_in.rows()) == sorted(ROWS)
    assert seen[500:] == seen[4:500:5]


def test_a_request_that_is_too_large_is_split(weir, index, tmp_path):
    index.more = {"hosts": index.server.url}
    rows = [(f"k{n}", "x" * 100_000, n) for n in range(60)]
    weir.run(DEAD_LETTERS + copy_of(index, tmp_path, [*rows, ("huge", "x" * 5_000_000, 0)]))
    assert sorted(index.rows()) == sorted(rows)
    (letter,) = dead_letters(tmp_path)
    assert "413" in letter["reason"]
    assert "huge" in letter["record"]


@pytest.mark.slow
def test_a_read_only_index_is_waited_for(weir, real, tmp_path):
    call(real.server, "PUT", f"/{real.name}", {"settings": {"index.blocks.write": True}})
    process = weir.start(copy_of(real, tmp_path, ROWS))
    process.wait_until(lambda: "cluster_block_exception" in process.stderr)
    call(real.server, "PUT", f"/{real.name}/_settings", {"index.blocks.write": False})
    process.wait()
    assert sorted(real.rows()) == sorted(ROWS)


@pytest.mark.slow
def test_a_document_that_spoils_its_request_is_a_dead_letter(weir, real):
    """The first has one key twice."""
    real.more = {"sink.upsert-mode": "MERGE", "json.map-null-key.mode": "LITERAL"}
    sink = real.table("id INT PRIMARY KEY NOT ENFORCED, m MAP<STRING, INT>")
    rows = "(1, MAP['null', 1, CAST(NULL AS STRING), 2]), (2, MAP['x', 1])"
    weir.run(f"{DEAD_LETTERS}{sink}INSERT INTO t VALUES {rows};")
    assert ["parse" in letter["reason"] for letter in dead_letters(weir.folder)] == [True]
    assert list(real.documents().values()) == [{"id": 2, "m": {"x": 1}}]


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((400, b"type is missing"), "status 400: type is missing"),
        ((200, b"<html>"), 'no reply to a bulk request: "<html>"'),
        ((200, b'{"errors":true,"items":[]}'), "no reply to a bulk request"),
        ((200, b'{"items":[{"index":{"status":403,"error":{"type":"denied"}}}]}'), "403, denied"),
    ],
)
def test_a_fault_that_is_not_the_rows_fails_the_job(weir, stand_in, tmp_path, reply, message):
    job = DEAD_LETTERS + copy_of(stand_in, tmp_path, ROWS[:1])
    with Receiver(lambda *_: reply) as wrong:
        assert message in weir.run(job.replace(stand_in.proxy.url, wrong.url), status=1).stderr
    weir.run(job)
    assert (stand_in.rows(), dead_letters(tmp_path)) == (ROWS[:1], [])


def test_a_host_that_is_down_is_passed_over(weir, index, tmp_path):
    with Receiver(lambda *_: (503, b"")) as ailing:
        hosts = f"http://{HOST}:{free_ports(1)[0]}; {ailing.url};{index.server.url}/;"
        index.more = {"hosts": hosts, "sink.bulk-flush.max-actions": 20}
        process = weir.run(copy_of(index, tmp_path, ROWS))
    assert "trying again" not in process.stderr
    assert sorted(index.rows()) == sorted(ROWS)


def test_a_login_over_tls_behind_a_prefix(weir, index, tmp_path):
    command = (
        "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -keyout key -out cert -addext"
    )
    subprocess.run([*command.split(), f"subjectAltName=IP:{HOST}"], cwd=tmp_path, check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    login = "Basic " + base64.b64encode("me:pä ss:word".encode()).decode()

    def guard(method, path, headers, body):
        if headers["Authorization"] != login or not path.startswith("/search/"):
            return 401, b""
        return request(index.server.port, method, path.removeprefix("/search"), body, dict(headers))

    def run(more, status):
        index.more |= more
        return weir.run(copy_of(index, tmp_path, ROWS), status=status).stderr

    with Receiver(guard, context) as front:
        assert "certificate" in run({"hosts": front.url, "connection.path-prefix": "/search"}, 1)
        refusal = run({"ssl.ca-file": "cert", "username": "me", "password": "mistaken"}, 1)
        assert "401" in refusal
        assert "mistaken" not in refusal
        run({"password": "pä ss:word"}, 0)
    assert sorted(index.rows()) == sorted(ROWS)


def explain(weir, columns, options, status):
    usual = {"connector": "elasticsearch", "hosts": "http://search:9200", "index": "logs"}
    job = files("s", "in", columns.partition(", PRIMARY")[0]) + table("t", columns, usual | options)
    return weir.explain(job + "INSERT INTO t TABLE s;", status=status)


@pytest.mark.parametrize("name", ["elasticsearch-7", "opensearch"])
def test_flinks_options_are_taken(weir, name):
    options = {
        "connector": name,
        "document-id.key-delimiter": "$",
        "failure-handler": "retry-rejected",
        "sink.delivery-guarantee": "AT_LEAST_ONCE",
        "sink.bulk-flush.max-actions": 0,
        "sink.bulk-flush.max-size": "42mb",
        "sink.bulk-flush.interval": "1s",
        "sink.bulk-flush.backoff.strategy": "EXPONENTIAL",
        "format": "json",
        "json.timestamp-format.standard": "ISO-8601",
    }
    assert "exactly-once" in explain(weir, KEYED, options, 0).stdout


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        (KEYED, {"index": "logs-{txt}"}, "could leave a stale copy"),
        (KEYED, {"index": "logs-{now()|yyyy}"}, "could leave a stale copy"),
        ("txt STRING", {"index": "logs-{text}"}, 'Did you mean "txt"'),
        ("txt STRING", {"index": "logs-{txt"}, "leaves a brace open"),
        ("txt STRING", {"index": "logs-{txt|yyyy}"}, "cannot take a date from"),
        ("ts TIMESTAMP(3)", {"index": "logs-{ts}"}, "needs a date pattern"),
        ("ts TIMESTAMP(3)", {"index": "logs-{ts|HH:mm}"}, "cannot name an index"),
        ("ts TIMESTAMP(3)", {"index": "logs-{ts|MMM}"}, "capital letter"),
        ("ts TIMESTAMP(3)", {"index": "logs-{ts|jj}"}, "unknown letter j"),
        ("id BYTES, PRIMARY KEY (id) NOT ENFORCED", {}, "cannot be part of a document's id"),
        (KEYED, {"index": ""}, "cannot name an index"),
        (KEYED, {"hosts": "search:9200"}, "must be an http:// or https:// URL"),
        (KEYED, {"hosts": "http://a:9200,http://b:9200"}, "not commas"),
        (KEYED, {"format": "csv"}, "must be 'json'"),
    ],
)
def test_a_table_that_cannot_work_is_refused(weir, columns, options, message):
    assert message in explain(weir, columns, options, 2).stderr


def test_a_row_that_json_cannot_hold_is_a_dead_letter(weir, index, tmp_path):
    sink = index.table("id STRING PRIMARY KEY NOT ENFORCED, m MAP<STRING, INT>")
    weir.run(DEAD_LETTERS + sink + "INSERT INTO t" + ONE_NULL_KEY.format(more="k,"))
    assert index.documents() == {("", k): {"id": k, "m": {k: 1}} for k in "ac"}
    assert len(dead_letters(tmp_path)) == 1
