"""Many small jobs under one server, all reading one topic, for a test and for the benchmark."""

import random
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.sandbox import KafkaSandbox
from tools.server import Server

PARTITIONS = 2
JOB = """
CREATE TABLE events (id BIGINT, seen AS PROCTIME()) WITH (
    'connector' = 'kafka', 'topic' = '{source}', 'format' = 'json',
    'properties.bootstrap.servers' = '{bootstrap}', 'scan.startup.mode' = 'earliest-offset');
CREATE TABLE firsts (job INT, id BIGINT) WITH (
    'connector' = 'kafka', 'topic' = '{sink}', 'format' = 'json',
    'properties.bootstrap.servers' = '{bootstrap}');
INSERT INTO firsts SELECT {number}, id
FROM (SELECT id, ROW_NUMBER() OVER (PARTITION BY id ORDER BY seen) AS copy FROM events)
WHERE copy = 1;
"""


def proportional_bytes(pid: int) -> int:
    """Resident memory, with each shared page divided among those that share it."""
    try:
        rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return 0  # It has just been killed.
    (kilobytes,) = re.findall(r"^Pss: +(\d+)", rollup, re.M)
    return int(kilobytes) * 1024


class Fleet:
    """Each job passes on the first copy of each id, so lost state shows as a repeat."""

    def __init__(self, server: Server, kafka: KafkaSandbox, size: int) -> None:
        self.server = server
        self.kafka = kafka
        self.source = kafka.topic(PARTITIONS)
        self.sink = kafka.topic()
        self.id_count = 0
        self._dice = random.Random(size)
        with ThreadPoolExecutor(4) as pool:
            self.jids = list(pool.map(self._submit, range(size)))

    def _submit(self, number: int) -> str:
        sql = JOB.format(
            source=self.source, sink=self.sink, bootstrap=self.kafka.bootstrap, number=number
        )
        return self.server.submit(f"small-{number}", sql)

    def await_running(self) -> None:
        def states() -> set[str]:
            return {job["status"] for job in self.server.get("/jobs")["jobs"]}

        self.server.wait_until(lambda: states() == {"RUNNING"} or "FAILED" in states())
        assert states() <= {"RUNNING"}, self.server.get("/jobs/overview")

    def feed(self, count: int) -> None:
        """So many new ids, and as many copies of any so far."""
        new = range(self.id_count, self.id_count + count)
        self.id_count += count
        copies = self._dice.choices(range(self.id_count), k=count)
        self.kafka.produce(self.source, [{"id": number} for number in [*new, *copies]])

    def memory_bytes(self) -> int:
        pids = [self.server.process.popen.pid, *self.server.job_processes().values()]
        return sum(map(proportional_bytes, pids))

    def written(self) -> Counter[tuple[int, int]]:
        return Counter((row["job"], row["id"]) for row in self.kafka.read_json(self.sink, 0.2))

    def expected(self) -> Counter[tuple[int, int]]:
        return Counter((job, n) for job in range(len(self.jids)) for n in range(self.id_count))
