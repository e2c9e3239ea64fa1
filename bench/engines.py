"""Runs a job on weir or on Flink, and says what it cost."""

import math
import resource
import select
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from bench.flink_rest import FlinkRest
from bench.processes import cpu_s, cpu_s_in, resident_bytes
from bench.transports import CORES, Job
from tools.flink import runner
from tools.weir import Weir

WEIR = "weir"
FLINK_ROCKSDB = "flink-rocksdb"
FLINK_HEAP = "flink-heap"
FLINK_BACK_ENDS = {FLINK_ROCKSDB: "rocksdb", FLINK_HEAP: "hashmap"}

CHECKPOINT_INTERVAL = "1 s"  # weir's default.
# By default small changes wait a minute for RocksDB, and no run is that long. With these none wait.
STORING_SETTINGS = {"execution.checkpointing.interval": "100 ms", "state.apply-interval": "100 ms"}
FLINK_JVM_OPTIONS = [
    "-Xmx12g",
    "-XX:+UseParallelGC",  # The collector that costs the least CPU.
    "-XX:-UseDynamicNumberOfCompilerThreads",  # A thread that ended could not be left out.
]
FLINK_SETTINGS = {
    "parallelism.default": str(CORES),
    "taskmanager.numberOfTaskSlots": str(CORES),
    "execution.checkpointing.interval": CHECKPOINT_INTERVAL,
    "execution.checkpointing.mode": "EXACTLY_ONCE",
    "execution.checkpointing.incremental": "true",
    "pipeline.object-reuse": "true",
    "table.exec.mini-batch.enabled": "true",
    "table.exec.mini-batch.allow-latency": CHECKPOINT_INTERVAL,
    "table.exec.mini-batch.size": "50000",
    "taskmanager.memory.managed.size": "2 gb",
}
# The Java producer's default batches of 16 KB would cost Flink more.
FLINK_KAFKA_SINK_OPTIONS = {"properties.batch.size": "500000", "properties.linger.ms": "50"}
CANCEL_TIMEOUT_S = 180  # As long as Flink gives a task to stop.


class EngineError(Exception):
    pass


@dataclass(frozen=True)
class Cost:
    cpu_s: float  # User and system time of the whole process.
    wall_s: float
    peak_bytes: int
    # Of the input, if a job of Flink's was cancelled at its time limit. Otherwise None.
    share_read: float | None = None
    # What weir has stored: the checkpoints before the last, and whether it began to apply any.
    checkpoints: int = 0
    has_applied: bool = False

    @property
    def is_cut_short(self) -> bool:
        return self.share_read is not None

    def beyond(self, fixed: "Cost") -> "Cost":
        """Of the whole input, without the fixed cost.

        The rest of a job that was cut short is charged at the rate of its start, which had less
        state to deal with.
        """
        share = self.share_read or 1
        cpu_s, wall_s = self.cpu_s - fixed.cpu_s, self.wall_s - fixed.wall_s
        return replace(self, cpu_s=cpu_s / share, wall_s=wall_s / share)


def watch_peak_memory(pid: int, has_ended: Callable[[], bool]) -> int:
    """Waits for the end. Exit statistics would not do: they count the parent's memory too."""
    peak_bytes = 0
    while not has_ended():
        peak_bytes = max(peak_bytes, resident_bytes(pid))
        time.sleep(0.005)
    return peak_bytes


def children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_on_weir(
    job: Job,
    scratch: Path,
    env: Mapping[str, str] | None = None,
    workers: int = CORES,
    settings: Mapping[str, object] | None = None,
) -> Cost:
    """The whole process counts, from its start to its exit."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder, Weir(Path(folder)) as weir:
        sql = job.sql()
        settings = {"parallelism.default": workers, **(settings or {})}
        state = weir.folder / "state" / "weir-state"
        has_applied = False

        def has_ended() -> bool:
            nonlocal has_applied  # A finished job deletes its database.
            has_applied = has_applied or (state / "rocksdb").exists()
            return process.returncode is not None

        cpu_before_s, started = children_cpu_s(), time.monotonic()
        process = weir.start(sql, "--state-dir", state.parent, settings=settings, env=env or {})
        peak_bytes = watch_peak_memory(process.popen.pid, has_ended)
        cost = Cost(children_cpu_s() - cpu_before_s, time.monotonic() - started, peak_bytes)
        process.wait()
        # The first checkpoint is written before any row is read.
        last_id = max(int(path.stem) for path in state.glob("*.delta"))
    return replace(cost, checkpoints=last_id - 1, has_applied=has_applied)


class Flink:
    """One JVM that runs job after job, as a session cluster does."""

    def __init__(
        self, jvm: subprocess.Popen[bytes], back_end: str, scratch: Path, log: Path
    ) -> None:
        self._jvm = jvm
        self._back_end = back_end
        self._scratch = scratch
        self._log = log

    def run(self, job: Job, limit_s: float = math.inf) -> Cost:
        """The time that the JIT compiler takes is left out, as it would end in a long job."""
        assert self._jvm.stdin
        with tempfile.TemporaryDirectory(dir=self._scratch, ignore_cleanup_errors=True) as folder:
            rest = FlinkRest()
            script = self._write_script(job, Path(folder), rest)
            cpu_before_s, started = self._cpu_s(), time.monotonic()
            self._jvm.stdin.write(f"{script}\n".encode())
            peak_bytes, is_late = self._await(script, started + limit_s)

            def cost_so_far() -> Cost:
                return Cost(self._cpu_s() - cpu_before_s, time.monotonic() - started, peak_bytes)

            cost = cost_so_far()
            if is_late:
                if records_read := self._cut_short(script, rest):
                    return replace(cost, share_read=min(records_read / job.records, 1))
                cost = cost_so_far()
            if error := runner.error_of(script):
                raise EngineError(f"Flink failed on {job.workload.name}:\n{error}")
        return cost

    def _cut_short(self, script: Path, rest: FlinkRest) -> int | None:
        """Returns the records read, or None if a reader had ended, so that the job was let be.

        They are counted after the CPU time has been, and so in Flink's favour.
        """
        try:
            if records_read := rest.records_read():
                rest.cancel()
        except OSError as problem:  # The job may have ended meanwhile, and its server with it.
            self._await_stop(script, f"Flink does not say how far its job has come: {problem}")
            return None
        if records_read:
            self._await_stop(script, "Flink's job goes on though it was cancelled")
        else:
            self._await(script, math.inf)
        return records_read

    def _await_stop(self, script: Path, complaint: str) -> None:
        if self._await(script, time.monotonic() + CANCEL_TIMEOUT_S)[1]:
            raise EngineError(complaint)

    def _await(self, script: Path, deadline: float) -> tuple[int, bool]:
        """Returns the peak memory, and whether the deadline came first."""
        assert self._jvm.stdout

        def needs_attention() -> bool:
            return self._has_answered() or time.monotonic() > deadline

        peak_bytes, line = 0, b""
        # The JVM's own warnings come on the same pipe as the answer.
        while line != f"ran {script}\n".encode():
            peak_bytes = max(peak_bytes, watch_peak_memory(self._jvm.pid, needs_attention))
            if not self._has_answered():
                return peak_bytes, True
            if not (line := self._jvm.stdout.readline()):
                log = self._log.read_text()[-4000:]
                raise EngineError(f"Flink exited with {self._jvm.wait()}:\n{log}")
        return peak_bytes, False

    def _has_answered(self) -> bool:
        assert self._jvm.stdout
        return bool(select.select([self._jvm.stdout], [], [], 0.1)[0])

    def _cpu_s(self) -> float:
        total_s = cpu_s(self._jvm.pid)
        for thread in Path(f"/proc/{self._jvm.pid}/task").glob("*/stat"):
            with suppress(FileNotFoundError, ProcessLookupError):  # It has just ended.
                if "CompilerThre" in (stat_line := thread.read_text()):
                    total_s -= cpu_s_in(stat_line)
        return total_s

    def _write_script(self, job: Job, folder: Path, rest: FlinkRest) -> Path:
        settings = FLINK_SETTINGS | {
            **rest.settings(),
            "state.backend.type": self._back_end,
            "execution.checkpointing.dir": (folder / "checkpoints").as_uri(),
            "io.tmp.dirs": str(self._scratch),
        }
        statements = "".join(f"SET '{key}' = '{value}';\n" for key, value in settings.items())
        script = folder / "job.sql"
        script.write_text(statements + job.sql(FLINK_KAFKA_SINK_OPTIONS))
        return script


@contextmanager
def started_flink(engine: str, scratch: Path) -> Iterator[Flink]:
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        folder = Path(name)
        log = folder / "flink.log"
        command = runner.command([], folder, FLINK_JVM_OPTIONS)
        pipe = subprocess.PIPE
        with (
            log.open("wb") as errors,
            subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=errors, bufsize=0) as jvm,
        ):
            try:
                yield Flink(jvm, FLINK_BACK_ENDS[engine], folder, log)
            finally:
                jvm.kill()
