"""How the watermarks of several splits and tables combine."""

import itertools
import json
import time

import pytest

from tests.kafka_tables import Pipe


def table(name, kafka, topic):
    return f"""
    CREATE TABLE {name} (s BIGINT, ts AS TO_TIMESTAMP_LTZ(s, 0), WATERMARK FOR ts AS ts)
    WITH ('connector' = 'kafka', 'topic' = '{topic}', 'format' = 'json',
          'properties.bootstrap.servers' = '{kafka.bootstrap}',
          'scan.startup.mode' = 'earliest-offset');
    """


COUNTS = """
SELECT MIN(s) AS first_s, COUNT(*) AS n
FROM TUMBLE(TABLE events, DESCRIPTOR(ts), INTERVAL '10' SECOND) GROUP BY window_start, window_end;
"""
IDLE = {"table.exec.source.idle-timeout": "300 ms"}


def seconds(*values):
    return [{"s": value} for value in values]


def windows(process):
    return [tuple(change["row"].values()) for change in process.changes()]


def test_a_silent_partition_holds_the_watermark_and_is_named(weir, kafka):
    topic = kafka.topic(partitions=2)
    kafka.produce(topic, seconds(1, 2, 25), partition=0)
    process = weir.start(table("events", kafka, topic) + COUNTS, "--format", "json")
    process.wait_until(lambda: "table.exec.source.idle-timeout" in process.stderr)
    assert f"{topic}-1 is silent" in process.stderr
    assert windows(process) == []
    kafka.produce(topic, seconds(3, 12), partition=1)
    process.wait_until(lambda: windows(process) == [(1, 3)])
    process.stop()
    assert windows(process) == [(1, 3)]


def test_a_silent_table_that_holds_back_a_union_is_named(weir, kafka):
    busy, silent, apart = kafka.topic(), kafka.topic(), kafka.topic()
    kafka.produce(busy, seconds(1, 2, 25))
    sql = table("a", kafka, busy) + table("b", kafka, silent) + table("c", kafka, apart)
    sql += f"""
    CREATE TABLE counts (first_s BIGINT, n BIGINT) WITH ('connector' = 'blackhole');
    CREATE VIEW events AS SELECT * FROM a UNION ALL SELECT * FROM b;
    INSERT INTO counts {COUNTS.replace("events", "c")}
    INSERT INTO counts {COUNTS}"""
    process = weir.start(sql)
    process.wait_until(lambda: f"{silent}-0 is silent" in process.stderr, timeout_s=40)
    assert process.stop().stderr.count("is silent") == 1


def test_an_idle_partition_is_released_and_holds_again_once_it_speaks(weir, kafka):
    topic = kafka.topic(partitions=2)
    kafka.produce(topic, seconds(1, 2, 25), partition=0)
    process = weir.start(table("events", kafka, topic) + COUNTS, "--format", "json", settings=IDLE)
    process.wait_until(lambda: windows(process) == [(1, 2)])
    kafka.produce(topic, seconds(3, 26, 31), partition=1)
    process.wait_until(lambda: windows(process) == [(1, 2), (25, 2)])
    assert "1 late row" in process.stop().stderr


@pytest.mark.parametrize("workers", [1, 2])
def test_a_sink_that_stalls_beyond_the_idle_time_out_makes_no_row_late(weir, kafka, workers):
    topic = kafka.topic(partitions=3)
    sql = table("events", kafka, topic) + COUNTS.replace("AS n", "AS n, REPEAT('x', 100000) AS pad")
    pipe = Pipe(weir)
    settings = {"table.exec.source.idle-timeout": "2 s", "parallelism.default": workers}
    for partition in range(3):
        kafka.produce(topic, seconds(1, 11 + partition * 20), partition=partition)
    process = weir.start(sql, "--format", "json", settings=settings)
    process.wait_until(lambda: pipe.file.read(1))  # The first window, which overfills the pipe.
    for partition in range(3):
        kafka.produce(topic, seconds(*range(12 + partition * 20, 100)), partition=partition)
    time.sleep(2.2)
    process.wait_until(lambda: len(pipe.read()) == 9)
    process.popen.terminate()
    process.wait_until(lambda: pipe.read() and process.returncode == 0)
    assert "late" not in process.stderr
    counts = [json.loads(line)["row"]["n"] for line in pipe.read()[1:]]
    assert sorted(counts) == [9, 10, 19, 20, 29, 30, 30, 30]


def test_a_row_dated_2099_makes_no_row_late_even_after_a_restart(weir, kafka):
    topic = kafka.topic(partitions=2)
    in_2099 = 4_080_000_000
    command = (table("events", kafka, topic) + COUNTS, "--format", "json", "--state-dir", "kept")
    kafka.produce(topic, seconds(1, in_2099, 2), partition=0)
    kafka.produce(topic, seconds(in_2099), partition=1)
    first = weir.run(*command, settings={"execution.stop-after-records": 4})
    assert "the event time 2099-04-16" in first.stderr
    assert windows(first) == []
    kafka.produce(topic, seconds(3, 15), partition=0)
    second = weir.start(*command, settings=IDLE)
    second.wait_until(lambda: windows(second))
    assert "late" not in second.stop().stderr
    assert windows(second) == [(1, 3)]


def test_a_union_that_passed_an_idle_table_does_not_go_back_after_a_restart(weir, kafka):
    busy, quiet = kafka.topic(), kafka.topic()
    sql = table("busy", kafka, busy) + table("quiet", kafka, quiet)
    sql += "CREATE VIEW events AS SELECT * FROM busy UNION ALL SELECT * FROM quiet;" + COUNTS
    command = (sql, "--format", "json", "--state-dir", "kept")
    kafka.produce(busy, seconds(1, 25))
    first = weir.start(*command, settings=IDLE)
    first.wait_until(lambda: windows(first) == [(1, 1)])
    first.stop()

    kafka.produce(quiet, seconds(2, 31))
    kafka.produce(busy, seconds(32))
    second = weir.start(*command)
    second.wait_until(lambda: windows(second))
    second.stop()
    assert windows(second) == [(25, 1)]


@pytest.mark.parametrize("workers", [1, 2])
def test_files_of_different_days_are_read_in_time_order(weir, tmp_path, workers):
    """Were the later file read first, the stop would find the earlier day's windows still open."""
    (tmp_path / "in").mkdir()
    for name, start in [("a", 864000), ("b", 0)]:
        (tmp_path / "in" / name).write_text("".join(f"{start + s}\n" for s in range(20000)))
    sql = """CREATE TABLE events (s BIGINT, ts AS TO_TIMESTAMP_LTZ(s, 0), WATERMARK FOR ts AS ts)
             WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = 'csv');"""
    settings = {"parallelism.default": workers, "execution.stop-after-records": 20000}
    run = weir.run(sql + COUNTS, "--format", "json", settings=settings)
    assert len(windows(run)) >= 1800
    assert all(count == 10 for _, count in windows(run))


def test_windows_close_while_files_come_faster_than_they_are_read(weir, tmp_path):
    (tmp_path / "in").mkdir()
    slow_condition = "CHAR_LENGTH(UPPER(REPEAT('é', 1000000 + CAST(s AS INT)))) > 0"
    sql = f"""
    CREATE TABLE files (s BIGINT, ts AS TO_TIMESTAMP_LTZ(s, 0), WATERMARK FOR ts AS ts)
    WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = 'csv',
          'source.monitor-interval' = '5 ms');
    CREATE VIEW events AS SELECT * FROM files WHERE {slow_condition};
    """
    written = itertools.count()

    def add_files():
        for second in itertools.islice(written, 5):
            (tmp_path / "new").write_text(f"{second * 10}\n")
            (tmp_path / "new").rename(tmp_path / "in" / str(second))

    add_files()
    process = weir.start(sql + COUNTS, "--format", "json", "--state-dir", "kept")
    process.wait_until(lambda: "starting" in process.stderr)
    process.wait_until(lambda: add_files() or windows(process), timeout_s=60)
    assert "late" not in process.stop().stderr


def test_an_idle_job_writes_no_checkpoint(weir, kafka, tmp_path):
    topic = kafka.topic()
    kafka.produce(topic, seconds(1, 25))
    process = weir.start(
        table("events", kafka, topic) + COUNTS,
        *("--format", "json", "--state-dir", "kept"),
        settings={"execution.checkpointing.interval": "10 ms"},
    )
    process.wait_until(lambda: windows(process) == [(1, 1)])
    time.sleep(1)
    assert len(list((tmp_path / "kept/weir-state").iterdir())) <= 4
    process.stop()
