"""The connector http-sink, on a real Alertmanager and on a receiver that heeds Idempotency-Key."""

import itertools
import json
import shutil
import threading
import time

import pytest

from tests.own_servers import BusyProxy, Receiver
from tests.served_jobs import files
from tests.sink_checks import (
    DEAD_LETTERS,
    OFTEN,
    ONE_NULL_KEY,
    SinkChecks,
    Store,
    copy_of,
    dead_letters,
    numbers,
    run_to_crash,
)
from tools.services.programs import Alertmanager

SINGLE = {"http.sink.writer.request.mode": "single"}


class Callbacks(Store):
    key = ""

    def __init__(self):
        self.bodies = {}
        self.mismatches = []
        self.is_up = True
        self.is_busy = False
        self.statuses = itertools.cycle([429, 503])
        self.lock = threading.Lock()

    def answer(self, method, path, headers, body):
        if not self.is_up:
            raise ConnectionError
        if self.is_busy:
            return next(self.statuses), b""
        if b'"id":"bad' in body:
            return 400, b"no thanks"
        with self.lock:
            if self.bodies.setdefault(headers["Idempotency-Key"], body) != body:
                self.mismatches.append(headers["Idempotency-Key"])
        return 204, b""

    def options(self):
        return {"connector": "http-sink", "url": f"{self.url}/hook", "format": "json"}

    def rows(self):
        assert self.mismatches == []
        with self.lock:
            return [
                tuple(row.values()) for body in self.bodies.values() for row in json.loads(body)
            ]

    def kill(self):
        self.is_up = False

    def start(self):
        self.is_up = True

    def throttle(self, is_on):
        self.is_busy = is_on

    def refused_row(self, number):
        return f"bad{number}", "text", 0


@pytest.fixture
def store():
    callbacks = Callbacks()
    with Receiver(callbacks.answer) as receiver:
        callbacks.url = receiver.url
        yield callbacks


class TestCallbacks(SinkChecks):
    pass


def sink(url, columns="n BIGINT", **options):
    options = {"connector": "http-sink", "url": url, "format": "json"} | options
    clause = ", ".join(f"'{key}' = '{value}'" for key, value in options.items())
    return f"CREATE TABLE t ({columns}) WITH ({clause});\n"


@pytest.mark.parametrize("workers", [1, 2])
def test_refusals_in_a_stream_are_dead_letters_once_through_kills(weir, store, tmp_path, workers):
    query = "SELECT CONCAT(IF(n % 50 = 0, 'bad', 'k'), CAST(n AS STRING)), 'text', n FROM numbers"
    job = DEAD_LETTERS + numbers(4000, 4000) + store.insert(query)
    settings = OFTEN | {"parallelism.default": workers}
    for point in (
        "published:3",
        "delta-synced:3",
        "delta-renamed:3",
        "delta-renamed:1",
        "published:2",
    ):
        weir.run(job, status=-9, env={"WEIR_CRASH_AT": point}, settings=settings)
    weir.run(job, settings=settings | {"execution.stop-after-records": 500})
    stopped_at = max(n for _, _, n in store.rows())
    assert len(dead_letters(tmp_path)) >= stopped_at // 50 + 1
    weir.run(job, settings=settings)
    assert sorted(n for _, _, n in store.rows()) == [n for n in range(4000) if n % 50]
    letters = dead_letters(tmp_path)
    assert sorted(json.loads(letter["record"])["n"] for letter in letters) == [*range(0, 4000, 50)]
    assert letters[0]["reason"] == f"table t: {store.url}: status 400: no thanks"


@pytest.mark.parametrize("point", [None, "delta-renamed:2", "transaction-committed:3"])
def test_the_last_refusals_reach_a_kafka_topic_once(weir, store, kafka, point):
    topic = kafka.topic()
    job = f"""CREATE TABLE bad (record STRING) WITH ('connector' = 'kafka', 'topic' = '{topic}',
        'properties.bootstrap.servers' = '{kafka.bootstrap}', 'format' = 'raw');
        SET 'dead-letter.table' = 'bad';""" + store.insert("VALUES ('bad', '', 1), ('k', '', 2)")
    if point:
        run_to_crash(weir, job, point)
    weir.run(job)
    assert "already finished" in weir.run(job).stderr
    assert (kafka.read_json(topic), store.rows()) == (
        [{"id": "bad", "txt": "", "n": 1}],
        [("k", "", 2)],
    )


@pytest.mark.parametrize("is_for_good", [False, True])
def test_a_conflict_after_a_lost_reply_is_waited_out_or_is_a_dead_letter(weir, is_for_good):
    requests = []

    def answer(_method, _path, headers, body):
        requests.append((headers["Idempotency-Key"], body))
        if len(requests) == 1:
            return 504, b""
        return (409, b"") if (b"2" in body if is_for_good else len(requests) < 4) else (200, b"")

    with Receiver(answer) as receiver:
        table = sink(receiver.url, **{"http.sink.request.timeout": 1 if is_for_good else 30})
        job = DEAD_LETTERS + table + "INSERT INTO t VALUES (1), (2);"
        weir.run(job, settings={"parallelism.default": 1})
    records = [letter["record"] for letter in dead_letters(weir.folder)]
    if is_for_good:
        assert [body for _, body in requests[-2:]] == [b'[{"n":1}]', b'[{"n":2}]']
        assert records == ['{"n":2}']
    else:
        assert (requests, records) == ([requests[0]] * 4, [])


def test_a_savepoint_keeps_the_refusals_of_its_checkpoint(weir, store, tmp_path):
    query = "SELECT IF(n = 0, 'bad', 'k'), 'text', n FROM numbers"
    job = DEAD_LETTERS + numbers(10**6, 10**6) + store.insert(query)
    settings = {"execution.stop-after-records": 10, "parallelism.default": 1}
    weir.run(job, status=-9, env={"WEIR_CRASH_AT": "published:2"}, settings=settings)
    weir.spawn("savepoint", ".weir/job", "saved").wait()
    shutil.rmtree(tmp_path / ".weir")
    weir.run(job, "--from-savepoint", "saved", settings=settings)
    assert [json.loads(letter["record"])["n"] for letter in dead_letters(tmp_path)] == [0]
    assert sorted(n for _, _, n in store.rows()) == [*range(1, 20)]


@pytest.mark.parametrize(("name", "warning_count"), [("'bad'", 1), ("IF(n = 75, 'k', 'bad')", 0)])
def test_a_store_that_refuses_every_row_draws_a_warning(weir, store, name, warning_count):
    job = DEAD_LETTERS + numbers(150, 10**6) + store.insert(f"SELECT {name}, '', n FROM numbers")
    messages = weir.run(job, settings={"parallelism.default": 1}).stderr
    assert messages.count("has refused 100 consecutive rows") == warning_count
    assert len(dead_letters(weir.folder)) + len(store.rows()) == 150


@pytest.mark.parametrize("status", [400, 404])
def test_secrets_that_a_reply_repeats_are_hidden(weir, status):
    def answer(_method, path, headers, _body):
        route, key = path.split("?key=")
        token = headers["Authorization"].split()[1]
        return status, f"no {path} or {route} for {key}, {token}".encode()

    with Receiver(answer) as receiver:
        header = {"http.sink.header.Authorization": "Bearer t0ken-of-mine"}
        table = sink(f"{receiver.url}/s3cret?key=k3y-of-mine", **header)
        run = weir.run(DEAD_LETTERS + table + "INSERT INTO t VALUES (1);", status=int(status > 400))
    told = run.stderr + str(dead_letters(weir.folder))
    assert f"status {status}: no ****** or ****** for ******, ******" in told


@pytest.mark.parametrize("has_new_input", [False, True])
def test_an_edit_runs_a_job_anew_only_once_its_rows_are_sent(weir, store, tmp_path, has_new_input):
    job = copy_of(store, tmp_path, [("a", "", 1)])
    run_to_crash(weir, job, "delta-renamed:2")
    rows = [("b", "", 22)] if has_new_input else []
    if has_new_input:
        copy_of(store, tmp_path, rows)
    weir.run(job + "-- edited")
    assert store.rows() == [("a", "", 1), *rows]
    weir.run(job + "-- edited again")
    assert len(store.rows()) == len(rows) + 2


def test_a_dead_letter_that_is_refused_in_turn_stops_the_job(weir, store):
    with Receiver(lambda *_: (400, b"nor that")) as receiver:
        job = f"""CREATE TABLE bad (record STRING)
            WITH ('connector' = 'http-sink', 'url' = '{receiver.url}', 'format' = 'json');
            SET 'dead-letter.table' = 'bad';""" + store.insert("VALUES ('bad', '', 1)")
        stderr = weir.run(job, status=1).stderr
    assert "nor that" in stderr
    assert "Make the store take it.\n" in stderr


def test_a_row_that_the_format_cannot_hold_is_a_dead_letter(weir, tmp_path):
    bodies = []
    with Receiver(lambda *request: bodies.append(request[-1]) or (200, b"")) as receiver:
        table = sink(receiver.url, "m MAP<STRING, INT>")
        weir.run(DEAD_LETTERS + table + "INSERT INTO t" + ONE_NULL_KEY.format(more=""))
    assert bodies == [b'[{"m":{"a":1}},{"m":{"c":1}}]']
    assert len(dead_letters(tmp_path)) == 1


def test_a_receiver_is_given_the_pause_that_it_asks_for(weir):
    times = []

    def answer(*_):
        times.append(time.monotonic())
        return (200, b"") if len(times) > 1 else (429, b"", {"Retry-After": 1})

    with Receiver(answer) as receiver:
        weir.run(sink(receiver.url) + "INSERT INTO t VALUES (1);")
    assert len(times) == 2
    assert times[1] - times[0] >= 1


@pytest.mark.parametrize(
    ("options", "bodies", "kind"),
    [
        ({"http.sink.request.batch.size": 2}, [b'[{"n":0},{"n":1}]', b'[{"n":2}]'], "json"),
        ({"http.sink.writer.request.mode": "single"}, [b'{"n":%d}' % n for n in range(3)], "json"),
        ({"format": "csv"}, [b"0\n1\n2\n"], "octet-stream"),
    ],
)
def test_requests_are_as_the_options_say(weir, options, bodies, kind):
    seen = []

    def answer(method, path, headers, body):
        seen.append((method, path, headers["X-Team"], headers["Content-Type"], body))
        return (200, b"") if headers["Authorization"] == "Basic bWU6cHc=" else (401, b"")

    options |= {"insert-method": "PUT", "http.sink.header.X-Team": "a", "username": "me"}
    with Receiver(answer) as receiver:
        table = sink(f"{receiver.url}/s3cret?k=v", password="${PW}", **options)
        job = table + "INSERT INTO t VALUES (0), (1), (2);"
        refused = weir.run(job, status=1, variables={"PW": "wrong"}).stderr
        weir.run(job, variables={"PW": "pw"}, settings={"parallelism.default": 1})
    assert "status 401" in refused
    assert "s3cret" not in refused + weir.explain(job, variables={"PW": "pw"}).stdout
    assert seen[1 : len(bodies) + 1] == [
        ("PUT", "/s3cret?k=v", "a", f"application/{kind}", body) for body in bodies
    ]


def test_changes_keep_their_order(weir):
    changes = []

    def answer(_method, _path, _headers, body):
        changes.extend(json.loads(body))
        return 200, b""

    with Receiver(answer) as receiver:
        job = numbers(300, 1500) + sink(receiver.url, format="debezium-json")
        weir.run(job + "INSERT INTO t SELECT COUNT(*) FROM numbers;", settings=OFTEN)
    held = []
    for change in changes:
        held.append(change["after"]) if change["op"] == "c" else held.remove(change["before"])
    assert (held, len(changes) > 2) == ([{"n": 300}], True)


def test_a_stop_does_not_wait_for_ever_and_loses_nothing(weir, store):
    store.throttle(True)
    job = store.insert("VALUES ('k', 'text', 1)")
    process = weir.start(job)
    process.wait_until(lambda: "trying again" in process.stderr)
    process.popen.terminate()
    assert "status" in process.wait(status=1, timeout_s=30).stderr
    store.throttle(False)
    weir.run(job)
    assert store.rows() == [("k", "text", 1)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"url": "ftp://host"}, "must be an http:// or https:// URL"),
        ({"http.sink.header.A B": "c"}, "cannot be a header's name"),
        ({"http.sink.header.A": "b\r\nC: d"}, "holds a line break"),
        ({"http.sink.request.timeout": "soon"}, "must be a duration"),
        ({"password": "x"}, "no user name"),
        ({"format": "avro"}, "needs 'http.sink.writer.request.mode' = 'single'"),
        ({"format": "regex", "regex.pattern": "(?<n>.*)"}, "only be read"),
        (
            {"format": "avro-confluent", "avro-confluent.url": "http://127.0.0.1:1"} | SINGLE,
            "subject",
        ),
    ],
)
def test_wrong_options_are_refused(weir, options, message):
    job = sink(**{"url": "http://127.0.0.1:1"} | options) + "INSERT INTO t VALUES (1);"
    assert message in weir.explain(job, status=2).stderr


def test_alertmanager_notifies_once_and_then_resolves(weir, tmp_path):
    notified = []

    def hook(_method, _path, _headers, body):
        notified.extend(
            (a["status"], a["labels"], a["annotations"]) for a in json.loads(body)["alerts"]
        )
        return 200, b""

    def drop(name, *lines):
        (tmp_path / "in/.next").write_text("".join(json.dumps(line) + "\n" for line in lines))
        (tmp_path / "in/.next").rename(tmp_path / "in" / name)

    (tmp_path / "in").mkdir()
    text = 'it\'s "5xx"\n上海\0'
    columns = "labels MAP<STRING, STRING>, annotations MAP<STRING, STRING>, "
    columns += "startsAt TIMESTAMP_LTZ(3), endsAt TIMESTAMP_LTZ(3)"
    with (
        Receiver(hook) as receiver,
        Alertmanager(tmp_path, receiver.url) as manager,
        BusyProxy(manager.port) as proxy,
    ):
        job = (
            DEAD_LETTERS
            + files(
                "input",
                "in",
                "label STRING, txt STRING, is_over BOOLEAN",
                ", 'source.monitor-interval' = '50 ms'",
            )
            + sink(
                f"{proxy.url}/api/v2/alerts",
                columns,
                **{"json.timestamp-format.standard": "ISO-8601"},
            )
            + """INSERT INTO t SELECT MAP[label, 'burst'], MAP['summary', txt],
                NOW() - INTERVAL '1' MINUTE, IF(is_over, NOW(), CAST(NULL AS TIMESTAMP_LTZ(3)))
                FROM input;"""
        )
        drop("1", {"label": "alertname", "txt": text}, {"label": "no label", "txt": ""})
        proxy.is_busy = True
        process = weir.start(job, settings=OFTEN)
        process.wait_until(lambda: "trying again" in process.stderr)
        process.kill()
        manager.kill()
        proxy.is_busy = False
        process = weir.start(job, settings=OFTEN)
        process.wait_until(lambda: "trying again" in process.stderr)
        manager.start()
        process.wait_until(lambda: notified)
        drop("2", {"label": "alertname", "txt": text, "is_over": True})
        process.wait_until(lambda: len(notified) > 1)
        process.stop()
    alert = ({"alertname": "burst"}, {"summary": text})
    assert notified == [("firing", *alert), ("resolved", *alert)]
    assert ["no label" in letter["record"] for letter in dead_letters(tmp_path)] == [True]
