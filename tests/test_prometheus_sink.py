"""The connector prometheus, on a real Prometheus."""

import itertools
import time

import pytest

from tests.own_servers import BusyProxy
from tests.sink_checks import DEAD_LETTERS, OFTEN, SinkChecks, Store, dead_letters, numbers
from tools.services.programs import Prometheus

DAY_MS = 86_400_000


class Series(Store):
    """A row is a series of one sample."""

    def __init__(self, server, proxy):
        self.server, self.proxy = server, proxy
        self.kill, self.start = server.kill, server.start
        self.base_ms = int(time.time() - 100) * 1000
        self.more_options = {}

    def options(self):
        url = f"{self.proxy.url}/api/v1/write"
        return {"connector": "prometheus", "metric.endpoint-url": url} | self.more_options

    def insert(self, query):
        columns = "metric STRING, id STRING, txt STRING, `value` BIGINT, ts TIMESTAMP_LTZ(3)"
        return f"""{self.table(columns)}
            INSERT INTO t SELECT 'm', id, txt, n,
                TO_TIMESTAMP_LTZ({self.base_ms} - IF(id LIKE 'bad%', {DAY_MS}, 0), 3)
            FROM ({query}) AS q (id, txt, n);"""

    def samples(self, name):
        """Of each series, its labels and its samples, whose times count from `base_ms`."""
        return [
            (
                found["metric"],
                [(round(t * 1000) - self.base_ms, float(v)) for t, v in found["values"]],
            )
            for found in self.server.query(f"{name}[1h]")
        ]

    def rows(self):
        found = self.samples("m")
        return [
            (labels["id"], labels["txt"], int(n)) for labels, samples in found for _, n in samples
        ]

    def throttle(self, is_on):
        self.proxy.is_busy = is_on

    def refused_row(self, number):
        return f"bad{number}", "text", 0


@pytest.fixture
def store(weir, tmp_path):
    with Prometheus(tmp_path) as server, BusyProxy(server.port) as proxy:
        series = Series(server, proxy)
        # An empty Prometheus takes a sample of any age.
        first = series.insert("VALUES ('', '', 0)").replace("'m'", "'first'")
        weir.run(first, settings={"pipeline.name": "first"})
        yield series


class TestSeries(SinkChecks):
    pass


def test_long_series_are_whole_after_kills(weir, store):
    """The rows of a checkpoint come in no order of time."""
    job = numbers(3000, 3000) + store.table(
        "metric STRING, k INT, `value` DOUBLE, ts BIGINT"
    ).replace("WITH (", "WITH ('metric.sample.timestamp' = 'ts', ")
    job += (
        f"INSERT INTO t SELECT 'm', CAST(n % 3 AS INT), n / 2e0, {store.base_ms} + n FROM numbers;"
    )
    for point in ("published:3", "delta-renamed:3", "published:4"):
        weir.run(DEAD_LETTERS + job, status=-9, env={"WEIR_CRASH_AT": point}, settings=OFTEN)
    assert "taken to have arrived" in weir.run(DEAD_LETTERS + job, settings=OFTEN).stderr
    assert store.samples("m") == [
        ({"__name__": "m", "k": str(k)}, [(n, n / 2) for n in range(k, 3000, 3)]) for k in range(3)
    ]
    assert dead_letters(weir.folder) == []


def test_a_sample_out_of_order_is_a_dead_letter_after_throttling_too(weir, store):
    def job(value):
        return DEAD_LETTERS + store.insert(f"VALUES ('k', 'text', {value})")

    weir.run(job(1))
    store.base_ms -= 1000
    store.proxy.statuses = itertools.repeat(429)
    store.throttle(True)
    process = weir.start(job(2))
    process.wait_until(lambda: "trying again" in process.stderr)
    store.throttle(False)
    process.wait()
    assert ["out of order" in letter["reason"] for letter in dead_letters(weir.folder)] == [True]


def test_what_a_server_would_drop_in_silence_is_a_dead_letter(weir, store, tmp_path):
    store.more_options = {
        "metric.name": "name",
        "metric.sample.key": "v",
        "metric.label.keys": "[z, more]",
    }
    table = store.table(
        "name STRING, z STRING, unused INT, more MAP<STRING, STRING>, "
        "v DECIMAL(4, 2), ts TIMESTAMP(3)"
    )
    rows = [
        ("ok", "a", "b", 1.25, 2),
        ("ok", "a", "b", 2.5, 1),
        ("ok", "a", "b", 2.5, 1),
        ("ok", "a", "b", 7, 2),
        ("ok", "", "Upper", 1, 0),
        ("not ok", "a", "b", 1, 0),
        ("ok", "a", "1st", 1, 0),
        ("ok", "a", "z", 1, 0),
        ("ok", "a", "b", "CAST(NULL AS INT)", 0),
    ]
    values = ", ".join(f"('{name}', '{z}', '{key}', {v}, {ms})" for name, z, key, v, ms in rows)
    insert = f"""INSERT INTO t SELECT name, z, 0, MAP[k, 'x'], v,
        CAST(TO_TIMESTAMP_LTZ({store.base_ms} + ms, 3) AS TIMESTAMP(3))
        FROM (VALUES {values}) AS v (name, z, k, v, ms);"""
    weir.run(DEAD_LETTERS + table + insert, settings={"table.local-time-zone": "Asia/Shanghai"})
    assert store.samples("ok") == [
        ({"__name__": "ok", "Upper": "x"}, [(0, 1)]),
        ({"__name__": "ok", "b": "x", "z": "a"}, [(1, 2.5), (2, 1.25)]),
    ]
    assert sorted(
        letter["reason"].removeprefix("table t: ") for letter in dead_letters(tmp_path)
    ) == [
        '"1st" cannot be a label\'s name',
        '"not ok" cannot be a metric\'s name',
        "a sample's value and time cannot be NULL",
        "it has the label z twice",
        "its series has another value at that time",
    ]


def test_a_job_s_own_metrics_can_go_there(weir, store):
    columns = "metric STRING, job STRING, labels MAP<STRING, STRING>, `value` DOUBLE, "
    job = store.table(columns + "measured_at TIMESTAMP_LTZ(3)") + numbers(50, 1000)
    job += """CREATE TABLE nowhere (n BIGINT) WITH ('connector' = 'blackhole');
        SET 'metrics.table' = 't'; INSERT INTO nowhere TABLE numbers;"""
    assert "warning" not in weir.run(job).stderr
    (found,) = store.server.query('weir_records_read_total{job="job", operator="source"}')
    assert found["value"][1] == "50"


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("metrik STRING, `value` INT, ts TIMESTAMP(3)", 'Did you mean "metrik"?'),
        ("metric STRING, `value` STRING, ts TIMESTAMP(3)", "must be a number"),
        ("metric STRING, `value` INT", "has 0 timestamps"),
        ("metric STRING, `value` INT, ts TIMESTAMP(3), `a-b` INT", "cannot be a label's name"),
        ("metric STRING, `value` INT, ts TIMESTAMP(3), a BYTES", 'the label "a" cannot be'),
    ],
)
def test_a_table_that_cannot_be_samples_is_refused(weir, columns, message):
    job = f"""CREATE TABLE t ({columns}) WITH ('connector' = 'prometheus',
        'metric.endpoint-url' = 'http://127.0.0.1:1'); INSERT INTO t VALUES (1);"""
    assert message in weir.explain(job, status=2).stderr
