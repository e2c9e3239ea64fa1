"""Runs a job on weir or on Flink, and says what it cost."""

import math
import resource
import select
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from bench.processes import cpu_s, cpu_s_in, resident_bytes
from bench.transports import CORES, Job
from tools.flink import runner
from tools.weir import Weir

WEIR = "weir"
FLINK_ROCKSDB = "flink-rocksdb"
FLINK_HEAP = "flink-heap"
FLINK_BACK_ENDS = {FLINK_ROCKSDB: "rocksdb", FLINK_HEAP: "hashmap"}

CHECKPOINT_INTERVAL = "1 s"  # weir's default.
# A fast job can end before its first checkpoint, or before RocksDB has any. With these it cannot.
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


class EngineError(Exception):
    pass


@dataclass(frozen=True)
class Cost:
    cpu_s: float  # User and system time of the whole process.
    wall_s: float
    peak_bytes: int
    is_cut_short: bool = False  # The job was ended at its time limit, so it costs more than this.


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
        cpu_before_s, started = children_cpu_s(), time.monotonic()
        process = weir.start(sql, settings=settings, env=env or {})
        peak_bytes = watch_peak_memory(process.popen.pid, lambda: process.returncode is not None)
        cost = Cost(children_cpu_s() - cpu_before_s, time.monotonic() - started, peak_bytes)
        process.wait()
    return cost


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
        """The time that the JIT compiler takes is left out, as it would end in a long job.

        A job is cut short by ending the JVM, which is of no use after that.
        """
        assert self._jvm.stdin
        with tempfile.TemporaryDirectory(dir=self._scratch, ignore_cleanup_errors=True) as folder:
            script = self._write_script(job, Path(folder))
            cpu_before_s, started = self._cpu_s(), time.monotonic()
            self._jvm.stdin.write(f"{script}\n".encode())
            peak_bytes, is_cut_short = self._await(script, started + limit_s)
            wall_s = time.monotonic() - started
            cost = Cost(self._cpu_s() - cpu_before_s, wall_s, peak_bytes, is_cut_short)
            if is_cut_short:
                self._jvm.kill()
                self._jvm.wait()
            elif error := runner.error_of(script):
                raise EngineError(f"Flink failed on {job.workload.name}:\n{error}")
        return cost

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

    def _write_script(self, job: Job, folder: Path) -> Path:
        settings = FLINK_SETTINGS | {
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
