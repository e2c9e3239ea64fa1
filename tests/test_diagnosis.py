"""Each diagnosis is provoked, is the only one named, and goes away with its cause."""

import contextlib
import itertools
import re
import socket
import threading
import time
from datetime import datetime, timedelta

import pytest

from tests import lookup_jobs
from tests.kafka_tables import EARLIEST, OFTEN, Pipe, records, table
from tests.watched_job import WINDOW_S, WatchedJob, operator

TIMED = "id INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '2' SECOND"
WINDOWS = "SELECT COUNT(*) AS id FROM input GROUP BY TUMBLE(ts, INTERVAL '1' SECOND);"
NOWHERE = "CREATE TABLE nowhere (k STRING, n BIGINT) WITH ('connector' = 'blackhole');"
NAMES = "id INT PRIMARY KEY NOT ENFORCED, name STRING"
TWO_WORKERS = {"parallelism.default": 2}
# A healthy job's commit may take a second on a busy machine.
PATIENT = {"diagnosis.window": f"{2 * WINDOW_S} s"}


def at(*seconds):
    start = datetime.fromisoformat("2024-05-13 00:00:00")
    return [{"id": 1, "ts": str(start + timedelta(seconds=second))} for second in seconds]


def numbers(rate):
    options = {"connector": "datagen", "rows-per-second": rate, "fields.id.min": 0}
    return lookup_jobs.table("input", "id BIGINT", options) + NOWHERE


def test_a_silent_partition_holds_the_watermark(weir, kafka):
    topic = kafka.topic(partitions=3)
    for partition in (0, 2):
        kafka.produce(topic, at(*range(100)), partition=partition)
    job = WatchedJob(weir, table(kafka, "input", topic, EARLIEST, TIMED) + WINDOWS)
    found = job.diagnosis("held_watermark")
    assert f"Partition {topic}-1 of table input" in found["problem"]
    assert "silent" in found["problem"]
    assert "'table.exec.source.idle-timeout'" in found["remedy"]
    kafka.produce(topic, at(99), partition=1)
    job.await_health()


def test_a_silent_table_holds_the_watermark_of_a_join(weir, kafka):
    busy, quiet = kafka.topic(), kafka.topic()
    kafka.produce(busy, at(0, 100))
    kafka.produce(quiet, at(0))
    sql = table(kafka, "a", busy, EARLIEST, TIMED) + table(kafka, "b", quiet, EARLIEST, TIMED)
    sql += """SELECT a.id FROM a LEFT JOIN b
        ON a.id = b.id AND b.ts BETWEEN a.ts AND a.ts + INTERVAL '1' SECOND;"""
    found = WatchedJob(weir, sql).diagnosis("held_watermark")
    assert f"Partition {quiet}-0 of table b" in found["problem"]


def test_a_lagging_partition_holds_the_watermark(weir, kafka):
    topic = kafka.topic(partitions=2)
    job = WatchedJob(weir, table(kafka, "input", topic, EARLIEST, TIMED) + WINDOWS)

    def feed(behind_s):
        kafka.produce(topic, at(3600), partition=0)
        kafka.produce(topic, at(3600 - behind_s), partition=1)

    found = job.diagnosis("held_watermark", "lags", lambda: feed(600))
    assert f"Partition {topic}-1 of table input" in found["problem"]
    assert f"lags 10 min behind {topic}-0" in found["problem"]
    job.await_health(lambda: feed(0))


@pytest.mark.parametrize(
    ("query", "settings"),
    [(WINDOWS, {"table.exec.source.idle-timeout": "3 s"}), ("SELECT id FROM input;", {})],
    ids=["idle-timeout", "no-use-of-time"],
)
def test_a_silent_partition_that_holds_nothing_up_is_not_named(weir, kafka, query, settings):
    topic = kafka.topic(partitions=2)
    kafka.produce(topic, at(*range(100)), partition=0)
    job = WatchedJob(weir, table(kafka, "input", topic, EARLIEST, TIMED) + query, settings=settings)
    assert job.assert_healthy_for(2.5)["records_read"] == 100


def test_late_rows(weir, kafka):
    topic = kafka.topic()
    kafka.produce(topic, at(*range(100, 190), *[150] * 10))
    sql = table(kafka, "input", topic, EARLIEST, TIMED) + WINDOWS
    job = WatchedJob(weir, sql, settings={"diagnosis.window": "3 s"})
    found = job.diagnosis("late_rows")
    assert "10 rows (10 %)" in found["problem"]
    assert "up to 37 s behind" in found["problem"]
    assert "a delay of INTERVAL '40' SECOND would admit them; it is 2 s now" in found["remedy"]
    assert "'late-rows.table'" in found["remedy"]
    assert job.await_health()["late_rows"] == 10

    mended = WatchedJob(weir, sql.replace("INTERVAL '2' SECOND", "INTERVAL '40' SECOND"))
    assert mended.until(lambda report: report["records_read"] == 100)["late_rows"] == 0


def test_what_happened_before_a_long_silence_is_not_named(weir, kafka):
    topic = kafka.topic()
    kafka.produce(topic, at(100, 0))
    sql = table(kafka, "input", topic, EARLIEST, TIMED) + WINDOWS
    job = WatchedJob(weir, sql, settings={"diagnosis.window": "1 s"})
    job.process.wait_until(lambda: "arriving late" in job.process.stderr)
    time.sleep(1.5)
    report = job.report()
    assert (report["late_rows"], report["diagnoses"]) == (1, [])


def test_the_record_that_a_job_failed_on(server, kafka):
    topic = kafka.topic()
    kafka.produce(topic, [*records(range(7)), {"id": "<b>seven</b>"}])
    sql = table(kafka, "input", topic, EARLIEST) + NOWHERE
    jid = server.submit("poisoned", sql + "INSERT INTO nowhere SELECT '', id FROM input;")
    server.wait_for_state(jid, "FAILED")
    report = server.get(f"/jobs/{jid}/report")
    (found,) = report["diagnoses"]
    assert found["kind"] == "poison_record"
    assert f"fail on it again: table input, {topic}-0, offset 7, field id" in found["problem"]
    assert "'dead-letter.table'" in found["remedy"]
    (reject,) = report["rejects"]
    assert (reject["kind"], reject["record"]) == ("poison", '{"id": "<b>seven</b>"}')


def test_dead_letters_are_poison_records(weir, kafka):
    topic, letters = kafka.topic(), kafka.topic()
    kafka.produce(topic, [*records(range(7)), {"id": "seven"}])
    sql = table(kafka, "input", topic, EARLIEST)
    sql += table(kafka, "letters", letters, {"sink.delivery-guarantee": "none"}, "reason STRING")
    settings = {"dead-letter.table": "letters", "diagnosis.window": "3 s"}
    job = WatchedJob(weir, sql + "SELECT * FROM input;", settings=settings)
    found = job.diagnosis("poison_record")
    assert "1 bad record went to the dead-letter table" in found["problem"]
    assert f"table input, {topic}-0, offset 7, field id" in found["problem"]
    assert job.await_health()["dead_letters"] == 1


def test_many_ignored_records_are_poison_records(weir, kafka):
    topic = kafka.topic()
    kafka.produce(topic, [*records(range(6)), *["<html>"] * 4])
    sql = table(kafka, "input", topic, EARLIEST | {"json.ignore-parse-errors": "true"})
    found = WatchedJob(weir, sql + "SELECT * FROM input;").diagnosis("poison_record")
    assert "40 % of the records of table input could not be parsed" in found["problem"]


def test_a_stuck_sink_with_a_lag_that_goes_on_growing(weir, kafka):
    topic = kafka.topic()
    kafka.produce(topic, records(range(20_000)))
    pipe = Pipe(weir)
    sql = table(kafka, "input", topic, EARLIEST)
    sql += "CREATE TABLE screen (id INT) WITH ('connector' = 'print');"
    job = WatchedJob(weir, sql + "INSERT INTO screen SELECT * FROM input;")
    found = job.diagnosis("slow_sink", "Writing to table screen has been stuck")
    before = job.report()
    assert before["operators"][found["operator"]]["table"] == "screen"
    assert before["blocked_ms"] >= 1000

    kafka.produce(topic, records(range(500)))
    after = job.until(lambda report: report["lag"] + report["records_read"] == 20_500)
    assert after["records_read"] == before["records_read"]
    assert after["blocked_ms"] > before["blocked_ms"]
    job.until(lambda report: report["rows_written"] == 20_500, pipe.read)
    assert job.await_health()["lag"] == 0


def test_a_slow_sink(weir, kafka):
    topic = kafka.topic()
    kafka.produce(topic, records(range(50_000)))
    pipe = Pipe(weir)
    sql = table(kafka, "input", topic, EARLIEST)
    sql += "CREATE TABLE screen (line STRING) WITH ('connector' = 'print');"
    sql += "INSERT INTO screen SELECT LPAD(CAST(id AS STRING), 100, '.') FROM input;"
    job = WatchedJob(weir, sql)
    found = job.diagnosis("slow_sink", "bottleneck", lambda: pipe.file.read(1 << 15))
    assert found["problem"].startswith("Table screen is the bottleneck")
    assert "More workers will not help" in found["remedy"]
    job.await_health(pipe.read)


def lookup_job(kafka, topic, options):
    return (
        table(kafka, "input", topic, EARLIEST, "id INT, pt AS PROCTIME()")
        + lookup_jobs.table("names", NAMES, options)
        + NOWHERE
        + """INSERT INTO nowhere SELECT name, input.id FROM input
            LEFT JOIN names FOR SYSTEM_TIME AS OF input.pt ON input.id = names.id;"""
    )


class SlowLine:
    """Passes one connection on to a server, and holds each request up for `delay_s`."""

    def __init__(self, host, port, delay_s):
        self.server_address, self.delay_s = (host, port), delay_s
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self):
        with self.listener, self.listener.accept()[0] as client:
            server = socket.create_connection(self.server_address)
            threading.Thread(target=self._pass, args=[server, client, 0], daemon=True).start()
            self._pass(client, server, 1)
            server.shutdown(socket.SHUT_RDWR)
            server.close()

    def _pass(self, sender, receiver, slowness):
        with contextlib.suppress(OSError):
            while data := sender.recv(1 << 20):
                time.sleep(self.delay_s * slowness)
                receiver.sendall(data)


def test_a_slow_lookup(weir, kafka, redis):
    topic = kafka.topic()
    kafka.produce(topic, records(range(30_000)))
    line = SlowLine(redis.host, redis.port, delay_s=0.05)
    options = lookup_jobs.redis_options(redis) | {"host": "127.0.0.1", "port": line.port}
    settings = {"execution.batch-rows": 100, "parallelism.default": 1}
    job = WatchedJob(weir, lookup_job(kafka, topic, options), settings=settings)
    found = job.diagnosis("slow_lookup", "Lookups in table names are the bottleneck")
    assert "0.0 % of the rows need none" in found["problem"]
    assert "'lookup.cache' = 'PARTIAL'" in found["remedy"]
    lookup = operator(job.report(), "lookup-join")
    assert lookup["lookup_ms"] >= 50 * lookup["lookup_requests"] > 0
    line.delay_s = 0
    job.await_health()


def test_a_stuck_lookup(weir, kafka, mysql):
    topic = kafka.topic()
    names = mysql.table("id INT PRIMARY KEY, name TEXT", [(1, "one")])
    job = WatchedJob(weir, lookup_job(kafka, topic, lookup_jobs.jdbc_options(mysql, names)))
    mysql.execute(f"LOCK TABLES {names} WRITE")
    kafka.produce(topic, records([1]))
    job.diagnosis("slow_lookup", "A lookup in table names has been waiting")
    mysql.execute("UNLOCK TABLES")
    job.until(lambda report: report["rows_written"] == 1 and not report["diagnoses"])


SKEWED = "IF(MOD(id, 10) < 8, 'unknown', CAST(MOD(id, 1000) AS STRING))"
EVEN = "CAST(MOD(id, 1000) AS STRING)"
FLAT_OUT = 1_000_000_000
RUNNING_COUNT = """INSERT INTO nowhere SELECT city, COUNT(*) OVER (
    PARTITION BY city ORDER BY pt ROWS BETWEEN 3 PRECEDING AND CURRENT ROW) FROM visits;"""
MEDIAN = """INSERT INTO nowhere SELECT city, CAST(PERCENTILE(n, 0.5) AS BIGINT)
    FROM visits GROUP BY city;"""


def visits(rate, city):
    view = f"SELECT {city} AS city, MOD(id, 50) AS n, PROCTIME() AS pt FROM input"
    return numbers(rate) + f"CREATE VIEW visits AS {view};"


@pytest.mark.parametrize("query", [RUNNING_COUNT, MEDIAN], ids=["over", "aggregate"])
def test_a_hot_key(weir, query):
    job = WatchedJob(weir, visits(FLAT_OUT, SKEWED) + query, settings=TWO_WORKERS)
    found = job.diagnosis("hot_key")
    share = re.match(r"One key, city = 'unknown', has (\d+) % of the rows", found["problem"])
    assert share, found
    assert 60 <= int(share.group(1)) <= 95
    assert "More workers will not help" in found["remedy"]


def test_a_hot_key_is_named_only_until_the_job_has_caught_up(weir, kafka):
    topic = kafka.topic()
    sql = table(kafka, "input", topic, EARLIEST, "id INT, pt AS PROCTIME()") + NOWHERE
    sql += """INSERT INTO nowhere SELECT SHA256(REPEAT(CAST(place AS STRING), 20000)), id
        FROM (SELECT id, COUNT(*) OVER (PARTITION BY id ORDER BY pt) AS place FROM input);"""
    job = WatchedJob(weir, sql, settings=TWO_WORKERS | {"execution.batch-rows": 100})
    sent = []

    def keep_it_behind():
        report = job.report()
        if len(sent) - report["rows_written"] < 10_000:
            more = [None if number % 10 else number for number in range(5000)]
            kafka.produce(topic, records(more))
            sent.extend(more)

    job.diagnosis("hot_key", "One key, id = NULL, has", keep_it_behind)
    job.until(lambda report: report["rows_written"] == len(sent) and not report["diagnoses"])


@pytest.mark.parametrize(
    "sql",
    [
        visits(1000, SKEWED) + RUNNING_COUNT,
        visits(FLAT_OUT, EVEN) + RUNNING_COUNT,
        visits(FLAT_OUT, SKEWED)
        + "INSERT INTO nowhere SELECT city, SUM(n) FROM visits GROUP BY city;",
        visits(FLAT_OUT, SKEWED)
        + "INSERT INTO nowhere SELECT '', CAST(PERCENTILE(n, 0.5) AS BIGINT) FROM visits;",
    ],
    ids=["keeps-up", "even-keys", "summed-before-the-exchange", "global-aggregate"],
)
def test_keys_that_do_no_harm_are_not_named(weir, sql):
    assert WatchedJob(weir, sql, settings=TWO_WORKERS).assert_healthy_for(2)["records_read"] > 0


COUNT_BY = "INSERT INTO nowhere SELECT '', COUNT(*) FROM input GROUP BY {};"
SELF_JOIN = """INSERT INTO nowhere SELECT '', a.id FROM input a
    JOIN (SELECT id FROM input WHERE id < 0) b ON MOD(a.id, 5) = b.id;"""
EVICTING = {"debug.evict-always": "true"}


@pytest.mark.parametrize(
    ("query", "name", "settings"),
    [
        (COUNT_BY.format("id"), "aggregate", {}),
        (COUNT_BY.format("id"), "aggregate", EVICTING),
        (SELF_JOIN, "join", {}),
    ],
    ids=["new-keys", "new-keys-on-disk", "rows-of-few-keys"],
)
def test_state_that_grows_without_bound(weir, query, name, settings):
    job = WatchedJob(weir, numbers(5000) + query, settings=settings)
    found = job.diagnosis("unbounded_state")
    assert name in job.report()["operators"][found["operator"]]["name"]
    assert "'table.exec.state.ttl'" in found["remedy"]


def test_state_is_named_only_while_it_grows(weir, kafka):
    topic = kafka.topic()
    job = WatchedJob(weir, table(kafka, "input", topic, EARLIEST) + NOWHERE + COUNT_BY.format("id"))
    ids = itertools.count()

    def add_keys():
        kafka.produce(topic, records(itertools.islice(ids, 1000)))

    job.diagnosis("unbounded_state", "aggregate (COUNT(*) by id) keeps growing", add_keys)
    job.await_health(lambda: kafka.produce(topic, records(range(1000))))


@pytest.mark.parametrize(
    ("key", "settings"),
    [("id", {"table.exec.state.ttl": "1 h"}), ("MOD(id, 15000)", {}), ("MOD(id, 15000)", EVICTING)],
    ids=["ttl", "fixed-keys", "fixed-keys-on-disk"],
)
def test_state_with_a_bound_is_not_named(weir, key, settings):
    job = WatchedJob(weir, numbers(20_000) + COUNT_BY.format(key), settings=settings)
    assert job.assert_healthy_for(WINDOW_S / 2 + 1)["records_read"] > 0


def test_a_healthy_job_draws_nothing(weir, kafka, redis):
    source, sink = kafka.topic(partitions=2), kafka.topic()
    redis.put_hashes({"1": {"name": "one"}})
    sql = table(kafka, "input", source, EARLIEST, TIMED + ", pt AS PROCTIME()")
    sql += table(kafka, "output", sink, columns="name STRING, n BIGINT")
    sql += lookup_jobs.table("names", NAMES, lookup_jobs.redis_options(redis))
    sql += """INSERT INTO output SELECT name, COUNT(*)
        FROM input JOIN names FOR SYSTEM_TIME AS OF input.pt ON input.id = names.id
        GROUP BY name, TUMBLE(ts, INTERVAL '1' SECOND);"""
    job = WatchedJob(weir, sql, settings=OFTEN | TWO_WORKERS | PATIENT)
    clock = itertools.count()

    def feed():
        second = next(clock) / 4
        for partition in (0, 1):
            kafka.produce(source, at(second, second - 1) * 50, partition=partition)

    job.assert_healthy_for(4, feed)
    # Nor is a topic that has gone quiet as a whole a fault.
    assert job.assert_healthy_for(2.5)["rows_written"] > 0
