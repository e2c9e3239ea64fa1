"""The hybrid connector: history from files, then the real broker."""

import json
import random
import signal
from collections import Counter

import pytest

from tests import kafka_tables
from tests.kafka_tables import delete_before, ids, printed_ids, records
from tests.lookup_jobs import jdbc_options, table
from tests.served_jobs import files, read_ids, write_ids

PLACES = "p INT METADATA FROM 'partition', o BIGINT METADATA FROM 'offset'"
TIMED = f"id INT, ms BIGINT, {PLACES}, t AS TO_TIMESTAMP_LTZ(ms, 3), WATERMARK FOR t AS t"
BOUNDED = {"live.scan.bounded.mode": "latest-offset"}
EARLIEST = {"live.scan.startup.mode": "earliest-offset"}
PER_SECOND = """SELECT MIN(ms) / 1000 AS s, COUNT(*) AS n
    FROM TUMBLE(TABLE h, DESCRIPTOR(t), INTERVAL '1' SECOND) GROUP BY window_start, window_end"""
STOP_AFTER = "execution.stop-after-records"
SMALL_STEPS = {"execution.checkpointing.interval": "1 ms", "parallelism.default": 2}


def hybrid(kafka, topic, options=None, columns=f"id INT, {PLACES}"):
    defaults = {
        "connector": "hybrid",
        "source-identifiers": "past,live",
        "past.connector": "filesystem",
        "past.path": "past",
        "past.format": "json",
        "live.connector": "kafka",
        "live.topic": topic,
        "live.properties.bootstrap.servers": kafka.bootstrap,
        "live.format": "json",
    }
    given = defaults | (options or {})
    return table("h", columns, {key: value for key, value in given.items() if value is not None})


def write_rows(path, rows):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def fill(kafka, folder, partitions, archived_counts):
    """A topic with these rows by partition, and a file with the first so many of each."""
    topic = kafka.topic(len(partitions))
    for number, (rows, count) in enumerate(zip(partitions, archived_counts, strict=True)):
        kafka.produce(topic, rows, partition=number)
        placed = [row | {"p": number, "o": offset} for offset, row in enumerate(rows[:count])]
        write_rows(folder / f"past/{number}.json", placed)
    return topic


def test_a_snapshot_comes_first_and_the_job_goes_on(weir, kafka, tmp_path):
    topic = kafka.topic()
    kafka.produce(topic, records([5000]))
    write_ids(tmp_path / "past/a.json", range(3000))
    write_ids(tmp_path / "past/b.json", range(3000, 5000))
    process = weir.start(hybrid(kafka, topic, EARLIEST, "id INT") + "TABLE h;", "--format", "json")
    process.wait_until(lambda: process.stdout.count("\n") == 5001)
    kafka.produce(topic, records([5001]))
    process.wait_until(lambda: process.stdout.count("\n") == 5002)
    assert [change["row"]["id"] for change in process.stop().changes()] == list(range(5002))


@pytest.mark.parametrize("mode", [None, "earliest-offset", "latest-offset"])
def test_kafka_goes_on_from_the_next_offsets(weir, kafka, tmp_path, mode):
    partitions = [records(range(start, start + 10)) for start in (0, 10, 20)]
    topic = fill(kafka, tmp_path, partitions, [4, 0, 10])
    delete_before(kafka, topic, 4)
    declared = hybrid(kafka, topic, BOUNDED | {"live.scan.startup.mode": mode})
    rows = sorted(weir.query(declared + "TABLE h;"), key=lambda row: row["id"])
    assert rows == [{"id": n, "p": n // 10, "o": n % 10} for n in range(30)]
    batch = "SET 'execution.runtime-mode' = 'batch';"
    assert weir.query(batch + declared + "SELECT COUNT(*) AS n FROM h;") == [{"n": 30}]


def test_the_offsets_may_be_physical_columns_or_be_ignored(weir, kafka, tmp_path):
    topic = kafka.topic()
    kafka.produce(topic, records(range(3)))
    write_rows(tmp_path / "past/a.json", [{"id": n, "partition": 0, "offset": n} for n in (1, 0)])
    columns = "id INT, `partition` INT, `offset` BIGINT"
    assert ids(weir.query(hybrid(kafka, topic, BOUNDED, columns) + "TABLE h;")) == [0, 1, 2]
    off = BOUNDED | EARLIEST | {"switched-start-position-enabled": "false"}
    assert ids(weir.query(hybrid(kafka, topic, off, columns) + "TABLE h;")) == [0, 0, 1, 1, 2]


def test_a_history_without_offsets_leaves_the_startup_mode_alone(weir, kafka, tmp_path):
    topic = kafka.topic()
    kafka.produce(topic, records([1]))
    write_ids(tmp_path / "past/a.json", [0])
    declared = hybrid(kafka, topic, BOUNDED | {"live.scan.startup.mode": "latest-offset"})
    assert weir.query(declared + "TABLE h;") == [{"id": 0, "p": None, "o": None}]


@pytest.mark.parametrize("form", ["csv", "json"])
def test_an_archive_of_all_columns_reads_back_in_the_same_script(weir, kafka, form):
    topic = kafka.topic()
    kafka.produce(topic, records(range(5)), timestamp=1234)
    columns = "p INT METADATA FROM 'partition' VIRTUAL, id INT, o BIGINT METADATA FROM 'offset', "
    columns += "t TIMESTAMP_LTZ(3) METADATA FROM 'timestamp'"
    archive = {"connector": "filesystem", "path": "past", "format": form}
    named = f"{columns}, f STRING METADATA FROM 'file.name'"
    rows = weir.query(
        kafka_tables.table(kafka, "raw", topic, kafka_tables.WHOLE, columns)
        + table("archive", "p INT, id INT, o BIGINT, t TIMESTAMP_LTZ(3)", archive)
        + "INSERT INTO archive SELECT * FROM raw WHERE o < 3;"
        + hybrid(kafka, topic, BOUNDED | {"past.format": form}, named)
        + "SELECT id, t = TO_TIMESTAMP_LTZ(1234, 3) AS is_kept, f IS NULL AS is_live FROM h;"
    )
    assert rows == [{"id": n, "is_kept": True, "is_live": n >= 3} for n in range(5)]


def test_a_gap_after_the_history_is_an_error(weir, kafka, tmp_path):
    topic = fill(kafka, tmp_path, [records(range(10))], [4])
    delete_before(kafka, topic, 5)
    for options in (None, EARLIEST | BOUNDED):
        said = weir.run(hybrid(kafka, topic, options) + "TABLE h;", status=1).stderr
        assert f"the offsets 4 to 4 of {topic}-0 were deleted before they were read" in said
        assert "The history must reach up to" in said


def test_a_partition_that_the_history_lacks_must_be_whole(weir, kafka, tmp_path):
    topic = fill(kafka, tmp_path, [records(range(3)), records(range(3, 6))], [3, 0])
    delete_before(kafka, topic, 1, partition=1)
    said = weir.run(hybrid(kafka, topic, BOUNDED) + "TABLE h;", status=1).stderr
    assert f"the offsets 0 to 0 of {topic}-1 were deleted" in said
    assert "'live.scan.startup.mode' = 'earliest-offset'" in said
    assert ids(weir.query(hybrid(kafka, topic, BOUNDED | EARLIEST) + "TABLE h;")) == [0, 1, 2, 4, 5]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"p": 1, "o": 0}, "a row is from partition 1, but the topic"),
        ({"p": 0, "o": -1}, "a row has the offset -1"),
        ({"o": 0}, 'a row has only one of "p" and "o"'),
        ({"p": 0, "o": 7}, "is to be read from offset 8 but ends at 0"),
        ({"id": "x"}, "a.json, byte 0 (line 1)"),
    ],
)
def test_a_history_that_does_not_fit_is_named(weir, kafka, tmp_path, row, message):
    write_rows(tmp_path / "past/a.json", [row])
    assert message in weir.run(hybrid(kafka, kafka.topic()) + "TABLE h;", status=1).stderr


@pytest.mark.parametrize("seed", range(2))
def test_kills_leave_no_gap_and_no_repeat(weir, kafka, tmp_path, seed):
    dice = random.Random(seed)
    partitions = [records(range(start, start + 20_000)) for start in (0, 20_000, 40_000)]
    topic = fill(kafka, tmp_path, partitions, [dice.randrange(20_000), 0, 15_000])
    job = hybrid(kafka, topic, BOUNDED) + files("o", "out") + "INSERT INTO o SELECT id FROM h;"
    kill_count = 0
    while "already" not in (weir.processes[-1].stderr if weir.processes else ""):
        point = dice.choice(["delta-synced", "delta-renamed", "published"])
        process = weir.run(
            job,
            status=None,
            env={"WEIR_CRASH_AT": f"{point}:{dice.randint(1, 3)}"},
            settings=SMALL_STEPS
            | {"parallelism.default": dice.randint(1, 3), STOP_AFTER: dice.randrange(2000, 9000)},
        )
        assert process.returncode in (0, -signal.SIGKILL), process.stderr
        kill_count += process.returncode != 0
    assert kill_count > 2
    assert read_ids(tmp_path / "out") == list(range(60_000))


def test_the_history_is_what_there_was_at_first(weir, kafka, tmp_path):
    topic = fill(kafka, tmp_path, [records(range(10))], [4])
    job = hybrid(kafka, topic, {"live.properties.group.id": topic})
    job += files("o", "out") + "INSERT INTO o SELECT id FROM h;"
    weir.run(job, settings={STOP_AFTER: 2})
    write_rows(tmp_path / "past/later.json", [{"id": 4, "p": 0, "o": 4}])
    weir.run(job, settings={STOP_AFTER: 5})
    for file in (tmp_path / "past").iterdir():
        file.unlink()
    (tmp_path / "past").rmdir()
    weir.run(job, settings={STOP_AFTER: 3})
    assert read_ids(tmp_path / "out") == list(range(10))


def test_files_of_one_shape_that_take_turns_are_told_apart(weir, kafka, tmp_path):
    for start in (10_000, 30_000):
        rows = [{"id": start + n, "ms": 10_000 + n} for n in range(20_000)]
        write_rows(tmp_path / f"past/{start}.json", rows)
    job = hybrid(kafka, kafka.topic(), BOUNDED, TIMED) + "SELECT COUNT(DISTINCT id) AS n FROM h"
    job += " GROUP BY TUMBLE(t, INTERVAL '1' DAY);"
    assert weir.query(job, settings={"parallelism.default": 1}) == [{"n": 40_000}]


def test_the_history_may_be_a_database_table(weir, kafka, mysql):
    topic = kafka.topic()
    kafka.produce(topic, records([3000]))
    name = mysql.table("id INT PRIMARY KEY", [(n,) for n in range(3000)])
    past = {f"past.{key}": value for key, value in jdbc_options(mysql, name).items()}
    past |= {"past.path": None, "past.format": None}
    job = hybrid(kafka, topic, BOUNDED | EARLIEST | past, "id INT") + files("o", "out")
    for _ in range(3):
        weir.run(job + "INSERT INTO o TABLE h;", settings={STOP_AFTER: 1100})
    assert read_ids(weir.folder / "out") == list(range(3001))


def test_neither_part_makes_the_other_late(weir, kafka, tmp_path):
    """The archive of one partition lags far behind, and that of another is missing."""
    rows = [{"id": 0, "ms": ms} for ms in range(0, 300_000, 10)]
    topic = fill(kafka, tmp_path, [rows, rows, rows[::100]], [29_000, 3000, 0])
    job = hybrid(kafka, topic, BOUNDED, TIMED) + PER_SECOND
    counts = {row["s"]: row["n"] for row in weir.query(job, settings=SMALL_STEPS)}
    assert counts == dict.fromkeys(range(300), 201)


def test_windows_close_while_the_history_is_read(weir, kafka, tmp_path):
    rows = [{"id": 0, "ms": ms} for ms in range(0, 300_000, 10)]
    topic = fill(kafka, tmp_path, [rows], [30_000])
    job = hybrid(kafka, topic, None, TIMED) + files("o", "out", "id BIGINT, n BIGINT")
    job += f"INSERT INTO o {PER_SECOND};"
    for _ in range(2):
        weir.run(job, settings={STOP_AFTER: 10000})
    closed = read_ids(tmp_path / "out")
    assert 99 <= len(closed) < 200
    assert closed == list(range(len(closed)))


def test_a_silent_topic_does_not_hold_back_the_history(weir, kafka, tmp_path):
    topic = fill(kafka, tmp_path, [[{"id": n, "ms": n * 1000} for n in range(4)], []], [4, 0])
    job = hybrid(kafka, topic, None, TIMED) + PER_SECOND.replace(
        "MIN(ms) / 1000 AS s", "MIN(id) id"
    )
    process = weir.start(job, "--format", "json")
    process.wait_until(lambda: printed_ids(process) == [0, 1, 2], 30)


def test_changes_apply_to_a_snapshot(weir, kafka, tmp_path):
    topic = kafka.topic()
    write_rows(tmp_path / "past/a.json", [{"id": n, "v": "old"} for n in range(3)])
    kafka.produce(topic, [{"id": 1, "v": "new"}], key='{"id":1}')
    kafka.produce(topic, [None], key='{"id":2}')
    upserts = {"live.connector": "upsert-kafka", "live.format": None}
    upserts |= {"live.key.format": "json", "live.value.format": "json"}
    columns = "id INT, v STRING, PRIMARY KEY (id) NOT ENFORCED"
    rows = weir.query(hybrid(kafka, topic, BOUNDED | upserts, columns) + "TABLE h;")
    assert Counter((row["id"], row["v"]) for row in rows) == {(0, "old"): 1, (1, "new"): 1}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"source-identifiers": None}, "needs the option 'source-identifiers'"),
        ({"source-identifiers": "past"}, "must name two parts or more"),
        ({"source-identifiers": "past,past"}, 'has "past" twice'),
        ({"source-identifiers": "past,a.b"}, "only letters, digits"),
        ({"live.connector": None}, "needs the option 'live.connector'"),
        ({"past.connector": "hybrid"}, "cannot be one itself"),
        ({"past.pth": "x"}, "the part \"past\": the filesystem connector has no option 'pth'"),
        ({"paste.path": "x"}, "the hybrid connector has no option 'paste.path'"),
        ({"past.source.monitor-interval": "1 s"}, 'the part "past" does not end'),
        ({"live.scan.watermark.idle-timeout": "1 s"}, "an option of the table, not of a part"),
        ({"live.topic": "a;b"}, "needs one topic"),
    ],
)
def test_wrong_options_are_refused(weir, kafka, options, message):
    assert message in weir.explain(hybrid(kafka, "t", options) + "TABLE h;", status=2).stderr


def test_the_secrets_of_a_part_are_not_shown(weir, kafka):
    options = {"live.properties.ssl.key.pem": "hunter2", "live.properties.other": "hunter3"}
    shown = weir.run(hybrid(kafka, "t", options) + "SHOW CREATE TABLE h;").stdout
    assert "'past.path' = 'past'" in shown
    assert "hunter" not in shown


def test_a_server_previews_it_and_confines_its_parts(server, kafka, tmp_path):
    topic = fill(kafka, server.data_folder, [records(range(5))], [2])
    body = {"sql": hybrid(kafka, topic), "view": "h", "limit": 5}
    changes = server.ask("POST", "/sql/preview", body)["changes"]
    assert [change["row"]["id"] for change in changes] == list(range(5))
    for key in ("past.path", "live.properties.ssl.ca.location"):
        sql = hybrid(kafka, topic, {key: tmp_path / "outside"})
        reply = server.call("POST", "/sql/preview", {"sql": sql, "view": "h"})
        assert (reply.status, "leads out of the folders" in reply.text) == (400, True)


@pytest.mark.parametrize(
    "stored", [{"format": "avro"}, {"format": "json", "sink.compression": "gzip"}]
)
def test_a_packed_history_is_read_once_across_stops(weir, kafka, tmp_path, stored):
    topic = kafka.topic()
    kafka.produce(topic, records(range(3000)))
    archive = {"connector": "filesystem", "path": "past"} | stored
    weir.run(
        kafka_tables.table(kafka, "raw", topic, kafka_tables.WHOLE, f"id INT, {PLACES}")
        + table("archive", "id INT, p INT, o BIGINT", archive)
        + "INSERT INTO archive SELECT * FROM raw WHERE o < 2000;"
    )
    job = hybrid(kafka, topic, BOUNDED | {"past.format": stored["format"]})
    job += files("copy", "copy", "id INT") + "INSERT INTO copy SELECT id FROM h;"
    weir.run(job, "--fresh", settings={STOP_AFTER: 700})
    assert 0 < len(read_ids(tmp_path / "copy")) < 2000
    weir.run(job, settings={STOP_AFTER: 700})
    weir.run(job)
    assert sorted(read_ids(tmp_path / "copy")) == list(range(3000))
