"""Scripts and steps that the tests of `weir serve` share."""

import json

from tests.kafka_tables import EARLIEST, committed_ids, copy, records

OFTEN = "SET 'execution.checkpointing.interval' = '100 ms';\n"
TICKS = """
CREATE TABLE ticks (n BIGINT) WITH ('connector' = 'datagen', 'rows-per-second' = '200',
    'fields.n.kind' = 'sequence', 'fields.n.start' = '0', 'fields.n.end' = '1000000000');
CREATE TABLE nowhere (k BIGINT, total BIGINT) WITH ('connector' = 'blackhole');
"""
COUNTING = OFTEN + TICKS + "INSERT INTO nowhere SELECT n % 3, COUNT(*) FROM ticks GROUP BY n % 3;"


def files(name, path, columns="id INT", more=""):
    options = f"'connector' = 'filesystem', 'path' = '{path}', 'format' = 'json'{more}"
    return f"CREATE TABLE {name} ({columns}) WITH ({options});\n"


def copy_files(source, sink):
    return files("input", source) + files("output", sink) + "INSERT INTO output TABLE input;"


def write_ids(path, numbers):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records(numbers)))


def read_ids(folder):
    lines = [line for part in folder.glob("part-*") for line in part.read_text().splitlines()]
    return sorted(json.loads(line)["id"] for line in lines)


def report(server, jid):
    return server.get(f"/jobs/{jid}/report")


def await_records(server, jid):
    """Until it runs, and has committed some."""
    server.wait_for_state(jid, "RUNNING")
    server.wait_until(lambda: report(server, jid)["checkpoints"]["completed"] > 2)


def failures(server, jid):
    return server.get(f"/jobs/{jid}/exceptions")["exceptionHistory"]["entries"]


def await_savepoint(server, jid, trigger):
    path = f"/jobs/{jid}/savepoints/{trigger['request-id']}"
    server.wait_until(lambda: server.get(path)["status"]["id"] == "COMPLETED")
    return server.get(path)["operation"]


class Copier:
    """A served job that copies one topic to another."""

    def __init__(self, server, kafka):
        self.server, self.kafka = server, kafka
        self.source, self.sink = kafka.topic(partitions=2), kafka.topic()
        self.sql = OFTEN + copy(kafka, self.source, self.sink, EARLIEST)
        self.count = 0
        self.jid = server.submit("copier", self.sql)

    def feed(self, count=100):
        self.kafka.produce(self.source, records(range(self.count, self.count + count)))
        self.count += count

    def output(self):
        return committed_ids(self.kafka, self.sink)

    def assert_exact(self, times=1):
        self.server.wait_until(lambda: len(self.output()) >= self.count * times)
        assert self.output() == sorted(list(range(self.count)) * times)
