"""The hbase connector: on a stand-in, and marked slow on a real HBase."""

import base64
import json
import random
import struct
import threading
import uuid
from decimal import Decimal

import pytest

from tests.lookup_jobs import Lookup, partial_cache, table
from tests.own_servers import BusyProxy, Receiver
from tests.served_jobs import files
from tests.sink_checks import AWKWARD, DEAD_LETTERS, KeyedSinkChecks, dead_letters
from tests.stand_ins import GatewayStandIn, HttpStore, call, cell_set, rows_in
from tools.services.hbase_server import MOST_CELL_BYTES, HBase
from tools.services.programs import request

SHAPE = "k STRING, f ROW<v STRING>"
TEXT_KEYS = [key.encode() for key in ["a", "a/b", "a,b", "a b+%41", "..", "schema", "é\n;?#"]]
OTHER_KEYS = [b"a*", b"\xff\xfe", b"\xfb\xff", base64.b64decode("multiget")]


class HBaseTable(HttpStore):
    def __init__(self, server, proxy):
        super().__init__(server, proxy, f"t{uuid.uuid4().hex[:8]}")
        self.more = {}
        schema = {"name": self.name, "ColumnSchema": [{"name": "f"}, {"name": "g"}]}
        call(server, "PUT", f"/{self.name}/schema", schema)

    def options(self):
        return {
            "connector": "hbase",
            "rest.url": self.proxy.url,
            "table-name": self.name,
        } | self.more

    def put(self, rows):
        call(self.server, "PUT", f"/{self.name}/rows", cell_set(rows))

    def cells(self):
        return dict(rows_in(call(self.server, "GET", f"/{self.name}/*")))

    def rows(self):
        return [
            (key.decode(), row[b"f:txt"].decode(), int.from_bytes(row[b"g:n"]))
            for key, row in self.cells().items()
        ]

    def refused_row(self, number):
        return (f"bad{number}", "x" * (MOST_CELL_BYTES + 1), 0)

    def insert(self, query):
        return self.table("id STRING, f ROW<txt STRING>, g ROW<n BIGINT>") + (
            f"INSERT INTO t SELECT id, ROW(txt), ROW(n) FROM ({query}) AS q (id, txt, n);"
        )

    def lookup(self, weir, columns=SHAPE, select="s.k, d.f.v", **more):
        return Lookup(weir, columns, self.options(), select=select, **more)


@pytest.fixture(scope="module")
def hbase(tmp_path_factory):
    with HBase(tmp_path_factory.mktemp("hbase")) as server:
        yield server


@pytest.fixture
def stand_in():
    with GatewayStandIn() as server, BusyProxy(server.port) as proxy:
        yield HBaseTable(server, proxy)


@pytest.fixture
def older():
    with GatewayStandIn(takes_base64=False) as server, BusyProxy(server.port) as proxy:
        yield HBaseTable(server, proxy)


@pytest.fixture
def real(hbase):
    with BusyProxy(hbase.port) as proxy:
        yield HBaseTable(hbase, proxy)


@pytest.fixture(params=["stand_in", pytest.param("real", marks=pytest.mark.slow)])
def store(request):
    return request.getfixturevalue(request.param)


class TestSink(KeyedSinkChecks):
    pass


def source(weir, columns, lines, kind="json"):
    path = weir.folder / uuid.uuid4().hex
    path.write_text("".join(f"{line}\n" for line in lines))
    return table("s", columns, {"connector": "filesystem", "path": path, "format": kind})


def write(weir, store, columns, lines, kind="json"):
    job = source(weir, columns, lines, kind) + store.table(columns) + "INSERT INTO t TABLE s;"
    weir.run(DEAD_LETTERS + job, "--fresh")


def delete(weir, store, keys, family="v STRING"):
    changes = ({"type": "DELETE", "data": [{"k": base64.b64encode(key).decode()}]} for key in keys)
    columns = f"k BYTES, f ROW<{family}>, PRIMARY KEY (k) NOT ENFORCED"
    write(weir, store, columns, map(json.dumps, changes), "canal-json")


def look_up(weir, store, keys):
    """The values of f:v that are found, by key."""
    lines = (json.dumps({"k": base64.b64encode(key).decode()}) for key in keys)
    job = DEAD_LETTERS + source(weir, "k BYTES, pt AS PROCTIME()", lines)
    job += store.table("k BYTES, f ROW<v STRING>")
    job += "SELECT t.k, t.f.v FROM s JOIN t FOR SYSTEM_TIME AS OF s.pt ON s.k = t.k;"
    return {base64.b64decode(row["k"]): row["v"] for row in weir.query(job)}


# A type, a value in JSON, and the bytes that Java's Bytes.toBytes() gives for it.
ENCODINGS = [
    ("BOOLEAN", "true", "ff"),
    ("BOOLEAN", "false", "00"),
    ("TINYINT", "-2", "fe"),
    ("SMALLINT", "258", "0102"),
    ("INT", "-2147483648", "80000000"),
    ("BIGINT", "9223372036854775807", "7fffffffffffffff"),
    ("FLOAT", "-1.5", "bfc00000"),
    ("DOUBLE", "0.1", "3fb999999999999a"),
    ("DECIMAL(5, 2)", "1.28", "00000002 0080"),
    ("DECIMAL(5, 2)", "-1.28", "00000002 80"),
    ("DECIMAL(5, 0)", "0", "00000000 00"),
    ("DECIMAL(38, 0)", "9" * 38, "00000000 4b3b4ca85a86c47a098a223fffffffff"),
    ("DATE", '"1969-12-31"', "ffffffff"),
    ("TIME", '"00:00:01"', "000003e8"),
    ("TIMESTAMP(3)", '"1970-01-01 00:00:01.001"', "00000000000003e9"),
    ("TIMESTAMP_LTZ(3)", '"1969-12-31 23:59:59.999Z"', "ffffffffffffffff"),
    ("BYTES", '"AP8="', "00ff"),
    ("STRING", '"é"', "c3a9"),
    ("STRING", '""', ""),
    ("STRING", "null", b"n/a".hex()),
    ("INT", "null", ""),
]


def test_values_have_flinks_bytes_both_ways(weir, store):
    store.more = {"connector": "hbase-2.2", "null-string-literal": "n/a", "zookeeper.quorum": "zk"}
    fields = ", ".join(f"c{n} {kind}" for n, (kind, _, _) in enumerate(ENCODINGS))
    family = "{" + ",".join(f'"c{n}":{text}' for n, (_, text, _) in enumerate(ENCODINGS)) + "}"
    write(weir, store, f"f ROW<{fields}>, k INT", [f'{{"k":-2,"f":{family}}}'])
    cells = {f"f:c{n}".encode(): bytes.fromhex(data) for n, (*_, data) in enumerate(ENCODINGS)}
    assert store.cells() == {b"\xff\xff\xff\xfe": cells}
    lookup = store.lookup(weir, f"f ROW<{fields}>, k INT", "d.f", keys="k INT")
    assert lookup.results([{"k": -2}, {"k": 3}]) == [(json.loads(family),), (None,)]


def test_random_decimals_have_javas_bytes(weir, stand_in):
    dice = random.Random(8)
    edges = [sign * 2**bits + step for bits in range(126) for sign in (1, -1) for step in (0, -1)]
    values = edges + [
        dice.randrange(-(10**38) + 1, 10**38) >> dice.randrange(128) for _ in range(300)
    ]
    texts = [str(Decimal(f"{value}e-7")) for value in values]
    columns = "k BIGINT, f ROW<v DECIMAL(38, 7)>"
    write(weir, stand_in, columns, (f'{{"k":{n},"f":{{"v":{x}}}}}' for n, x in enumerate(texts)))
    assert stand_in.cells() == {
        struct.pack(">q", n): {
            b"f:v": b"\0\0\0\7"
            + value.to_bytes(max(value, ~value).bit_length() // 8 + 1, signed=True)
        }
        for n, value in enumerate(values)
    }
    lookup = stand_in.lookup(weir, columns, "CAST(d.f.v AS STRING) AS v", keys="k BIGINT")
    found = lookup.results({"k": n} for n in range(len(values)))
    assert [Decimal(text) for (text,) in found] == list(map(Decimal, texts))


@pytest.mark.parametrize(
    ("kind", "data", "message"),
    [
        ("INT", b"12345678", "the 8 bytes"),
        ("STRING", b"\xff", "UTF-8"),
        ("DECIMAL(3, 1)", bytes.fromhex("00000000 7fff"), "no DECIMAL(3, 1)"),
        ("DECIMAL(3, 1)", bytes.fromhex("7fffffff 01"), "no DECIMAL(3, 1)"),
        ("TIMESTAMP(3)", b"\x7f" * 8, "no TIMESTAMP(3)"),
    ],
)
def test_a_cell_of_another_type_is_named(weir, stand_in, kind, data, message):
    stand_in.put({b"a": {b"f:v": data}})
    stderr = stand_in.lookup(weir, f"k STRING, f ROW<v {kind}>").failure()
    assert message in stderr
    assert "f:v" in stderr


def test_every_key_reaches_its_own_row(weir, store):
    dice = random.Random(8)
    keys = {*TEXT_KEYS, *OTHER_KEYS, *(text.encode() for text in AWKWARD), b"x" * 20_000}
    keys = sorted(keys | {dice.randbytes(dice.randint(1, 90)) for _ in range(600)})
    store.put({key: {b"f:v": key.hex().encode()} for key in keys})
    doomed = {*keys[::10], *TEXT_KEYS[1:], *OTHER_KEYS}
    assert look_up(weir, store, [*keys, b"", b"x" * 40_000]) == {key: key.hex() for key in keys}
    delete(weir, store, doomed)
    assert set(store.cells()) == set(keys) - doomed
    assert look_up(weir, store, keys) == {key: key.hex() for key in set(keys) - doomed}
    assert dead_letters(weir.folder) == []


def test_an_older_gateway_is_never_given_a_key_that_it_would_misread(weir, older):
    keys = TEXT_KEYS + OTHER_KEYS
    older.put({key: {b"f:v": key.hex().encode()} for key in keys})
    assert look_up(weir, older, keys) == {key: key.hex() for key in TEXT_KEYS}
    delete(weir, older, keys[1:])
    assert set(older.cells()) == {b"a", *OTHER_KEYS}
    reasons = [letter["reason"] for letter in dead_letters(weir.folder)]
    assert ["binary or ends in *" in reason for reason in reasons] == [True] * 2 * len(OTHER_KEYS)


def test_a_deletion_takes_only_the_tables_columns(weir, store):
    names = [f"a, long/name*{n:040}" for n in range(200)]
    others = {b"f:other": b"1", b"g:other": b"2"}
    store.put({b"a": {f"f:{name}".encode(): b"x" for name in names} | others})
    family = ", ".join(f"`{name}` STRING" for name in names)
    lookup = store.lookup(weir, f"k STRING, f ROW<{family}>", f"d.k, d.f.`{names[-1]}` AS v")
    assert lookup.results([{"k": "a"}]) == [("a", "x")]
    delete(weir, store, [b"a"], family)
    assert store.cells() == {b"a": others}
    assert lookup.results([]) == [(None, None)]


def test_rows_add_up_when_nulls_are_ignored(weir, store):
    store.more = {"sink.ignore-null-value": "true"}
    families = [{"a": "1", "b": "1"}, {"a": "2"}, {"c": "3"}, {}, None, {"a": "4"}]
    lines = (json.dumps({"k": "k", "f": family}) for family in families)
    write(weir, store, "k STRING, f ROW<a STRING, b STRING, c STRING>", lines)
    assert store.cells() == {b"k": {b"f:a": b"4", b"f:b": b"1", b"f:c": b"3"}}


def test_a_row_without_a_key_is_a_dead_letter(weir, store):
    write(weir, store, SHAPE, (json.dumps({"k": key}) for key in ["", None, "x" * 32768, "a"]))
    assert store.cells() == {b"a": {b"f:v": b"null"}}
    assert ["row key" in letter["reason"] for letter in dead_letters(weir.folder)] == [True] * 3


def test_deletions_get_past_a_gateway_that_is_often_busy(weir, stand_in):
    keys = [b"k%d" % n for n in range(60)]
    stand_in.put({key: {b"f:v": b"x"} for key in keys})
    deletions = []

    def answer(method, path, headers, body):
        deletions.extend([path] * (method == "DELETE"))
        if method == "DELETE" and len(deletions) % 20 == 0:
            return 503, b"Unavailable"
        return request(stand_in.server.port, method, path, body)

    with Receiver(answer) as front:
        stand_in.more = {"rest.url": front.url}
        delete(weir, stand_in, keys)
    assert (stand_in.cells(), len(deletions)) == ({}, 63)


def test_the_cache_answers_while_it_has_room_and_an_outage_is_never_null(weir, store):
    store.put({b"a": {b"f:v": b"old"}})
    store.more = partial_cache({"max-rows": 2}) | {"lookup.max-retries": 30}
    lookup = store.lookup(weir)
    assert lookup.ask("a", "b") == ["old", None]
    store.put({key: {b"f:v": b"new"} for key in (b"a", b"b", b"c", b"d")})
    store.kill()
    assert lookup.ask("a", "b") == ["old", None]
    lookup.send([{"k": "c"}, {"k": "d"}])
    lookup.process.wait_until(lambda: "trying again" in lookup.process.stderr)
    store.start()
    assert lookup.ask("d", "c") == ["new", "new"]
    assert lookup.ask("a", "b") == ["new", "new"]
    assert [change["row"]["v"] for change in lookup.process.changes()[4:6]] == ["new", "new"]


@pytest.mark.parametrize(
    "kind", ["stand_in", "older", pytest.param("real", marks=pytest.mark.slow)]
)
def test_a_table_that_is_dropped_does_not_look_empty(weir, request, kind):
    store = request.getfixturevalue(kind)
    lookup = store.lookup(weir)
    assert lookup.ask("a") == [None]
    call(store.server, "DELETE", f"/{store.name}/schema")
    lookup.send([{"k": "b"}])
    assert f"HBase has no table {store.name}" in lookup.process.wait(1).stderr
    assert len(lookup.process.changes()) == 1


@pytest.mark.slow
def test_a_stop_does_not_wait_for_a_gateway_that_hangs(weir, stand_in):
    is_asked, is_over = threading.Event(), threading.Event()

    def answer(method, path, headers, body):
        if "multiget/" in path:
            is_asked.set()
            is_over.wait()
        return request(stand_in.server.port, method, path, body)

    with Receiver(answer) as front:
        stand_in.more = {"rest.url": front.url, "rest.timeout": "1 h"}
        lookup = stand_in.lookup(weir)
        lookup.send([{"k": "a"}])
        process = lookup.start()
        process.wait_until(is_asked.is_set)
        process.popen.terminate()
        assert "stopped without a last checkpoint" in process.wait(1).stderr
        is_over.set()
    assert process.changes() == []


def test_a_missing_family_is_named_at_the_start(weir, store):
    columns = "k STRING, h ROW<v STRING>"
    lookup = store.lookup(weir, columns, "d.h.v").script()
    sink = store.table(columns) + "INSERT INTO t VALUES ('a', ROW('b'));"
    for job in (lookup, sink):
        assert 'no column family "h"' in weir.run(job, status=1).stderr


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ("k STRING, v STRING", {}, "several columns that are no ROW"),
        ("k STRING", {}, "no column family"),
        ("f ROW<v STRING>", {}, "no row key"),
        ("k STRING, f ROW<v ARRAY<INT>>", {}, 'cannot hold "f:v"'),
        ("k STRING, f ROW<v TIMESTAMP(6)>", {}, "finer than TIMESTAMP(3)"),
        (f"{SHAPE}, PRIMARY KEY (f) NOT ENFORCED", {}, "must be its row key"),
        (SHAPE, {"table-name": "a/b"}, "cannot name an HBase table"),
        (SHAPE, {"rest.url": "hbase:8080"}, "must be an http:// or https:// URL"),
    ],
)
def test_a_table_that_cannot_work_is_refused(weir, columns, options, message):
    usual = {"connector": "hbase", "rest.url": "http://hbase:8080", "table-name": "t"}
    job = files("s", "in", columns.partition(", PRIMARY")[0]) + table("t", columns, usual | options)
    assert message in weir.explain(job + "INSERT INTO t TABLE s;", status=2).stderr
