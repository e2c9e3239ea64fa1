"""Private corners of shared servers: topics, keys, tables and objects with unique names.

Each class is a context manager that deletes what it made.
"""

import json
import secrets
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self
from urllib.parse import quote
from xml.etree import ElementTree

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    KafkaError,
    KafkaException,
    Message,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, OffsetSpec
from confluent_kafka.cimpl import NewTopic

from tools.services import mysql_server, redis_server, s3_server
from tools.services.daemon import ServiceError

TIMEOUT_S = 60

Value = bytes | str | Mapping[str, Any] | None


def unique_name(stem: str) -> str:
    return f"{stem}_{secrets.token_hex(6)}"


def encode(value: Value) -> bytes | None:
    if isinstance(value, Mapping):
        value = json.dumps(value, ensure_ascii=False)
    return value.encode() if isinstance(value, str) else value


class KafkaSandbox:
    def __init__(self, settings: dict[str, str]) -> None:
        self.bootstrap = settings["KAFKA_BOOTSTRAP"]
        # Failures come as exceptions. The clients' own logs only say that the broker was stopped.
        self.config: dict[str, Any] = {"bootstrap.servers": self.bootstrap, "log_level": 2}
        self.admin = AdminClient(self.config)
        self.topics: list[str] = []
        self._failures: list[KafkaError] = []
        self._producer = self.producer(
            {"on_delivery": self._note_failure, "delivery.report.only.error": True}
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.topics:
            self.delete_topics(self.topics)

    def delete_topics(self, names: list[str]) -> None:
        for deletion in self.admin.delete_topics(names).values():
            deletion.exception(TIMEOUT_S)  # The topic may be gone already.

    def topic(self, partitions: int = 1, stem: str = "topic", **config: str) -> str:
        """Creates a topic, and returns its name once each partition answers."""
        return self.named_topic(unique_name(stem), partitions, **config)

    def named_topic(self, name: str, partitions: int = 1, **config: str) -> str:
        """The same, for a name that follows from that of another of the test's topics."""
        self.admin.create_topics([NewTopic(name, partitions, 1, config=config)])[name].result()
        self.topics.append(name)
        self.await_partitions(name, partitions)
        return name

    def await_partitions(self, name: str, partitions: int) -> None:
        deadline = time.monotonic() + TIMEOUT_S
        while not self._is_served(name, partitions):
            if time.monotonic() > deadline:
                raise TimeoutError(f"the broker does not serve the new topic {name}")
            time.sleep(0.02)

    def producer(self, config: Mapping[str, Any] | None = None) -> Producer:
        """A client of the caller's own, for transactions for example."""
        defaults = {"enable.idempotence": True, "partitioner": "murmur2_random"}
        return Producer({**self.config, **defaults, **(config or {})})

    def consumer(self, config: Mapping[str, Any] | None = None) -> Consumer:
        """A read_committed client of the caller's own, which the caller closes."""
        defaults = {
            "group.id": unique_name("reader"),
            "isolation.level": "read_committed",
            "enable.auto.commit": False,
            "fetch.wait.max.ms": 10,
            "fetch.queue.backoff.ms": 10,
        }
        return Consumer({**self.config, **defaults, **(config or {})})

    def produce(self, topic: str, values: Iterable[Value], **fields: Any) -> None:
        """Writes the values, mappings as JSON. Fields: partition, key, timestamp, headers."""
        for value in values:
            while True:
                try:
                    self._producer.produce(topic, encode(value), **fields)
                    break
                except BufferError:
                    self._producer.poll(0.01)
        if self._producer.flush(TIMEOUT_S) or self._failures:
            raise KafkaException(f"records were not delivered to {topic}: {self._failures[:1]}")

    def read(self, topic: str, settle_s: float = 5) -> list[Message]:
        """Every committed record of the topic, by partition and offset.

        The broker answers a commit before the records become readable, so this gives transactions
        that are open `settle_s` to end. With 0 it returns what is readable now.
        """
        ends = self.end_offsets(topic)
        consumer = self.consumer({"enable.partition.eof": True})
        try:
            consumer.list_topics(topic, TIMEOUT_S)  # Or else assign() waits 500 ms for the leaders.
            consumer.assign([TopicPartition(topic, p, OFFSET_BEGINNING) for p in range(len(ends))])
            messages = read_to_ends(consumer, ends, settle_s)
        finally:
            consumer.close()
        return sorted(messages, key=lambda message: (message.partition(), message.offset()))

    def read_json(self, topic: str, settle_s: float = 5) -> list[Any]:
        """The values of read(), parsed. A tombstone gives None."""
        return [json.loads(message.value() or "null") for message in self.read(topic, settle_s)]

    def end_offsets(self, topic: str) -> list[int]:
        """Each partition's next offset. Uncommitted records and commit marks count."""
        partitions = sorted(self.admin.list_topics(topic, TIMEOUT_S).topics[topic].partitions)
        latest = {TopicPartition(topic, p): OffsetSpec.latest() for p in partitions}
        offsets = self.admin.list_offsets(latest)
        return [offsets[partition].result(TIMEOUT_S).offset for partition in latest]

    def _is_served(self, topic: str, partitions: int) -> bool:
        try:
            return len(self.end_offsets(topic)) == partitions
        except (KafkaException, ValueError):
            return False

    def _note_failure(self, error: KafkaError, _: Message) -> None:
        self._failures.append(error)


def read_to_ends(consumer: Consumer, ends: Sequence[int], settle_s: float) -> list[Message]:
    messages = []
    reached: dict[int, int] = {}
    last_news = time.monotonic()
    while True:
        for message in consumer.consume(10_000, 0.02):
            last_news = time.monotonic()
            error = message.error()
            if error is None:
                messages.append(message)
            elif error.code() == KafkaError._PARTITION_EOF:
                reached[message.partition() or 0] = message.offset() or 0
            else:
                raise KafkaException(error)
        quiet_s = time.monotonic() - last_news
        if len(reached) == len(ends):
            if quiet_s >= settle_s or all(reached[p] >= end for p, end in enumerate(ends)):
                return messages
        elif quiet_s > TIMEOUT_S:
            raise TimeoutError(f"only partitions {sorted(reached)} were read to their end")


class RedisSandbox:
    def __init__(self, settings: dict[str, str]) -> None:
        self.host = settings["REDIS_HOST"]
        self.port = int(settings["REDIS_PORT"])
        self.client = redis_server.connect(settings)
        self.prefix = unique_name("key") + ":"  # Keys that begin with it are deleted at the end.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if keys := list(self.client.scan_iter(self.prefix + "*", count=10_000)):
            self.client.delete(*keys)
        self.client.close()

    def put_hashes(self, hashes: Mapping[str, Mapping[Any, Any]]) -> None:
        """Stores each hash under the prefix and its key."""
        with self.client.pipeline(transaction=False) as pipeline:
            for key, fields in hashes.items():
                pipeline.hset(self.prefix + key, mapping=fields)
            pipeline.execute()


class MysqlSandbox:
    def __init__(self, settings: dict[str, str]) -> None:
        self.url = settings["MYSQL_URL"]
        self.user = settings["MYSQL_USER"]
        self.password = settings["MYSQL_PASSWORD"]
        self.connection = mysql_server.connect(settings)
        self.tables: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for table in self.tables:
            self.execute(f"DROP TABLE IF EXISTS {table}")
        self.connection.close()

    def table(self, columns: str, rows: Iterable[Sequence[object]] = ()) -> str:
        """Creates a table, such as "id INT PRIMARY KEY, name TEXT", and returns its name."""
        name = unique_name("table")
        self.execute(f"CREATE TABLE {name} ({columns})")
        self.tables.append(name)
        self.insert(name, rows)
        return name

    def insert(self, table: str, rows: Iterable[Sequence[object]]) -> None:
        if rows := list(rows):
            placeholders = ", ".join(["%s"] * len(rows[0]))
            with self.connection.cursor() as cursor:
                cursor.executemany(f"INSERT INTO {table} VALUES ({placeholders})", rows)

    def execute(self, statement: str, *parameters: object) -> list[tuple[Any, ...]]:
        with self.connection.cursor() as cursor:
            cursor.execute(statement, parameters or None)
            return list(cursor.fetchall())


class S3Sandbox:
    """Names are those of objects below `uri`."""

    def __init__(self, settings: dict[str, str]) -> None:
        if "S3_ENDPOINT" not in settings:
            raise ServiceError("SeaweedFS is not running; start it with ./dev up")
        self.services = settings
        self.prefix = unique_name("test") + "/"
        self.uri = f"s3://{settings['S3_BUCKET']}/{self.prefix}"
        self.settings = {
            "execution.checkpointing.dir": self.uri,
            "s3.endpoint": settings["S3_ENDPOINT"],
            "s3.access-key": settings["S3_ACCESS_KEY"],
            "s3.secret-key": settings["S3_SECRET_KEY"],
        }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for name in self.names():
            self.delete(name)

    def names(self) -> list[str]:
        names: list[str] = []
        query = listing = f"list-type=2&prefix={quote(self.prefix, safe='')}"
        while True:
            page = ElementTree.fromstring(self._request("GET", "", query=query))
            keys = [key.text or "" for key in page.iterfind("{*}Contents/{*}Key")]
            names += [key.removeprefix(self.prefix) for key in keys if not key.endswith("/")]
            if not (token := page.findtext("{*}NextContinuationToken")):
                return names
            query = f"continuation-token={quote(token, safe='')}&{listing}"

    def uploads(self) -> list[str]:
        """The multipart uploads in progress."""
        query = f"prefix={quote(self.prefix, safe='')}&uploads="
        page = ElementTree.fromstring(self._request("GET", "", query=query))
        keys = [key.text or "" for key in page.iterfind("{*}Upload/{*}Key")]
        return [key.removeprefix(self.prefix) for key in keys]

    def get(self, name: str) -> bytes:
        return self._request("GET", self.prefix + name)

    def put(self, name: str, contents: bytes) -> None:
        self._request("PUT", self.prefix + name, contents)

    def delete(self, name: str) -> None:
        self._request("DELETE", self.prefix + name)

    def _request(self, method: str, key: str, body: bytes = b"", query: str = "") -> bytes:
        status, reply = s3_server.request(self.services, method, key, body, query)
        if status >= 300:
            raise ServiceError(f"S3 answers {method} {key} with {status}: {reply!r}")
        return reply
