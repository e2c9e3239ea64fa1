"""Whenever a job is killed, what it has committed is its answer for a prefix of its input.

The jobs work through a backlog and take checkpoints without a pause, so a kill finds the workers,
the commit and RocksDB at work. It counts if that run had committed something, and input was left.
"""

import random
import re
import shutil
import signal
import time
from contextlib import closing

import pytest
from confluent_kafka import TopicPartition

from tests import kill_jobs
from tools import endpoints, project, sandbox

SEED = 20260102
SETTINGS = {"table.local-time-zone": "UTC", "execution.checkpointing.interval": "3 ms"}
LATEST_KILL_S = 0.03  # After the run's first commit.
MOST_FRUITLESS_ROUNDS = 10


class FolderOutput(endpoints.Folder):
    """A mark names the runs so far, whose ids are in the names of their files."""

    def __init__(self, path):
        super().__init__(path)
        self.taken = set()

    def sink_options(self):
        # Some files stay open over a checkpoint, so that recovery has them to truncate.
        return super().sink_options() | {
            "sink.rolling-policy.rollover-interval": "5 ms",
            "sink.rolling-policy.check-interval": "1 ms",
        }

    def published(self):
        return set(self.path.glob("part-*")) - self.taken

    @staticmethod
    def run_of(path):
        return path.name.split("-")[2]

    def mark(self):
        return {self.run_of(path) for path in self.path.iterdir()}

    def wait_for_commit(self, process, mark):
        process.wait_until(
            lambda: (
                process.returncode is not None
                or any(self.run_of(path) not in mark for path in self.published())
            )
        )

    def take(self, mark):
        paths = {path for path in self.published() if self.run_of(path) in mark}
        self.taken |= paths
        return [line for path in paths for line in path.read_bytes().splitlines()]


class TopicOutput(endpoints.Topic):
    """A mark is the end of each partition."""

    def __init__(self, kafka, partitions):
        super().__init__(kafka, partitions)
        self.taken = [0] * partitions

    def sink_options(self):
        return super().sink_options() | {"sink.partitioner": "round-robin"}

    def reader(self, offsets):
        consumer = self.kafka.consumer({"enable.partition.eof": True})
        consumer.list_topics(self.name, sandbox.TIMEOUT_S)
        consumer.assign([TopicPartition(self.name, *place) for place in enumerate(offsets)])
        return closing(consumer)

    def mark(self):
        return self.kafka.end_offsets(self.name)

    def wait_for_commit(self, process, mark):
        with self.reader(mark) as consumer:
            process.wait_until(
                lambda: (
                    process.returncode is not None
                    or any(not message.error() for message in consumer.consume(100, 0))
                )
            )

    def take(self, mark):
        with self.reader(self.taken) as consumer:
            messages = sandbox.read_to_ends(consumer, mark, sandbox.TIMEOUT_S)
        self.taken = mark
        return [each.value() for each in messages if each.offset() < mark[each.partition()]]


class Round:
    """One job on one input, from its first run until it has finished."""

    def __init__(self, weir, toolkit, kafka, job, rng, event_count):
        self.weir, self.job, self.rng = weir, job, rng
        self.folder = weir.folder / "round"
        self.folder.mkdir()
        if kafka is None:
            self.source = endpoints.Folder(self.folder / "events")
            self.outputs = [FolderOutput(self.folder / name) for name in ("ids", "results")]
        else:
            self.source = endpoints.Topic(kafka, kill_jobs.SPLITS)
            self.outputs = [TopicOutput(kafka, partitions) for partitions in (1, 2)]
        events = kill_jobs.make_events(rng, event_count)
        records = [kill_jobs.record(job, event) for event in events]
        self.source.write(
            [b"".join(records[split :: kill_jobs.SPLITS]) for split in range(kill_jobs.SPLITS)]
        )
        sinks = [output.sink_options() for output in self.outputs]
        if kafka is not None:
            sinks[1]["sink.transactional-id-prefix"] = sinks[0]["sink.transactional-id-prefix"]
        self.script = kill_jobs.declare_plugins(job, toolkit, weir.folder)
        self.script += kill_jobs.script(job, self.source.source_options(), *sinks)
        self.judge = kill_jobs.Judge(job, events, self.folder)
        self.marks = self.mark()
        # Of each kill that is not checked yet: the marks after it, and whether its run committed.
        self.unchecked = []
        self.kill_count = 0
        self.start_up_s = 0.1

    def mark(self):
        return [output.mark() for output in self.outputs]

    def start(self, batch_rows, evicts=False):
        varied = {
            "parallelism.default": self.rng.randint(1, 4),
            "execution.batch-rows": batch_rows,
            # The low one sends nearly every checkpoint on to RocksDB, and the other piles them up.
            "state.apply-threshold": self.rng.choice(["1 kb", "1 mb"]),
            "debug.evict-always": str(evicts).lower(),
        }
        settings = SETTINGS | self.job.settings | varied
        return self.weir.start(self.script, "--state-dir", self.folder / "state", settings=settings)

    def run_and_kill(self, is_early):
        """An early kill lands in start-up or recovery. Returns False if the job has finished."""
        started_at = time.monotonic()
        if self.rng.random() < 0.3:
            # It takes a checkpoint after every batch, so larger ones are slow enough.
            process = self.start(batch_rows=self.rng.choice([20, 200]), evicts=True)
        else:
            process = self.start(batch_rows=self.rng.choice([1, 1, 2, 5]))
        if is_early:
            time.sleep(self.rng.uniform(0, self.start_up_s))
        else:
            self.outputs[0].wait_for_commit(process, self.marks[0])
            self.start_up_s = time.monotonic() - started_at
            time.sleep(self.rng.uniform(0, LATEST_KILL_S))
        process.kill()
        if process.returncode == 0:
            return False
        process.wait(status=-signal.SIGKILL)
        self.marks = self.mark()
        if not is_early:
            self.check_earlier_kills()
        self.unchecked.append((self.marks, not is_early))
        return True

    def check(self, marks):
        """Returns whether input was left."""
        pairs = zip(self.outputs, marks, strict=True)
        self.judge.add([line for output, mark in pairs for line in output.take(mark)])
        return self.judge.check() < self.judge.event_count

    def check_earlier_kills(self):
        """All that a killed run committed can be seen once a later one has recovered."""
        for marks, has_committed in self.unchecked:
            was_input_left = self.check(marks)
            self.kill_count += has_committed and was_input_left
        self.unchecked.clear()

    def play(self, wanted_kills):
        """Returns how many kills have counted."""
        is_running = True
        while is_running and self.kill_count + sum(n for _, n in self.unchecked) < wanted_kills:
            is_running = self.run_and_kill(is_early=self.rng.random() < 0.2)
        self.start(batch_rows=1024).wait()
        self.check_earlier_kills()
        assert not self.check(self.mark()), "the job has finished without reading all its input"
        for endpoint in [self.source, *self.outputs]:
            endpoint.delete()
        shutil.rmtree(self.folder)
        return self.kill_count


@pytest.mark.parametrize(
    ("transport", "kills", "event_count"),
    [
        ("files", 3, 6000),
        ("kafka", 1, 6000),
        # With nine jobs, these make 1,125 kills.
        pytest.param("files", 90, 24_000, marks=pytest.mark.soak),
        pytest.param("kafka", 35, 24_000, marks=pytest.mark.soak),
    ],
)
@pytest.mark.parametrize("name", kill_jobs.JOBS)
def test_each_commit_is_the_answer_for_a_prefix(
    request, weir, toolkit, name, transport, kills, event_count
):
    kafka = request.getfixturevalue("kafka") if transport == "kafka" else None
    rng = random.Random(f"{SEED} {name} {transport}")
    fruitless_rounds = 0
    while kills > 0:
        counted = Round(weir, toolkit, kafka, kill_jobs.JOBS[name], rng, event_count).play(kills)
        kills -= counted
        fruitless_rounds = 0 if counted else fruitless_rounds + 1
        assert fruitless_rounds < MOST_FRUITLESS_ROUNDS, "the job finishes before it is killed"


@pytest.mark.single_threaded
def test_the_jobs_have_every_stateful_operator(weir, toolkit):
    stateful = {
        found[1]
        for path in (project.ROOT / "operators").rglob("*.c")
        for found in re.finditer(r'\.name = "([^"]+)",[^}]*\.describe_state', path.read_text())
    }
    options = {"connector": "filesystem", "path": "nowhere", "format": "json"}
    sinks = [options | {"path": name} for name in ("ids", "results")]
    plans = "".join(
        weir.explain(
            kill_jobs.declare_plugins(job, toolkit, weir.folder)
            + kill_jobs.script(job, options, *sinks),
            settings=job.settings,
        ).stdout
        for job in kill_jobs.JOBS.values()
    )
    assert "aggregate" in stateful
    assert stateful - set(re.findall(r"^#\d+ ([a-z -]*[a-z])", plans, re.MULTILINE)) == set()


@pytest.mark.single_threaded
@pytest.mark.parametrize("fault", ["lost", "doubled", "ahead", "behind"])
def test_the_judge_sees_a_wrong_commit(weir, toolkit, fault):
    job = kill_jobs.JOBS["ordered"]
    played = Round(weir, toolkit, None, job, random.Random(SEED), 600)

    def commit(record_count):
        stop = {"execution.stop-after-records": record_count, "execution.batch-rows": 10}
        weir.run(played.script, settings=SETTINGS | stop)
        return [output.take(output.mark()) for output in played.outputs]

    ids, results = commit(300)
    played.judge.add(ids + results)
    assert played.judge.check() == 300
    ids, results = commit(100)
    wrong = {
        "lost": ids[1:] + results,
        "doubled": ids + results + results[:1],
        "ahead": results,
        "behind": ids,
    }
    played.judge.add(wrong[fault])
    with pytest.raises(AssertionError, match="too often or too seldom"):
        played.judge.check()
