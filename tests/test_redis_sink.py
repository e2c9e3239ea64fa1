"""The redis sink, on one server."""

import json
import random
from contextlib import contextmanager, suppress

import pytest
from redis import ResponseError

from tests.lookup_jobs import Lookup, redis_options, table
from tests.served_jobs import files
from tests.sink_checks import (
    DEAD_LETTERS,
    OFTEN,
    ONE_NULL_KEY,
    KeyedSinkChecks,
    Store,
    dead_letters,
    numbers,
)
from tools.services.daemon import HOST
from tools.services.redis_nodes import RedisNode

KEY = "PRIMARY KEY (k) NOT ENFORCED"
PAIR = f"k STRING, a STRING, b INT, {KEY}"
FORMATS = [{}, {"format": "json"}]


@pytest.fixture
def node(tmp_path):
    with RedisNode(tmp_path, None, "--enable-debug-command", "local") as started:
        yield started


class Hashes(Store):
    def __init__(self, node):
        self.node = node
        self.kill, self.start = node.kill, node.start

    def options(self):
        return self.node.options()

    def rows(self):
        script = """local rows = {}
            for _, key in ipairs(redis.call('KEYS', '*')) do
                if redis.call('TYPE', key).ok == 'hash' then
                    table.insert(rows, {key, unpack(redis.call('HMGET', key, 'txt', 'n'))})
                end
            end
            return rows"""
        return [(key, text, int(n)) for key, text, n in self.node.client.eval(script, 0)]

    def throttle(self, is_on):
        self.node.client.config_set("maxmemory", int(is_on))

    def refused_row(self, number):
        self.node.client.rpush(f"bad{number}", "another's")
        return (f"bad{number}", "text", 0)


class TestRedis(KeyedSinkChecks):
    @pytest.fixture
    def store(self, node):
        return Hashes(node)


def changes_job(weir, options, *changes, columns=PAIR):
    """Each change is the row before and the row after, of which one is None."""
    events = [
        {"op": "d" if after is None else "c", "before": before, "after": after}
        for before, after in changes
    ]
    name = f"changes-{len(weir.processes)}.json"
    (weir.folder / name).write_text("".join(json.dumps(event) + "\n" for event in events))
    source = {"connector": "filesystem", "path": name, "format": "debezium-json"}
    return table("s", columns, source) + table("t", columns, options) + "INSERT INTO t TABLE s;"


def put(weir, options, *rows):
    weir.run(changes_job(weir, options, *((None, row) for row in rows)))


@pytest.mark.parametrize("form", [*FORMATS, {"format": "csv"}])
def test_a_lookup_reads_what_the_sink_wrote(weir, redis, form):
    values = {
        "BOOLEAN": "FALSE",
        "TINYINT": "-128",
        "BIGINT": "9223372036854775807",
        "DECIMAL(30, 2)": "12345678901234567890.13",
        "FLOAT": "0.1",
        "DOUBLE": "1.0E-7",
        "STRING": ' naïve, "so" ',
        "BYTES": "raw",
        "DATE": "2024-02-29",
        "TIME": "23:59:58",
        "TIMESTAMP(9)": "2024-02-29 01:02:03.456789012",
        "TIMESTAMP_LTZ(3)": "2024-02-29 01:02:03.456",
    }
    names = [f"c{i}" for i in range(len(values))]
    columns = ", ".join(f"{name} {kind}" for name, kind in zip(names, values, strict=True))
    columns = f"{columns}, k STRING, {KEY}"
    casts = ", ".join(f"CAST('{text}' AS {kind})" for kind, text in values.items())
    options = redis_options(redis) | form
    zone = {"table.local-time-zone": "Asia/Shanghai"}
    weir.run(table("t", columns, options) + f"INSERT INTO t SELECT {casts}, 'a';", settings=zone)
    select = ", ".join(f"CAST({name} AS STRING)" for name in names)
    found = Lookup(weir, columns, options, select=select).results([{"k": "a"}], **zone)
    assert found == [tuple(values.values())]


def test_a_null_removes_its_field_and_a_row_of_nulls_is_still_a_row(weir, redis):
    options, key = redis_options(redis), redis.prefix + "x"
    put(weir, options, {"k": "x", "a": "", "b": 1})
    assert redis.client.hgetall(key) == {b"a": b"", b"b": b"1"}
    put(weir, options, {"k": "x", "b": 2})
    assert redis.client.hgetall(key) == {b"b": b"2"}
    put(weir, options, {"k": "x"})
    lookup = Lookup(weir, PAIR, options, select="d.k, a, b", join="JOIN")
    assert lookup.results([{"k": "x"}, {"k": "y"}]) == [("x", None, None)]
    redis.client.hset(key, "other", "stays")
    put(weir, options, {"k": "x", "a": "z", "b": 3})
    assert redis.client.hgetall(key) == {b"a": b"z", b"b": b"3", b"other": b"stays"}


def test_a_table_of_keys_alone_is_a_block_list(weir, redis):
    options = redis_options(redis) | {"ttl": "1 h"}
    weir.run(table("t", f"k STRING, {KEY}", options) + "INSERT INTO t VALUES ('walker');")
    assert 0 < redis.client.ttl(redis.prefix + "walker") <= 3600
    lookup = Lookup(weir, f"k STRING, {KEY}", options, select="d.k", join="JOIN")
    assert lookup.results([{"k": "walker"}, {"k": "reader"}]) == [("walker",)]


def test_a_raw_null_removes_the_key(weir, redis):
    redis.client.set(redis.prefix + "null", "old")
    declared = table("t", f"k STRING, v STRING, {KEY}", redis_options(redis) | {"format": "raw"})
    weir.run(declared + "INSERT INTO t VALUES ('null', CAST(NULL AS STRING)), ('empty', '');")
    assert redis.client.mget(redis.prefix + "null", redis.prefix + "empty") == [None, b""]


@pytest.mark.parametrize("form", FORMATS)
def test_keys_are_deleted_and_expire(weir, redis, form):
    options = redis_options(redis) | form
    put(weir, options, {"k": "gone", "b": 1}, {"k": "kept", "b": 2})
    assert redis.client.ttl(redis.prefix + "kept") == -1
    changes = [({"k": "gone", "b": 1}, None), (None, {"k": "kept", "b": 3})]
    weir.run(changes_job(weir, options | {"ttl": "10 min"}, *changes))
    assert not redis.client.exists(redis.prefix + "gone")
    assert 400 < redis.client.ttl(redis.prefix + "kept") <= 600


@pytest.mark.parametrize("form", FORMATS)
def test_a_key_of_another_type_is_left_as_it_is(weir, redis, tmp_path, form):
    for name in ("written", "deleted"):
        redis.client.rpush(redis.prefix + name, "another's")
    changes = [(None, {"k": "written", "a": "x"}), ({"k": "deleted"}, None), (None, {"k": "good"})]
    weir.run(
        DEAD_LETTERS + changes_job(weir, redis_options(redis) | form | {"ttl": "1 h"}, *changes)
    )
    for name in ("written", "deleted"):
        assert redis.client.lrange(redis.prefix + name, 0, -1) == [b"another's"]
        assert redis.client.ttl(redis.prefix + name) == -1
    assert redis.client.exists(redis.prefix + "good")
    letters = dead_letters(tmp_path)
    assert all("WRONGTYPE" in letter["reason"] for letter in letters)
    assert sorted(letter["record"].removeprefix(redis.prefix) for letter in letters) == [
        "deleted (deletion)",
        'written {"a":"x","b":null}' if form else "written a=x b=NULL",
    ]


@pytest.mark.parametrize("delimiter", [":", "::", ":a"])
def test_distinct_primary_keys_never_share_a_redis_key(weir, redis, tmp_path, delimiter):
    dice = random.Random(delimiter)
    keys = {
        tuple("".join(dice.choices(":a\\", k=dice.randrange(4))) for _ in "xyz")
        for _ in range(2000)
    }
    lines = (json.dumps(dict(zip("xyz", key, strict=True))) + "\n" for key in keys)
    (tmp_path / "keys.json").write_text("".join(lines))
    columns = "x STRING, y STRING, z STRING"
    options = redis_options(redis) | {"key-delimiter": delimiter}
    declared = table("t", f"{columns}, PRIMARY KEY (x, y, z) NOT ENFORCED", options)
    weir.run(files("s", "keys.json", columns) + declared + "INSERT INTO t TABLE s;")
    assert len(set(redis.client.scan_iter(redis.prefix + "*", count=10_000))) == len(keys)


def test_a_null_key_is_a_dead_letter(weir, redis, tmp_path):
    (tmp_path / "in.json").write_text('{"k":null}\n{"k":"NULL"}\n')
    job = files("s", "in.json", "k STRING") + table("t", f"k STRING, {KEY}", redis_options(redis))
    weir.run(DEAD_LETTERS + job + "INSERT INTO t TABLE s;")
    assert list(redis.client.scan_iter(redis.prefix + "*")) == [f"{redis.prefix}NULL".encode()]
    assert ["NULL" in letter["reason"] for letter in dead_letters(tmp_path)] == [True]


def test_a_reader_never_sees_half_a_row(weir, node):
    """A row has either field, so one with both or neither is half of two."""
    query = """SELECT CAST(n % 50 AS STRING), IF(n / 50 % 2 = 0, REPEAT('x', 20000), NULL),
        IF(n / 50 % 2 = 1, 1, NULL) FROM numbers"""
    declared = table("t", PAIR, node.options() | {"ttl": "1 h"})
    process = weir.start(numbers(3000, 3000) + declared + f"INSERT INTO t {query};", settings=OFTEN)
    shapes = """local shapes = {}
        for _, key in ipairs(redis.call('KEYS', '*')) do
            local lasts = redis.call('TTL', key) < 0 and ' for ever' or ''
            table.insert(shapes, table.concat(redis.call('HKEYS', key)) .. lasts)
        end
        return shapes"""
    seen = set()
    while process.returncode is None:
        seen.update(node.client.eval(shapes, 0))
    process.wait()
    assert seen == {"a", "b"}


def test_logins(weir, node):
    rights = ["+select", "+hset", "+hdel", "+multi", "+exec"]
    node.client.execute_command("ACL", "SETUSER", "writer", "on", ">hunter2", "~ok:*", *rights)
    user = node.options() | {"username": "writer", "password": "hunter2", "key-prefix": "ok:"}
    put(weir, user | {"database": 2}, {"k": "x", "b": 1})
    assert node.client.info("keyspace")["db2"]["keys"] == 1
    anonymous = {key: value for key, value in node.options().items() if key != "password"}
    for options, message in [
        (anonymous, "NOAUTH"),
        (user | {"password": "hunter3"}, "the login was refused"),
        (user | {"key-prefix": "no:"}, "NOPERM"),
    ]:
        job = changes_job(weir, options, (None, {"k": "x"}))
        said = weir.run(job, "--fresh", status=1).stderr
        assert message in said
        assert "hunter" not in said


@contextmanager
def as_replica(node):
    """Its master is itself, so that it never gets one."""
    node.client.replicaof(HOST, node.port)
    yield
    node.client.replicaof("NO", "ONE")


@contextmanager
def without_replicas(node):
    node.client.config_set("min-replicas-to-write", 1)
    yield
    node.client.config_set("min-replicas-to-write", 0)


@contextmanager
def running(node, *command):
    side = node.client.connection_pool.make_connection()
    side.send_command(*command)
    yield
    with suppress(ResponseError):
        side.read_response()
    side.disconnect()


@contextmanager
def in_endless_script(node):
    node.client.config_set("busy-reply-threshold", 1)
    with running(node, "EVAL", "while true do end", 0):
        yield
        node.client.script_kill()


@contextmanager
def loading_slowly(node):
    ballast = "redis.call('SELECT', 1) for n = 1, 9000 do redis.call('SET', n, ARGV[1]) end"
    node.client.eval(ballast, 0, random.Random(1).randbytes(100))
    node.client.config_set("key-load-delay", 5000, "loading-process-events-interval-bytes", 1024)
    with running(node, "DEBUG", "RELOAD"):
        yield
        node.client.config_set("key-load-delay", 0)


STATES = {
    "READONLY": as_replica,
    "NOREPLICAS": without_replicas,
    "BUSY": in_endless_script,
    "LOADING": loading_slowly,
}


@pytest.mark.parametrize("state", STATES)
def test_a_server_that_cannot_write_for_now_is_waited_for(weir, node, state):
    query = "SELECT CAST(n AS STRING), 'a', CAST(NULL AS INT) FROM numbers"
    job = numbers(10**6, 500) + table("t", PAIR, node.options()) + f"INSERT INTO t {query};"
    process = weir.start(job, settings=OFTEN)
    process.wait_until(node.client.dbsize)
    with STATES[state](node):
        process.wait_until(lambda: state in process.stderr, 30)
    count = node.client.dbsize()
    process.wait_until(lambda: node.client.dbsize() > count)
    process.stop()
    assert sorted(map(int, node.client.keys())) == list(range(node.client.dbsize()))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs the option 'host', or 'cluster-nodes'"),
        ({"cluster-nodes": "a:1,b"}, "'cluster-nodes' must be HOST:PORT"),
        ({"host": HOST, "format": "debezium-json"}, "cannot be written as debezium-json"),
        ({"host": HOST, "ttl": "0 s"}, "'ttl' must be at least 1"),
        ({"host": HOST, "ttl": "99999999 d"}, "'ttl' must be at most"),
    ],
)
def test_wrong_options_are_refused(weir, options, message):
    job = changes_job(weir, {"connector": "redis"} | options)
    assert message in weir.explain(job, status=2).stderr


def test_a_row_that_the_format_cannot_hold_is_a_dead_letter(weir, node, tmp_path):
    sink = table("t", f"k STRING, m MAP<STRING, INT>, {KEY}", node.options() | {"format": "json"})
    weir.run(DEAD_LETTERS + sink + "INSERT INTO t" + ONE_NULL_KEY.format(more="k,"))
    assert node.client.mget("a", "b", "c") == ['{"m":{"a":1}}', None, '{"m":{"c":1}}']
    assert len(dead_letters(tmp_path)) == 1
