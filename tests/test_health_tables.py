"""'metrics.table' and 'events.table', to files and to Kafka."""

import csv
from datetime import UTC, datetime

import pytest

from tests.kafka_tables import Pipe
from tests.test_rejects import rows_in

METRIC_COLUMNS = """job STRING, job_number INT, metric STRING, kind STRING, `value` DOUBLE,
    labels MAP<STRING, STRING>, node INT, operator STRING, table_name STRING, split STRING,
    measured_at TIMESTAMP_LTZ(3)"""
EVENT_COLUMNS = """job STRING, job_number INT, event STRING, diagnosis STRING, message STRING,
    remedy STRING, occurred_at TIMESTAMP_LTZ(3)"""
WATCHED = ", 'source.monitor-interval' = '20 ms'"
QUICKLY = {"metrics.interval": "50 ms", "execution.checkpointing.interval": "50 ms"}
LIFE = {"started", "restarting", "failed", "stopped", "finished", "killed"}


def folder(name, more=""):
    return f"'connector' = 'filesystem', 'path' = '{name}', 'format' = 'json'{more}"


def rolling(name):
    policy = ", 'sink.rolling-policy.file-size' = '1'"
    return folder(name, policy)


def topic(kafka, name, more=""):
    return f"""'connector' = 'kafka', 'topic' = '{name}', 'format' = 'json',
        'properties.bootstrap.servers' = '{kafka.bootstrap}'{more}"""


def health(metrics=None, events=None):
    tables = {"metrics": (METRIC_COLUMNS, metrics), "events": (EVENT_COLUMNS, events)}
    return "".join(
        f"CREATE TABLE job_{kind} ({columns}) WITH ({options}); SET '{kind}.table' = 'job_{kind}';"
        for kind, (columns, options) in tables.items()
        if options
    )


def copying(source=None, sink=None):
    return f"""CREATE TABLE numbers (n INT) WITH ({source or folder("in")});
        CREATE TABLE copies (n INT) WITH ({sink or folder("out")});
        INSERT INTO copies SELECT n FROM numbers;"""


def life(events):
    """The order of two files' rows is that of their times."""
    in_order = sorted(events, key=lambda row: datetime.fromisoformat(row["occurred_at"]))
    return [row["event"] for row in in_order if row["event"] in LIFE]


def values(rows, metric):
    return [row["value"] for row in rows if row["metric"] == metric]


@pytest.mark.usefixtures("numbers")
def test_a_job_that_finishes_sends_its_final_figures(weir, tmp_path):
    began = datetime.now(UTC).replace(microsecond=0)
    name = 'a "job" <é>'
    sql = health(folder("metrics"), folder("events")) + copying()
    run = weir.run(sql, settings={"pipeline.name": name, "metrics.interval": "1 h"})
    assert "warning" not in run.stderr
    assert "100 rows written" in run.stderr

    metrics, events = rows_in(tmp_path / "metrics"), rows_in(tmp_path / "events")
    assert [row["event"] for row in events] == ["started", "finished"]
    assert {(row["job"], row["job_number"]) for row in metrics + events} == {(name, 1)}
    (measured_at,) = {row["measured_at"] for row in metrics}
    assert began <= datetime.fromisoformat(measured_at) <= datetime.now(UTC)
    assert values(metrics, "weir_job_rows_written_total") == [100]
    (read,) = (r for r in metrics if r["metric"] == "weir_records_read_total" and r["value"])
    assert (read["value"], read["kind"], read["split"]) == (100, "counter", None)
    assert (read["node"], read["operator"], read["table_name"]) == (0, "source", "numbers")
    assert read["labels"] == {"node": "0", "operator": "source", "table": "numbers"}


@pytest.mark.usefixtures("numbers")
def test_a_table_takes_any_columns_in_any_format_also_from_a_query(weir, tmp_path):
    rows = weir.query(f"""
        CREATE TABLE few (`value` DOUBLE, metric STRING)
        WITH ('connector' = 'filesystem', 'path' = 'few', 'format' = 'csv');
        SET 'metrics.table' = 'few'; SET 'execution.runtime-mode' = 'batch';
        CREATE TABLE numbers (n INT) WITH ({folder("in")});
        SELECT SUM(n) AS total FROM numbers;""")
    assert rows == [{"total": 4950}]
    (part,) = (tmp_path / "few").iterdir()
    assert ["1.0", "weir_job_rows_written_total"] in csv.reader(part.read_text().splitlines())


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SET 'events.table' = 'absent';", "job.sql:1:5: error: 'events.table': "),
        (
            f"CREATE TABLE t (metrik STRING) WITH ({folder('t')}); SET 'metrics.table' = 't';",
            'takes metrics, which have no column "metrik"',
        ),
    ],
)
def test_a_wrong_table_is_refused(weir, sql, message):
    assert message in weir.explain(sql + copying(), status=2).stderr


def test_a_poison_record_is_named_with_its_remedy(weir, kafka):
    source, sink, metrics, events = (kafka.topic() for _ in range(4))
    kafka.produce(source, [{"n": 1}, {"n": "one"}])
    reading = topic(kafka, source, ", 'scan.startup.mode' = 'earliest-offset'")
    sql = health(topic(kafka, metrics), topic(kafka, events)) + copying(reading, topic(kafka, sink))
    weir.run(sql, status=1)
    told = kafka.read_json(events)
    assert life(told) == ["started", "failed"]
    assert source in told[-1]["message"]
    assert 'offset 1, field n: cannot read "one" as INT' in told[-1]["message"]
    assert "dead-letter.table" in told[-1]["remedy"]
    assert [row["diagnosis"] for row in told] == [None, "poison_record", None]
    assert sum(values(kafka.read_json(metrics), "weir_diagnosis")) == 1
    assert kafka.read_json(sink) == []


def test_a_kill_is_told_and_the_tables_come_and_go_without_harm_to_the_job(weir, kafka):
    source, sink, events = (kafka.topic() for _ in range(3))
    reading = topic(kafka, source, ", 'scan.startup.mode' = 'earliest-offset'")
    # Even a table that asks for the job's own transactional id must not fence it.
    prefix = f", 'sink.transactional-id-prefix' = '{sink}'"
    plain = copying(reading, topic(kafka, sink, prefix))
    telling = health(events=topic(kafka, events, prefix)) + plain

    def run_until_copied(sql, number, event_count):
        kafka.produce(source, [{"n": number}])
        job = weir.start(sql, settings=QUICKLY)
        job.wait_until(lambda: {"n": number} in kafka.read_json(sink, settle_s=0))
        job.wait_until(lambda: len(life(kafka.read_json(events))) == event_count)
        assert "edited" not in job.stderr
        assert "warning" not in job.stderr
        assert ("resuming" in job.stderr) == (number > 0)
        return job

    run_until_copied(plain, 0, 0).kill()
    run_until_copied(telling, 1, 1).kill()
    run_until_copied(telling, 2, 3).stop()
    run_until_copied(telling, 3, 5).stop()
    run_until_copied(plain, 4, 6).stop()
    told = life(kafka.read_json(events))
    assert told == ["started", "killed", "started", "stopped", "started", "stopped"]
    assert kafka.read_json(sink) == [{"n": n} for n in range(5)]


@pytest.mark.usefixtures("numbers")
def test_files_that_a_kill_left_hidden_appear_at_the_next_start(weir, tmp_path):
    sql = health(folder("metrics"), folder("events")) + copying(folder("in", WATCHED))
    state = tmp_path / ".weir/job/monitoring"

    def last_checkpoint(table):
        return max((int(path.stem) for path in (state / table).glob("*/*.delta")), default=0)

    job = weir.start(sql, settings=QUICKLY)
    job.wait_until(lambda: last_checkpoint("events.table") and last_checkpoint("metrics.table") > 5)
    job.kill()
    assert len(list((state / "metrics.table").glob("*/*"))) <= 3
    assert rows_in(tmp_path / "events") == []

    job = weir.start(sql, settings=QUICKLY)
    job.wait_until(lambda: "resuming" in job.stderr)
    job.stop()
    assert life(rows_in(tmp_path / "events")) == ["started", "killed", "started", "stopped"]
    assert len(values(rows_in(tmp_path / "metrics"), "weir_workers")) > 5
    assert [*tmp_path.glob("events/.*"), *tmp_path.glob("metrics/.*")] == []


@pytest.mark.usefixtures("numbers")
def test_a_table_that_fails_harms_neither_the_job_nor_the_other_and_catches_up(weir, tmp_path):
    (tmp_path / "events").write_text("in the way")
    sql = health(rolling("metrics"), folder("events")) + copying(folder("in", WATCHED))
    job = weir.start(sql, settings=QUICKLY | {"metrics.interval": "300 ms"})
    job.wait_until(lambda: "warning: cannot write 'events.table'" in job.stderr)
    job.wait_until(
        lambda: 100 in values(rows_in(tmp_path / "metrics"), "weir_job_rows_written_total")
    )
    (tmp_path / "events").unlink()
    job.stop()
    assert job.stderr.count("warning") == 1
    assert len(rows_in(tmp_path / "out")) == 100
    assert life(rows_in(tmp_path / "events")) == ["started", "stopped"]


@pytest.mark.usefixtures("numbers")
def test_a_stuck_table_drops_rows_and_does_not_keep_the_job_from_ending(weir, tmp_path):
    sql = health("'connector' = 'print'", folder("events")) + copying(folder("in", WATCHED))
    unread = Pipe(weir)
    job = weir.start(sql, settings={"metrics.interval": "1 ms"})
    job.wait_until(lambda: "'metrics.table' does not keep up" in job.stderr)
    job.stop()
    unread.file.close()
    assert "'metrics.table' does not answer" in job.stderr
    assert len(rows_in(tmp_path / "out")) == 100
    assert life(rows_in(tmp_path / "events")) == ["started", "stopped"]


def test_a_stuck_sink_is_named_while_it_is_stuck_and_then_resolved(weir, kafka):
    source, metrics, events = (kafka.topic() for _ in range(3))
    pipe = Pipe(weir)
    kafka.produce(source, [{"n": n} for n in range(20_000)])
    numbers = topic(kafka, source, ", 'scan.startup.mode' = 'earliest-offset'")
    sql = health(topic(kafka, metrics), topic(kafka, events))
    sql += copying(numbers, "'connector' = 'print'")
    job = weir.start(sql, settings={"metrics.interval": "200 ms", "diagnosis.window": "1 s"})

    def told(event):
        return [row for row in kafka.read_json(events) if row["event"] == event]

    def is_measured():
        rows = (row for row in kafka.read_json(metrics) if row["metric"] == "weir_diagnosis")
        return any(row["labels"] == {"kind": "slow_sink"} and row["value"] for row in rows)

    job.wait_until(lambda: told("diagnosed") and is_measured())
    (found,) = told("diagnosed")
    assert found["diagnosis"] == "slow_sink"
    assert "copies" in found["message"]
    assert found["remedy"]

    def is_resolved_by_reading():
        pipe.read()
        return told("resolved")

    job.wait_until(is_resolved_by_reading)
    assert told("resolved")[0]["diagnosis"] == "slow_sink"


def test_a_served_job_tells_of_its_kill_and_writes_only_where_it_may(server, kafka):
    events = kafka.topic()
    job = copying("'connector' = 'datagen', 'rows-per-second' = '1'", "'connector' = 'blackhole'")
    astray = health(metrics=folder(server.weir.folder / "elsewhere")) + job
    refused = server.call("POST", "/jobs", {"name": "astray", "sql": astray})
    assert (refused.status, "'metrics.table'" in refused.text) == (400, True)

    jid = server.submit("watched", health(events=topic(kafka, events)) + job)
    server.wait_until(lambda: kafka.read_json(events))
    server.kill_job(jid)
    server.wait_until(lambda: len(kafka.read_json(events)) >= 3)
    server.stop()
    told = kafka.read_json(events)
    assert life(told) == ["started", "killed", "started", "stopped"]
    assert {row["job"] for row in told} == {"watched"}


def test_explain_names_both_tables(weir):
    plan = weir.explain(health(folder("metrics"), folder("events")) + copying()).stdout
    for kind, line in zip(("metrics", "events"), plan.splitlines()[-2:], strict=True):
        assert line.startswith(f"Beside the job, '{kind}.table' writes to ")
        assert f"job_{kind}" in line
    assert "Beside" not in weir.explain(copying()).stdout
