"""The Kafka sink and its commits, on a real broker. test_kafka.py has the source."""

import json
import shutil
import signal

import pytest
from confluent_kafka import Producer

from tests.kafka_tables import EARLIEST, OFTEN, WHOLE, committed_ids, copy, ids, records, table
from tools.sandbox import unique_name


@pytest.fixture
def source(kafka):
    topic = kafka.topic()
    kafka.produce(topic, records(range(10)))
    return topic


def start_until_copied(weir, kafka, job, sink, *arguments):
    expected = len(committed_ids(kafka, sink)) + 10
    process = weir.start(job, *arguments, settings=OFTEN)
    process.wait_until(lambda: len(committed_ids(kafka, sink)) == expected)
    return process


def test_keys_metadata_and_topics_per_row(weir, kafka, source):
    even, odd = kafka.topic(partitions=5), kafka.topic(partitions=5)
    columns = """name STRING, text STRING, topic STRING METADATA,
        ts TIMESTAMP_LTZ(3) METADATA FROM 'timestamp', headers MAP<STRING, BYTES> METADATA"""
    options = {"format": "raw", "key.format": "raw", "key.fields": "name"}
    options |= {"value.fields-include": "EXCEPT_KEY"}
    job = table(kafka, "input", source, WHOLE)
    job += table(kafka, "output", f"{even};{odd}", options, columns)
    job += f"""INSERT INTO output SELECT CAST(id AS STRING), NULLIF(CAST(id AS STRING), '3'),
        IF(MOD(id, 2) = 0, '{even}', '{odd}'), TO_TIMESTAMP_LTZ(1000 + id, 3),
        MAP['from', CAST('weir' AS BYTES)] FROM input;"""
    weir.run(job)
    written = sorted(kafka.read(odd), key=lambda message: message.key())
    assert [message.value() for message in written] == [b"1", None, b"5", b"7", b"9"]
    assert written[0].timestamp()[1] == 1001
    assert written[0].headers() == [("from", b"weir")]
    assert len(kafka.read(even)) == 5

    reference = kafka.topic(partitions=5)
    for message in written:
        kafka.produce(reference, ["x"], key=message.key())
    places = {message.key(): message.partition() for message in kafka.read(reference)}
    assert {message.key(): message.partition() for message in written} == places

    stray = job.replace(f"'{odd}'),", "'elsewhere'),")
    assert '"elsewhere"' in weir.run(stray, status=1).stderr


@pytest.mark.parametrize(("partitioner", "used"), [("fixed", 1), ("round-robin", 3)])
def test_partitioners(weir, kafka, partitioner, used):
    source, sink = kafka.topic(), kafka.topic(partitions=3)
    kafka.produce(source, [{"text": "x" * 1000}] * 4000)
    job = copy(kafka, source, sink, WHOLE, {"sink.partitioner": partitioner}, "text STRING")
    weir.run(job, settings={"parallelism.default": 1})
    written = kafka.read(sink)
    assert len(written) == 4000
    assert len({message.partition() for message in written}) == used


def test_a_second_copy_fences_the_first(weir, kafka, source):
    sink = kafka.topic()
    job = copy(kafka, source, sink, EARLIEST)
    first = start_until_copied(weir, kafka, job, sink, "--state-dir", "first")
    second = start_until_copied(weir, kafka, job, sink, "--state-dir", "second", "--fresh")
    kafka.produce(source, records([10]))
    assert "fenced" in first.wait(status=1).stderr
    second.wait_until(lambda: 10 in committed_ids(kafka, sink))
    second.stop()
    assert committed_ids(kafka, sink).count(10) == 1


def has_contents(path):
    """Also if it has just been renamed."""
    try:
        return path.stat().st_size > 0
    except FileNotFoundError:
        return True


def test_a_fenced_copy_cannot_add_to_a_published_file(weir, kafka, source, tmp_path):
    sink = kafka.topic()
    job = copy(kafka, source, sink, EARLIEST)
    job += """CREATE TABLE files (id INT)
        WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'json');
        INSERT INTO files SELECT * FROM input;"""
    first = start_until_copied(weir, kafka, job, sink, "--state-dir", "first")
    first.wait_until(lambda: not any(map(has_contents, tmp_path.glob("first/*/*.pending"))))
    shutil.copytree(tmp_path / "first", tmp_path / "second")
    second = weir.start(job, "--state-dir", "second", settings=OFTEN)
    second.wait_until(lambda: "resuming" in second.stderr)
    kafka.produce(source, records([10]))
    first.wait(status=1)
    second.wait_until(lambda: 10 in committed_ids(kafka, sink))
    second.stop()
    lines = [line for path in tmp_path.glob("out/part-*") for line in path.read_text().splitlines()]
    assert ids(map(json.loads, lines)) == committed_ids(kafka, sink) == list(range(11))


def test_an_outage_that_outlasts_a_transaction_pauses_the_job(weir, kafka):
    """The broker here is librdkafka's mock, which ends with the client that holds it."""
    holder = Producer({"test.mock.num.brokers": 1, "log_level": 0})
    holder.produce("any", "")
    holder.flush()
    (broker,) = holder.list_topics().brokers.values()
    options = {
        "properties.bootstrap.servers": f"{broker.host}:{broker.port}",
        "properties.transaction.timeout.ms": 2000,
    }
    job = "CREATE TABLE input (id INT) WITH ('connector' = 'datagen', 'rows-per-second' = '10');"
    job += table(kafka, "output", "any", options) + "INSERT INTO output SELECT * FROM input;"
    process = weir.start(job, settings=OFTEN)
    process.wait_until((weir.folder / ".weir/job/weir-state/2.delta").exists)
    del holder
    process.wait_until(lambda: process.stderr.count("; restarting in") >= 2)
    assert process.returncode is None
    process.popen.terminate()
    assert f"{broker.host}:{broker.port}" in process.wait(status=1).stderr.split("error:")[-1]


def test_a_lost_state_folder_needs_fresh(weir, kafka, source, tmp_path):
    sink = kafka.topic()
    job = copy(kafka, source, sink, EARLIEST)
    start_until_copied(weir, kafka, job, sink).kill()
    shutil.rmtree(tmp_path / ".weir")
    assert "--fresh" in weir.run(job, status=1).stderr
    assert committed_ids(kafka, sink) == list(range(10))
    assert "may repeat" in start_until_copied(weir, kafka, job, sink, "--fresh").stop().stderr


def test_a_finished_job_writes_nothing_again(weir, kafka, source, tmp_path):
    sink = unique_name("created")
    kafka.topics.append(sink)
    job = copy(kafka, source, sink, WHOLE)
    weir.run(job)
    assert "--fresh" in weir.run(job).stderr
    shutil.rmtree(tmp_path / ".weir")
    assert "--fresh" in weir.run(job).stderr
    assert committed_ids(kafka, sink) == list(range(10))


def test_new_input_files_run_the_later_jobs_of_a_script_too(weir, kafka, tmp_path):
    middle, sink = kafka.topic(), kafka.topic()
    job = """CREATE TABLE files (id INT)
        WITH ('connector' = 'filesystem', 'path' = 'in.json', 'format' = 'json');"""
    job += table(kafka, "middle", middle, WHOLE) + table(kafka, "output", sink)
    job += "INSERT INTO middle SELECT * FROM files; INSERT INTO output SELECT * FROM middle;"
    for number in (1, 22):
        (tmp_path / "in.json").write_text(f'{{"id": {number}}}')
        weir.run(job)
    assert weir.run(job).stderr.count("already finished") == 2
    assert committed_ids(kafka, sink) == [1, 1, 22]


@pytest.mark.parametrize("output", ["kafka", "blackhole"])
def test_a_dead_letter_topic_can_be_added_to_a_job_that_has_failed(weir, kafka, source, output):
    sink, late, dead = kafka.topic(), kafka.topic(stem="late"), kafka.topic(stem="dead")
    # With a blackhole, only its name tells the job's marker from that of another run of this test.
    job = f"SET 'pipeline.name' = '{unique_name('job')}';" + table(kafka, "input", source, EARLIEST)
    job += table(kafka, "late", late, {}, "record STRING") + "SET 'late-rows.table' = 'late';"
    job += table(kafka, "dead", dead, {}, "record STRING")
    job += table(kafka, "to_kafka", sink)
    job += "CREATE TABLE to_blackhole (id INT) WITH ('connector' = 'blackhole');"
    job += f"INSERT INTO to_{output} SELECT * FROM input;"
    weir.run(job, settings={"execution.stop-after-records": 10})
    kafka.produce(source, ["oops"])
    assert "offset 10" in weir.run(job, status=1).stderr
    weir.run(job, settings={"dead-letter.table": "dead", "execution.stop-after-records": 1})
    assert kafka.read_json(dead) == [{"record": "oops"}]
    assert committed_ids(kafka, sink) == (list(range(10)) if output == "kafka" else [])


def two_sinks(kafka, source, first, second, second_options):
    return (
        table(kafka, "input", source, WHOLE)
        + table(kafka, "one", first)
        + table(kafka, "two", second, second_options)
        + """EXECUTE STATEMENT SET BEGIN
            INSERT INTO one SELECT * FROM input; INSERT INTO two SELECT * FROM input; END;"""
    )


@pytest.mark.parametrize("step", ["transaction-flushed", "marker-sent"])
def test_two_sinks_commit_together(weir, kafka, source, step):
    first, second = kafka.topic(), kafka.topic()
    job = two_sinks(kafka, source, first, second, {"properties.linger.ms": 1})
    weir.run(job, status=-signal.SIGKILL, env={"WEIR_CRASH_AT": f"{step}:2"})
    assert kafka.end_offsets(first) == kafka.end_offsets(second) == [10]
    assert committed_ids(kafka, first) == committed_ids(kafka, second) == []
    weir.run(job)
    assert committed_ids(kafka, first) == committed_ids(kafka, second) == list(range(10))


def test_an_at_least_once_sink_writes_before_the_commit_and_loses_nothing(weir, kafka, source):
    first, second = kafka.topic(), kafka.topic()
    options = {"properties.linger.ms": 50000, "sink.delivery-guarantee": "at-least-once"}
    job = two_sinks(kafka, source, first, second, options)
    plan = weir.explain(job).stdout
    assert "guarantee: exactly-once\n" in plan
    assert "guarantee: at-least-once, visible before the commit\n" in plan
    weir.run(job, status=-signal.SIGKILL, env={"WEIR_CRASH_AT": "delta-synced:2"})
    assert (committed_ids(kafka, first), committed_ids(kafka, second)) == ([], list(range(10)))
    weir.run(job)
    assert committed_ids(kafka, first) == list(range(10))
    assert committed_ids(kafka, second) == sorted(2 * list(range(10)))


@pytest.mark.parametrize(
    ("point", "visible"), [("delta-synced:2", 0), ("marker-sent:4", 0), ("published:2", 10)]
)
def test_a_sink_outside_the_jobs_transaction_is_exactly_once(weir, kafka, source, point, visible):
    """The fourth marker is that of the sink's own transaction with the rows."""
    first, second = kafka.topic(), kafka.topic()
    options = {"properties.bootstrap.servers": f"{kafka.bootstrap},{kafka.bootstrap}"}
    options |= {"key.format": "json", "key.fields": "id"}
    job = two_sinks(kafka, source, first, second, options)
    assert "exactly-once, in a transaction of its own" in weir.explain(job).stdout
    rarely = {"execution.checkpointing.interval": "1 min"}
    weir.run(job, status=-signal.SIGKILL, settings=rarely, env={"WEIR_CRASH_AT": point})
    assert kafka.end_offsets(second)[0] >= 10 or point == "delta-synced:2"
    assert len(kafka.read(second, settle_s=5 if visible else 0.2)) == visible
    assert "warning" not in weir.run(job).stderr
    assert committed_ids(kafka, first) == committed_ids(kafka, second) == list(range(10))
    assert [json.loads(message.key()) for message in kafka.read(second)] == records(range(10))


class RelayingJob:
    """Was killed with ten records in its last checkpoint, for a sink outside its transaction."""

    def __init__(self, weir, kafka, source, crash_point):
        self.weir, self.kafka = weir, kafka
        self.topic, self.prefix = kafka.topic(), unique_name("apart")
        options = {
            "properties.bootstrap.servers": f"{kafka.bootstrap},{kafka.bootstrap}",
            "sink.transactional-id-prefix": self.prefix,
        }
        sql = two_sinks(kafka, source, kafka.topic(), self.topic, options)
        self.sql = sql.replace("latest-offset", "unbounded")
        crash = {"WEIR_CRASH_AT": crash_point}
        weir.run(self.sql, status=-signal.SIGKILL, settings=OFTEN, env=crash)

    def expire_marker(self):
        admin = self.kafka.admin
        groups = [group.group_id for group in admin.list_consumer_groups().result().valid]
        (group,) = [name for name in groups if name.startswith(self.prefix)]
        admin.delete_consumer_groups([group])[group].result()

    def start_and_stop(self, *arguments):
        process = self.weir.start(self.sql, *arguments)
        process.wait_until(lambda: " from checkpoint" in process.stderr)
        return process.stop()


def test_a_sink_outside_the_jobs_transaction_never_guesses(weir, kafka, source, tmp_path):
    job = RelayingJob(weir, kafka, source, "published:2")
    assert len(kafka.read(job.topic)) == 10
    note = tmp_path / ".weir/job/weir-state/1.sent"
    note.unlink()  # As if the kill had come just before it.

    edited = job.sql.replace(
        f"'{job.prefix}'", f"'{job.prefix}', 'sink.delivery-guarantee' = 'none'"
    )
    assert "a transaction of this table's own" in weir.run(edited, status=1).stderr
    job.expire_marker()
    assert "no longer has this table's commit marker" in weir.run(job.sql, status=1).stderr
    note.touch()
    job.start_and_stop()
    assert committed_ids(kafka, job.topic) == list(range(10))


@pytest.mark.parametrize(
    ("point", "state_folder"), [("published:2", "empty"), ("delta-renamed:2", ".weir/job")]
)
def test_a_savepoint_outlives_the_marker_of_such_a_sink(weir, kafka, source, point, state_folder):
    job = RelayingJob(weir, kafka, source, point)
    weir.spawn("savepoint", "job.sql", "saved").wait()
    assert len(kafka.read(job.topic)) == (10 if point == "published:2" else 0)
    job.expire_marker()
    said = job.start_and_stop("--from-savepoint", "saved", "--state-dir", state_folder).stderr
    assert ("so it is sent, and may repeat" in said) == (point == "delta-renamed:2")
    assert ids(kafka.read_json(job.topic)) == list(range(10))


@pytest.mark.parametrize("size", [20_000, 2_000_000])
def test_a_record_that_is_too_large_is_named(weir, kafka, source, size):
    sink = kafka.topic(**{"max.message.bytes": "10000"})
    job = table(kafka, "input", source, WHOLE) + table(kafka, "output", sink, {}, "text STRING")
    job += f"INSERT INTO output SELECT REPEAT('x', IF(id = 7, {size}, 1)) FROM input;"
    stderr = weir.run(job, status=1).stderr
    assert f'a record of {size + 11} bytes for topic "{sink}"' in stderr
    assert kafka.read(sink) == []


def test_rows_that_kafka_would_refuse_are_dead_letters_cut_to_fit(weir, kafka):
    source = kafka.topic()
    sink, dead = (kafka.topic(**{"max.message.bytes": "10000"}) for _ in range(2))
    texts = ["fits", "x" * 9900, "é" * 20_000, "before 1970", "last"]
    kafka.produce(source, [{"id": number, "text": text} for number, text in enumerate(texts)])
    kafka.produce(source, ["malformed" * 100_000])
    job = table(kafka, "input", source, WHOLE, "id INT, text STRING")
    columns = "text STRING, ts TIMESTAMP_LTZ(3) METADATA FROM 'timestamp'"
    job += table(kafka, "output", sink, {}, columns)
    job += table(
        kafka, "dead", dead, {}, "`offset` BIGINT, reason STRING, record STRING, `raw` BYTES"
    )
    job += "INSERT INTO output SELECT text, TO_TIMESTAMP_LTZ(IF(id = 3, -1, 1), 0) FROM input;"
    stderr = weir.run(job, settings={"dead-letter.table": "dead"}).stderr
    assert "3 rows written, 3 dead letters" in stderr
    assert "its longest values are cut" in stderr
    assert [row["text"] for row in kafka.read_json(sink)] == [texts[0], texts[1], texts[4]]
    large, early, malformed = sorted(kafka.read_json(dead), key=lambda letter: letter["offset"])
    assert (large["offset"], early["offset"], malformed["offset"]) == (2, 3, 5)
    assert f'a record of 40011 bytes for topic "{sink}"' in large["reason"]
    assert large["record"].endswith("éé...[cut]")
    assert "1970" in early["reason"]
    assert json.loads(early["record"])["id"] == 3
    assert malformed["record"].startswith("malformed" * 100)
    assert malformed["record"].endswith("...[cut]")


def test_batches_fit_a_topic_with_a_small_limit(weir, kafka):
    source, sink = kafka.topic(), kafka.topic(**{"max.message.bytes": "20000"})
    kafka.produce(source, records(range(20000)))
    weir.run(copy(kafka, source, sink, WHOLE))
    assert committed_ids(kafka, sink) == list(range(20000))


@pytest.mark.parametrize("partitions", [2, 20])
def test_a_full_queue_drains_with_or_without_full_batches(weir, kafka, partitions):
    """The queue has room for four batches, and no record is due before the test gives up."""
    source, sink = kafka.topic(), kafka.topic(partitions=partitions)
    kafka.produce(source, records(range(2000)))
    options = {
        "key.format": "json",
        "key.fields": "id",
        "properties.queue.buffering.max.messages": 400,
        "properties.batch.num.messages": 100,
        "properties.linger.ms": 300_000,
        "properties.transaction.timeout.ms": 600_000,
    }
    weir.run(copy(kafka, source, sink, WHOLE, options))
    assert sorted(committed_ids(kafka, sink)) == list(range(2000))


def test_settings_that_rule_out_transactions(weir, kafka, source):
    sink = kafka.topic()

    def failure(options, status):
        return weir.run(copy(kafka, source, sink, WHOLE, options), status=status).stderr

    assert "does not fit" in failure({"properties.transaction.timeout.ms": 1000}, 2)
    assert "at-least-once" in failure({"properties.acks": 1}, 2)
    assert "transaction.max.timeout.ms" in failure({"properties.transaction.timeout.ms": 10**7}, 1)
