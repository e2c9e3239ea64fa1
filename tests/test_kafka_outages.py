"""Kafka's faults, on a broker of the tests' own: each result appears once, or weir says why not."""

import signal
import time

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)

from tests.kafka_broker import Broker
from tests.kafka_tables import (
    EARLIEST,
    OFTEN,
    Numbering,
    committed_ids,
    copy,
    records,
    recreate,
    split_status,
    table,
    wait_for,
)
from tests.watched_job import WatchedJob
from tools.sandbox import KafkaSandbox

pytestmark = pytest.mark.slow

SHORT_TRANSACTIONS = {"properties.transaction.timeout.ms": 4000}


@pytest.fixture(scope="module")
def shared_broker(tmp_path_factory):
    broker = Broker(tmp_path_factory.mktemp("broker"))
    yield broker
    broker.proxy.close()
    broker.kill()


@pytest.fixture
def broker(shared_broker, request):
    shared_broker.start(**getattr(request, "param", {}))
    shared_broker.proxy.reset()
    return shared_broker


@pytest.fixture
def own(broker):
    with KafkaSandbox({"KAFKA_BOOTSTRAP": broker.address}) as sandbox:
        yield sandbox


def proxied(broker):
    return {"properties.bootstrap.servers": broker.proxy.address}


def restarts(process):
    return process.stderr.count("; restarting")


def marker_offsets(kafka, job, *topics):
    consumer = kafka.consumer({"group.id": job.marker_group})
    places = consumer.committed([TopicPartition(topic, 0) for topic in topics], 60)
    consumer.close()
    return [place.offset for place in places]


@pytest.mark.parametrize("part", ["request", "reply"])
def test_a_lost_commit_is_asked_for_again(weir, broker, own, part):
    job = Numbering(weir, own, proxied(broker))
    process = job.feed_and_await(job.start())
    broker.proxy.lose_commit(part)
    job.feed_and_await(process)
    process.wait_until(broker.proxy.has_lost.is_set)
    job.feed_and_await(process).stop()
    job.assert_exact()


@pytest.mark.parametrize("then", ["waits", "is killed"])
@pytest.mark.parametrize("part", ["request", "reply"])
def test_a_commit_whose_outcome_weir_never_hears(weir, broker, own, part, then):
    job = Numbering(weir, own, proxied(broker) | SHORT_TRANSACTIONS)
    process = job.feed_and_await(job.start())
    broker.proxy.lose_commit(part, then=broker.proxy.cut)
    job.feed()
    process.wait_until(broker.proxy.has_lost.is_set)
    if then == "waits":
        process.wait_until(lambda: restarts(process))
    else:
        process.kill()
    assert len(job.output(settle_s=2)) == (20 if part == "reply" else 10)
    broker.proxy.reset()
    job.feed_and_await(process if then == "waits" else job.start()).stop()
    job.assert_exact()


@pytest.mark.parametrize(
    ("part", "options"), [("request", SHORT_TRANSACTIONS), ("reply", {})], ids=["before", "after"]
)
def test_the_broker_is_killed_during_a_commit(weir, broker, own, part, options):
    """Just before it would have taken the commit, or before it has told the partitions of it."""
    job = Numbering(weir, own, proxied(broker) | options)
    process = job.feed_and_await(job.start())
    # The broker may die before this client has heard that its records have arrived.
    producer = own.producer()
    broker.proxy.lose_commit(part, then=broker.kill)
    producer.produce(job.source, '{"id": 11}')
    job.fed_count += 1
    process.wait_until(broker.proxy.has_lost.is_set)
    broker.start()
    assert producer.flush(60) == 0
    job.feed_and_await(process).stop()
    job.assert_exact()


def test_a_transaction_times_out(weir, broker, own):
    """The job is frozen, as in a long pause of its machine, with records in an open transaction."""
    job = Numbering(weir, own, proxied(broker) | SHORT_TRANSACTIONS)
    process = job.feed_and_await(job.start())
    broker.proxy.lose_commit("request", then=lambda: process.popen.send_signal(signal.SIGSTOP))
    job.feed()
    process.wait_until(broker.proxy.has_lost.is_set)
    assert len(job.output(settle_s=60)) == 10
    process.popen.send_signal(signal.SIGCONT)
    job.feed_and_await(process).stop()
    assert "transaction timed out" in process.stderr
    job.assert_exact()


@pytest.mark.parametrize("part", ["request", "reply"])
def test_a_sink_on_a_second_cluster_gets_each_row_once(weir, kafka, broker, own, part):
    job = Numbering(weir, kafka)
    second = own.topic()
    job.sql += table(own, "abroad", second, proxied(broker))
    job.sql += "INSERT INTO abroad SELECT id FROM input;"
    process = job.feed_and_await(job.start())
    process.wait_until(lambda: len(committed_ids(own, second)) == 10)
    broker.proxy.lose_commit(part, then=process.kill)
    job.feed()
    wait_for(broker.proxy.has_lost.is_set)
    job.feed_and_await(job.start()).stop()
    job.assert_exact()
    assert committed_ids(own, second) == list(range(1, 31))


def test_an_outage_longer_than_the_idle_time_out_makes_no_row_late(weir, broker, own):
    topic = own.topic(partitions=2)
    columns = "id INT, ts AS TO_TIMESTAMP_LTZ(id, 0), WATERMARK FOR ts AS ts"
    sql = table(own, "input", topic, EARLIEST | proxied(broker), columns)
    sql += "SELECT COUNT(*) AS id FROM input GROUP BY TUMBLE(ts, INTERVAL '10' SECOND);"
    settings = {"table.exec.source.idle-timeout": "3 s"}
    process = weir.start(sql, "--format", "json", "--listen", "0", settings=settings)

    def positions():
        return [split["position"] for split in split_status(process).values()]

    process.wait_until(lambda: positions() == [0, 0])
    own.produce(topic, records([1]), partition=0)
    own.produce(topic, records([25]), partition=1)
    process.wait_until(lambda: positions() == [1, 1])
    broker.proxy.cut()
    own.produce(topic, records([2, 26]), partition=0)
    time.sleep(6)
    broker.proxy.reset()
    process.wait_until(process.changes)
    assert "late" not in process.stop().stderr
    assert [change["row"]["id"] for change in process.changes()] == [2]


def rule(topic, operation, permission):
    literal = ResourcePatternType.LITERAL
    return AclBinding(ResourceType.TOPIC, topic, literal, "User:*", "*", operation, permission)


@pytest.mark.parametrize("denied", [AclOperation.READ, AclOperation.ALL], ids=["read", "all"])
def test_the_marker_goes_where_access_rules_allow(weir, own, denied):
    job = Numbering(weir, own)
    other = own.topic(stem="unreadable")
    job.sql += table(own, "other", other) + "INSERT INTO other SELECT id FROM input;"

    def deny(topic, operation):
        added = [
            rule(topic, AclOperation.ALL, AclPermissionType.ALLOW),
            rule(topic, operation, AclPermissionType.DENY),
        ]
        for creation in own.admin.create_acls(added).values():
            creation.result()

    try:
        job.feed_and_await(job.start()).kill()
        deny("__consumer_offsets", AclOperation.READ)
        job.feed_and_await(job.start()).stop()
        deny("__consumer_offsets", denied)
        job.feed_and_await(job.start()).kill()
        job.assert_exact()
        recreate(own, job.sink)
        job.feed_and_await(job.start()).kill()
        deny(other, AclOperation.READ)
        job.feed_and_await(job.start()).kill()
        job.feed_and_await(job.start()).stop()
        job.assert_exact(first=31)
    finally:
        everything = AclBindingFilter(
            *(ResourceType.ANY, None, ResourcePatternType.ANY, None, None),
            *(AclOperation.ANY, AclPermissionType.ANY),
        )
        own.admin.delete_acls([everything])[everything].result()


@pytest.mark.parametrize("broker", [{"retention_minutes": 1}], indirect=True, ids=["1 min"])
def test_jobs_that_stay_down_past_the_retention_of_their_markers(weir, broker, own):
    stopped, killed = Numbering(weir, own), Numbering(weir, own)
    stopped.feed_and_await(stopped.start("--state-dir", "stopped")).stop()
    killed.feed_and_await(killed.start("--state-dir", "killed")).kill()
    for job in (stopped, killed):
        assert marker_offsets(own, job, "__consumer_offsets")[0] > 0
    while marker_offsets(own, killed, "__consumer_offsets")[0] > 0:
        time.sleep(1)
    assert marker_offsets(own, stopped, "__consumer_offsets")[0] < 0

    refusal = killed.start("--state-dir", "killed").wait(status=1).stderr
    assert "no longer has its commit marker" in refusal
    killed.assert_exact()
    stopped.feed_and_await(stopped.start("--state-dir", "stopped")).stop()
    stopped.assert_exact()


def test_a_commit_that_cannot_end_is_diagnosed(weir, broker, own):
    source, sink = own.topic(), own.topic()
    job = WatchedJob(weir, copy(own, source, sink, EARLIEST, proxied(broker)), settings=OFTEN)
    broker.proxy.cut()
    own.produce(source, records([1]))
    found = job.diagnosis("slow_sink", "Writing to table output has been stuck")
    assert sink in found["remedy"]
    broker.proxy.reset()
    job.process.wait_until(lambda: committed_ids(own, sink) == [1])
    job.await_health()
