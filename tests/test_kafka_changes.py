"""What changes in Kafka behind a job's back: its copies, its marker, its topics and partitions."""

import shutil
import signal

import pytest
from confluent_kafka import TopicPartition

from tests.kafka_tables import (
    EARLIEST,
    OFTEN,
    WHOLE,
    Numbering,
    add_partition,
    committed_ids,
    copy,
    delete_before,
    ids,
    produce_anew,
    records,
    recreate,
    select,
    split_status,
    table,
    transact,
)
from tools.sandbox import unique_name


def test_a_second_copy_that_does_not_fit_leaves_the_first_alone(weir, kafka, tmp_path):
    job = Numbering(weir, kafka)
    job.feed_and_await(job.start("--state-dir", "same")).stop()
    shutil.copytree(tmp_path / "same", tmp_path / "copied")
    first = job.feed_and_await(job.start("--state-dir", "same"))
    reasons = {"same": "is locked", "copied": "names none of the", "empty": "holds no state"}
    copies = {folder: job.start("--state-dir", folder) for folder in reasons}
    for folder, reason in reasons.items():
        assert reason in copies[folder].wait(status=1).stderr
    assert "warning" not in job.feed_and_await(first).stop().stderr
    job.assert_exact()


def test_a_killed_job_outlives_the_deletion_of_its_sink_topic(weir, kafka):
    job = Numbering(weir, kafka)
    job.feed_and_await(job.start()).kill()
    recreate(kafka, job.sink)
    job.feed_and_await(job.start()).stop()
    job.assert_exact(first=11)


def test_a_running_job_outlives_the_deletion_of_its_sink_topic(weir, kafka):
    job = Numbering(weir, kafka)
    process = job.feed_and_await(job.start())
    recreate(kafka, job.sink)
    job.feed_and_await(process).stop()
    job.assert_exact(first=11)


def test_a_killed_job_whose_marker_is_gone_stops(weir, kafka):
    job = Numbering(weir, kafka)
    job.feed_and_await(job.start()).kill()
    kafka.admin.delete_consumer_groups([job.marker_group])[job.marker_group].result()
    assert "no longer has its commit marker" in job.start().wait(status=1).stderr
    job.assert_exact()


def test_partitions_that_are_added_lose_nothing_under_latest_offset(weir, kafka):
    source, sink = kafka.topic(), kafka.topic()
    kafka.produce(source, records([0]))
    options = {
        "scan.startup.mode": "latest-offset",
        "scan.topic-partition-discovery.interval": "200 ms",
    }
    job = copy(kafka, source, sink, options)
    process = weir.start(job, "--listen", "0", settings=OFTEN)
    process.wait_until(lambda: split_status(process))
    process.kill()  # Before it has read a record.

    kafka.produce(source, records([1]))
    add_partition(kafka, source)
    produce_anew(kafka, source, [2], partition=1)
    process = weir.start(job, settings=OFTEN)
    process.wait_until(lambda: committed_ids(kafka, sink) == [1, 2])
    process.popen.send_signal(signal.SIGSTOP)  # So that the record is there before it is found.
    add_partition(kafka, source)
    produce_anew(kafka, source, [3], partition=2)
    process.popen.send_signal(signal.SIGCONT)
    process.wait_until(lambda: committed_ids(kafka, sink) == [1, 2, 3])
    process.stop()


def test_a_new_partition_that_retention_reached_first_is_a_gap(weir, kafka):
    job = Numbering(weir, kafka)
    job.feed_and_await(job.start()).stop()
    add_partition(kafka, job.source)
    produce_anew(kafka, job.source, [11, 12, 13], partition=1)
    delete_before(kafka, job.source, 2, partition=1)
    assert f"offsets 0 to 1 of {job.source}-1 were deleted" in job.start().wait(status=1).stderr


def freeze(process, kafka, topic, end):
    process.popen.send_signal(signal.SIGSTOP)
    # The fetch that is under way must end first, or it would bring the records or the bad news.
    other = kafka.consumer({"fetch.wait.max.ms": 400, "enable.partition.eof": True})
    other.assign([TopicPartition(topic, 0, end)])
    assert other.poll(60).error()
    other.close()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("trim", "offsets 10 to 14"),
        ("longer", "another record"),
        ("deleted", "no longer exists"),
    ],
)
def test_a_gap_that_opens_under_a_running_job_fails_it(weir, kafka, damage, message):
    job = Numbering(weir, kafka)
    process = job.feed_and_await(job.start())
    freeze(process, kafka, job.source, 10)
    if damage == "trim":
        job.feed()
        delete_before(kafka, job.source, 15)
    elif damage == "longer":
        recreate(kafka, job.source)
        produce_anew(kafka, job.source, range(100, 130))
    else:
        kafka.delete_topics([job.source])
    process.popen.send_signal(signal.SIGCONT)
    assert message in process.wait(status=1).stderr
    assert job.output() == [(n, n) for n in range(1, 11)]


def test_one_recreated_topic_is_noticed_among_those_of_several_tables(weir, kafka):
    *others, victim = topics = [kafka.topic() for _ in range(5)]
    sink = kafka.topic()
    for topic in topics:
        kafka.produce(topic, records(range(3)))
    job = table(kafka, "a", ";".join(topics[:2]), EARLIEST)
    job += table(kafka, "b", ";".join(topics[2:]), EARLIEST) + table(kafka, "output", sink)
    job += "INSERT INTO output SELECT * FROM a UNION ALL SELECT * FROM b;"
    process = weir.start(job, settings=OFTEN)
    process.wait_until(lambda: len(committed_ids(kafka, sink)) == 15)
    freeze(process, kafka, victim, 3)
    recreate(kafka, victim)
    produce_anew(kafka, victim, range(100, 110))
    for topic in others:
        kafka.produce(topic, records([3]))
    process.popen.send_signal(signal.SIGCONT)
    assert f"{victim}-0 holds another record" in process.wait(status=1).stderr
    assert max(committed_ids(kafka, sink)) <= 3


def test_a_recreated_topic_is_noticed_by_a_job_that_has_read_nothing(weir, kafka):
    source, sink = kafka.topic(), kafka.topic()
    kafka.produce(source, records(range(5)))
    job = copy(kafka, source, sink, {"scan.startup.mode": "latest-offset"})
    process = weir.start(job, "--listen", "0")
    process.wait_until(lambda: split_status(process))
    process.stop()
    recreate(kafka, source)
    produce_anew(kafka, source, range(100, 110))
    assert "another record" in weir.run(job, status=1).stderr
    assert committed_ids(kafka, sink) == []


def test_a_topic_that_is_recreated_with_fewer_partitions_is_a_gap(weir, kafka):
    source, sink = kafka.topic(partitions=2), kafka.topic()
    kafka.produce(source, records([1]), partition=1)
    job = copy(kafka, source, sink, EARLIEST)
    weir.run(job, settings={"execution.stop-after-records": 1})
    recreate(kafka, source)
    assert f"{source}-1 no longer exists" in weir.run(job, status=1).stderr


def test_a_bounded_read_ends_whatever_its_last_offset_is(weir, kafka):
    endings = ["committed", "aborted", "only_aborted", "emptied", "empty"]
    topics = {ending: kafka.topic(stem=ending) for ending in endings}
    producer = kafka.producer({"transactional.id": unique_name("writer")})
    producer.init_transactions()
    transact(producer, topics["committed"], [1], producer.commit_transaction)
    transact(producer, topics["aborted"], [2], producer.commit_transaction)
    transact(producer, topics["aborted"], [3, 4], producer.abort_transaction)
    transact(producer, topics["only_aborted"], [5], producer.abort_transaction)
    kafka.produce(topics["emptied"], records([6]))
    delete_before(kafka, topics["emptied"], 1)
    kafka.read(topics["only_aborted"])  # Waits for the last transaction to end.
    assert [kafka.end_offsets(topic) for topic in topics.values()] == [[2], [5], [2], [1], [0]]
    assert ids(weir.query(select(kafka, ";".join(topics.values()), WHOLE))) == [1, 2]

    amid_aborted = {
        "scan.bounded.mode": "specific-offsets",
        "scan.bounded.specific-offsets": "partition:0,offset:3",
    }
    assert ids(weir.query(select(kafka, topics["aborted"], EARLIEST | amid_aborted))) == [2]


def test_lag_is_zero_once_a_transactional_topic_has_been_read(weir, kafka):
    source, sink, group = kafka.topic(), kafka.topic(), unique_name("group")
    job = copy(kafka, source, sink, EARLIEST | {"properties.group.id": group})
    process = weir.start(job, "--listen", "0", settings=OFTEN)
    producer = kafka.producer({"transactional.id": source})
    producer.init_transactions()
    monitor = kafka.consumer({"group.id": group})

    def stands_at(offset):
        split = split_status(process).get(f"{source}-0", {})
        (of_group,) = monitor.committed([TopicPartition(source, 0)])
        return (split.get("position"), split.get("lag"), of_group.offset) == (offset, 0, offset)

    for end, offset in ((producer.commit_transaction, 3), (producer.abort_transaction, 6)):
        transact(producer, source, [1, 2], end)
        process.wait_until(lambda offset=offset: stands_at(offset), timeout_s=30)
        assert kafka.end_offsets(source) == [offset]
    monitor.close()
    process.stop()
