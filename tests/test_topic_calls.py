"""The server's calls under /topics."""

import socket
from urllib.parse import urlencode

from tools.sandbox import unique_name


def page(server, topic, **query):
    return server.get(f"/topics/{topic}/records?{urlencode(query)}")


def values_of(reply):
    return [record["value"] for record in reply["records"]]


def test_topics_are_listed_by_name(server, kafka):
    topic = kafka.topic(3)
    topics = server.get("/topics")["topics"]
    names = [each["name"] for each in topics]
    assert {"name": topic, "partitions": 3} in topics
    assert names == sorted(names)
    assert "__consumer_offsets" not in names


def test_cursors_give_each_record_once(server, kafka):
    topic = kafka.topic(3, **{"retention.ms": "-1"})
    for n in range(20):
        kafka.produce(topic, [str(n)], partition=n % 3, timestamp=1000 + n)
    reply = page(server, topic, since="earliest", limit=7)
    values = values_of(reply)
    while not reply["at_end"]:
        reply = page(server, topic, cursor=reply["cursor"], limit=7)
        values += values_of(reply)
    assert values == [str(n) for n in range(20)]

    newest = page(server, topic, limit=2)
    assert values_of(newest) == ["18", "19"]
    kafka.produce(topic, ["later"])
    assert values_of(page(server, topic, cursor=newest["cursor"])) == ["later"]


def test_grep_searches_backwards(server, kafka):
    topic = kafka.topic()
    kafka.produce(topic, ["x" * 9000 + "needle", *["hay"] * 5000])
    reply = page(server, topic, grep="ne+dle")
    assert values_of(reply) == ["x" * 4096]
    assert reply["scanned"] == 5001


def test_values_are_valid_text_of_bounded_size(server, kafka):
    topic = kafka.topic()
    kafka.produce(topic, ["a" + "é" * 9000, b"\0\xff\x1b\n", "", None])
    assert [(each["value"], each["is_cut"]) for each in page(server, topic)["records"]] == [
        ("a" + "é" * 2047, True),
        ("\\u0000\\xff\\u001b\n", False),
        ("", False),
        (None, False),
    ]


def test_the_ddl_runs(server, kafka, weir):
    topic = kafka.topic(stem="app-log.v1")
    assert server.call("GET", f"/topics/{topic}/ddl").status == 400
    kafka.produce(topic, [{"select": 1}, {"select": 1.5}])
    reply = server.get(f"/topics/{topic}/ddl")
    query = f"SELECT * FROM {reply['table']} /*+ OPTIONS('scan.bounded.mode'='latest-offset') */;"
    assert weir.query(reply["ddl"] + query) == [{"select": 1}, {"select": 1.5}]


def test_bad_requests_and_missing_topics_differ(server, kafka):
    topic = kafka.topic()
    for query in ("grep=(", "since=soon", "cursor=x", "cursor=1.2", "limit=0"):
        assert server.call("GET", f"/topics/{topic}/records?{query}").status == 400, query
    for call in ("records", "ddl"):
        assert server.call("GET", f"/topics/{unique_name('missing')}/{call}").status == 404


def test_a_broker_that_never_answers_is_a_bad_gateway(idle_server):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        idle_server.start("--bootstrap-servers", f"127.0.0.1:{silent.getsockname()[1]}")
        reply = idle_server.call("GET", "/topics")
    assert reply.status == 502
    assert "cannot connect to Kafka" in reply.text
