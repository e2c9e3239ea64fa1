"""The figures of a job's report are those of its input, and of what it did with that."""

import json
import random
import re
import subprocess
import time
from pathlib import Path

import pytest

from tests import lookup_jobs
from tests.kafka_tables import EARLIEST, OFTEN, copy, records, table
from tests.watched_job import WatchedJob, operator

TIMED = "id INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts"
DEAD_LETTERS = "CREATE TABLE letters (reason STRING) WITH ('connector' = 'blackhole');"


def folder_table(name, path, columns="id INT", options=None):
    defaults = {"connector": "filesystem", "path": path, "format": "json"}
    return lookup_jobs.table(name, columns, defaults | (options or {}))


def watched_folder(weir, lines, columns="id INT"):
    (weir.folder / "in").mkdir()
    (weir.folder / "in/a.json").write_bytes(b"".join(line + b"\n" for line in lines))
    return folder_table("input", "in", columns, {"source.monitor-interval": "1 h"})


def has_read(count):
    return lambda report: report["records_read"] == count


def test_bytes_of_kafka_are_those_of_the_records(weir, kafka):
    source, sink = kafka.topic(partitions=2), kafka.topic()
    kafka.produce(source, records(range(1000)), key="key")
    job = WatchedJob(weir, copy(kafka, source, sink, EARLIEST), settings=OFTEN)
    report = job.until(has_read(1000))
    job.process.stop()
    assert report["bytes_read"] == sum(len(m.key() + m.value()) for m in kafka.read(source))
    assert report["bytes_written"] == sum(len(m.value()) for m in kafka.read(sink))
    assert operator(report, "source")["bytes_out"] == operator(report, "sink")["bytes_in"] == 8000
    assert (report["rows_written"], report["lag"]) == (1000, 0)


def test_bytes_of_files_are_their_sizes(weir):
    columns = "word STRING, tags ARRAY<STRING>, nothing INT"
    sql = watched_folder(weir, [b'{"word": "hello", "tags": ["ab", "cd"]}'] * 500, columns)
    sql += folder_table("output", "out", columns) + "INSERT INTO output SELECT * FROM input;"
    job = WatchedJob(weir, sql)
    report = job.until(has_read(500))
    job.process.stop()
    assert report["bytes_read"] == (weir.folder / "in/a.json").stat().st_size
    parts = (weir.folder / "out").glob("part-*")
    assert report["bytes_written"] == sum(part.stat().st_size for part in parts) > 0
    assert operator(report, "source")["bytes_out"] == 500 * len("hello" + "ab" + "cd")


def test_time_is_charged_to_the_operator_that_takes_it(weir):
    costly = "SHA256(REPEAT(CAST(id AS STRING), 2000))"
    sql = watched_folder(weir, [b'{"id": %d}' % number for number in range(10_000)])
    sql += DEAD_LETTERS + f"INSERT INTO letters SELECT {costly} FROM input;"
    job = WatchedJob(weir, sql, settings={"parallelism.default": 1})
    report = job.until(has_read(10_000))
    busiest = max(report["operators"], key=lambda entry: entry["busy_ms"])
    assert busiest["name"] == "calc"
    in_operators = sum(entry["busy_ms"] for entry in report["operators"])
    assert in_operators - 1 <= report["busy_ms"]
    assert report["busy_ms"] + report["idle_ms"] <= report["time"] - report["start_time"] + 2

    later = job.until(lambda later: later["idle_ms"] > report["idle_ms"] + 200)
    assert operator(later, "calc")["busy_ms"] == busiest["busy_ms"]


def test_lookups(weir, redis):
    redis.put_hashes({"1": {"name": "one"}})
    lines = [b'{"id": %d}' % (number % 10) for number in range(1000)]
    options = lookup_jobs.redis_options(redis) | lookup_jobs.partial_cache({"max-rows": 100})
    sql = watched_folder(weir, lines, "id INT, pt AS PROCTIME()")
    sql += lookup_jobs.table("names", "id INT PRIMARY KEY NOT ENFORCED, name STRING", options)
    sql += "SELECT name FROM input JOIN names FOR SYSTEM_TIME AS OF pt ON input.id = names.id;"
    job = WatchedJob(weir, sql, settings={"parallelism.default": 1, "execution.batch-rows": 5})
    lookup = operator(job.until(has_read(1000)), "lookup-join")
    counts = [lookup[f"lookup_{name}"] for name in ("hits", "misses", "requests")]
    assert counts == [990, 10, 2]
    assert 0 < lookup["lookup_ms"] == lookup["blocked_ms"] <= lookup["busy_ms"]


def test_watermarks_and_event_time_delay(weir, kafka):
    topic = kafka.topic(partitions=2)
    kafka.produce(topic, [{"id": 1, "ts": "1970-01-01 00:00:05"}], partition=0)
    kafka.produce(topic, [{"id": 1, "ts": "1970-01-01 00:00:07"}], partition=1)
    sql = table(kafka, "input", topic, EARLIEST, TIMED)
    sql += "SELECT COUNT(*) FROM input GROUP BY TUMBLE(ts, INTERVAL '1' SECOND);"
    report = WatchedJob(weir, sql).until(has_read(2))
    splits = {split["name"]: (split["watermark"], split["lag"]) for split in report["splits"]}
    assert splits == {f"{topic}-0": (5000, 0), f"{topic}-1": (7000, 0)}
    assert (report["watermark"], report["event_time_delay_ms"]) == (5000, report["time"] - 5000)


def test_state_checkpoints_and_memory(weir):
    sql = lookup_jobs.table("input", "id BIGINT", {"connector": "datagen"})
    sql += "CREATE TABLE nowhere (n BIGINT) WITH ('connector' = 'blackhole');"
    sql += "INSERT INTO nowhere SELECT COUNT(*) FROM input GROUP BY ABS(MOD(id, 100));"
    settings = {"execution.checkpointing.interval": "20 ms", "memory.limit": "300 mb"}
    job = WatchedJob(weir, sql, settings=settings)
    report = job.until(lambda r: r["checkpoints"]["completed"] > 12 and r["records_read"] > 3000)
    last = report["checkpoints"]["completed"] - 1
    history = report["checkpoints"]["history"]
    assert [checkpoint["id"] for checkpoint in history] == list(range(last, last - 10, -1))
    assert report["state_bytes"] >= sum(checkpoint["bytes"] for checkpoint in history) > 0
    (aggregate,) = (entry for entry in report["operators"] if "state_entries" in entry)
    assert aggregate["state_entries"] == 100
    assert aggregate["state_bytes"] >= 100 * 16
    assert 0 < report["private_memory_bytes"] < report["memory_bytes"]
    assert (report["memory_limit_bytes"], report["evictions"]) == (300 << 20, 0)
    assert report["checkpoints"]["resumed_from"] is None
    job.process.stop()

    resumed = WatchedJob(weir, sql, settings={"debug.evict-always": "true"})
    assert resumed.until(lambda report: report["evictions"])["checkpoints"]["resumed_from"] >= last


def test_the_latest_rejects_are_few_and_are_text(weir):
    junk = random.Random(1)
    lines = [b"x" + junk.randbytes(50).replace(b"\n", b"") for _ in range(300)]
    sql = watched_folder(weir, lines) + DEAD_LETTERS + "SELECT * FROM input;"
    settings = {"dead-letter.table": "letters", "execution.batch-rows": 1}
    report = WatchedJob(weir, sql, settings=settings).until(has_read(len(lines)))
    assert report["parse_failures"] == report["dead_letters"] == len(lines)
    assert 0 < len(report["rejects"]) <= 20
    offsets = [reject["offset"] for reject in report["rejects"]]
    assert offsets == sorted(offsets, reverse=True)
    contents = (weir.folder / "in/a.json").read_bytes()
    for reject in report["rejects"]:
        line = contents[reject["offset"] :].split(b"\n")[0].removesuffix(b"\r")
        shown = line.replace(b"\0", b"\xff").decode(errors="replace")
        assert (reject["kind"], reject["source"]) == ("dead_letter", "input")
        assert re.sub("\ufffd+", "?", reject["record"]) == re.sub("\ufffd+", "?", shown)


def test_a_long_reject_is_cut_between_characters(weir):
    sql = watched_folder(weir, [b"\0\xff" + "\N{SNOWMAN}".encode() * 5000]) + DEAD_LETTERS
    job = WatchedJob(weir, sql + "SELECT * FROM input;", settings={"dead-letter.table": "letters"})
    (reject,) = job.until(has_read(1))["rejects"]
    assert reject["record"] == "\ufffd\ufffd" + "\N{SNOWMAN}" * 332 + "..."


def test_late_rows_are_shown_though_no_table_takes_them(weir, kafka):
    topic = kafka.topic()
    rows = [{"id": 1, "ts": "2024-05-13 00:01:00"}, {"id": 2, "ts": "2024-05-13 00:00:00"}]
    kafka.produce(topic, rows)
    sql = table(kafka, "input", topic, EARLIEST, TIMED)
    sql += "SELECT SUM(id) FROM input GROUP BY TUMBLE(ts, INTERVAL '1' SECOND);"
    (reject,) = WatchedJob(weir, sql).until(has_read(2))["rejects"]
    assert (reject["kind"], reject["split"], reject["offset"]) == ("late_row", f"{topic}-0", 1)
    assert json.loads(reject["record"]) == rows[1]
    assert reject["reason"] == "late: the watermark was 2024-05-13 00:01:00.000"


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ('a"} 1\nweir_x{b="\\n\\', r"a\"} 1\nweir_x{b=\"\\n\\"),
        ("<img src=x>", "<img src=x>"),
        ("caf\xe9", "caf\xe9"),
    ],
    ids=["quotes", "markup", "accent"],
)
def test_a_name_stays_text_in_labels(weir, name, label):
    sql = watched_folder(weir, [b'{"id": 1}']) + "SELECT * FROM input UNION SELECT 2 FROM input;"
    job = WatchedJob(weir, sql, settings={"pipeline.name": name, "parallelism.default": 2})
    job.until(lambda report: report["rows_written"] == 2)
    text = job.get("/metrics")
    assert f'\nweir_workers{{job_name="{label}"}} 2\n' in text
    assert f'\nweir_diagnosis{{job_name="{label}",kind="hot_key"}} 0\n' in text
    subprocess.run(["promtool", "check", "metrics"], input=text.encode(), check=True)


def test_two_sources_of_one_table_give_distinct_series(weir, kafka):
    sql = table(kafka, "input", kafka.topic(), EARLIEST)
    sql += "SELECT * FROM input UNION ALL SELECT * FROM input"
    sql += " /*+ OPTIONS('scan.startup.mode' = 'latest-offset') */;"
    job = WatchedJob(weir, sql)
    job.until(lambda report: len(report["splits"]) == 2)
    series = [line.rsplit(" ", 1)[0] for line in job.get("/metrics").splitlines() if line[0] != "#"]
    assert len(series) == len(set(series))


def test_an_idle_job_stays_asleep_after_it_was_asked(weir, kafka):
    job = WatchedJob(weir, table(kafka, "input", kafka.topic(), EARLIEST) + "SELECT * FROM input;")

    def wake_ups():
        threads = Path(f"/proc/{job.process.popen.pid}/task").glob("*/status")
        own = [text for text in map(Path.read_text, threads) if re.match(r"Name:\s*weir-", text)]
        assert any("weir-lag" in text for text in own)
        return sum(int(re.search(r"\nvoluntary_ctxt_switches:\s*(\d+)", text)[1]) for text in own)

    def sleeps_on():
        before = wake_ups()
        time.sleep(1.5)
        return wake_ups() == before

    job.until(lambda report: report["idle_ms"] > 500)
    job.process.wait_until(sleeps_on, timeout_s=20)
