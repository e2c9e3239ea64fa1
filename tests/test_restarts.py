"""Which faults restart a job, and how. unit/test_restart_policy.c has the strategies' sums."""

import json
import re
import socket
import urllib.request

import pytest

from tests.stored_job import QUICK_RESTARTS
from tools.services.daemon import HOST

NUMBERS = """
CREATE TABLE numbers (n INT, arrival AS PROCTIME())
WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = 'json');
CREATE TABLE results (n INT) WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'json');
"""
FIXED = {"restart-strategy.type": "fixed-delay", "restart-strategy.fixed-delay.delay": "1 ms"}


@pytest.fixture
def cut_off(tmp_path):
    """A job whose Redis is away. The port is held, so that nobody else listens on it."""
    (tmp_path / "in").write_text('{"n":1}\n')
    with socket.socket() as held:
        held.bind((HOST, 0))
        yield f"""{NUMBERS}
            CREATE TABLE names (n INT, name STRING, PRIMARY KEY (n) NOT ENFORCED)
            WITH ('connector' = 'redis', 'host' = '{HOST}', 'port' = '{held.getsockname()[1]}');
            INSERT INTO results SELECT numbers.n FROM numbers
            JOIN names FOR SYSTEM_TIME AS OF arrival ON numbers.n = names.n;"""


@pytest.mark.parametrize(
    ("records", "query"),
    [("oops\n", "n"), ('{"n":0}\n', "1 / n"), (None, "n")],
    ids=["bad record", "failing expression", "missing input"],
)
def test_a_lasting_fault_is_never_retried(weir, tmp_path, records, query):
    if records is not None:
        (tmp_path / "in").write_text(records)
    job = f"{NUMBERS} INSERT INTO results SELECT {query} FROM numbers;"
    assert "restart" not in weir.run(job, settings=FIXED, status=1).stderr.replace(
        tmp_path.name, ""
    )


def test_a_restart_is_an_event_with_its_cause(weir, cut_off):
    events = """CREATE TABLE events (event STRING, message STRING)
        WITH ('connector' = 'print', 'style' = 'json'); SET 'events.table' = 'events';"""
    told = [
        change["row"] for change in weir.run(events + cut_off, settings=FIXED, status=1).changes()
    ]
    assert [row["event"] for row in told] == ["started", "restarting", "started", "failed"]
    assert all("Connection refused" in row["message"] for row in told[1::2])


def test_a_job_that_cannot_start_is_retried_only_on_request(weir, cut_off):
    assert "restarting" not in weir.run(cut_off, settings=QUICK_RESTARTS, status=1).stderr
    settings = FIXED | {"restart-strategy.fixed-delay.attempts": 3}
    said = weir.run(cut_off, settings=settings, status=1).stderr
    assert said.count("; restarting in") == 3
    assert "giving up after 3 restarts" in said
    assert "Redis at" in said.rpartition("error: ")[2]


def test_a_pause_shows_in_the_metrics_and_a_signal_ends_it(weir, cut_off):
    settings = FIXED | {"restart-strategy.fixed-delay.delay": "1 d"}
    process = weir.start(cut_off, "--listen", f"{HOST}:0", settings=settings)
    process.wait_until(lambda: "restarting in 86400.0 s" in process.stderr)
    server = re.search(r"http://127\.0\.0\.1:\d+", process.stderr).group()
    fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
    process.wait_until(
        lambda: json.load(fetch(f"{server}/jobs/overview"))["jobs"][0]["state"] == "RESTARTING"
    )
    assert re.search(rb"restarts_total\{.*\} 1\n", fetch(f"{server}/metrics").read())
    process.popen.terminate()
    assert "Redis at" in process.wait(1).stderr.rpartition("error: ")[2]


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("type", "sometimes", "must be 'exponential-delay', 'fixed-delay'"),
        ("fixed-delay.attempt", "3", 'Did you mean "restart-strategy.fixed-delay.attempts"'),
        ("exponential-delay.backoff-multiplier", "0.5", "must be at least 1"),
        ("exponential-delay.jitter-factor", "NaN", "must be a number"),
    ],
)
def test_a_wrong_strategy_is_refused(weir, key, value, message):
    settings = {f"restart-strategy.{key}": value}
    assert message in weir.run("SELECT 1;", settings=settings, status=2).stderr
