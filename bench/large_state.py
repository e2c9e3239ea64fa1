"""State ten times as large as memory: three queries beside Flink, and the time of a restart."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from bench.comparison import CUT_SHORT_MARK, Result
from bench.engines import FLINK_ROCKSDB, WEIR
from bench.generating import CHUNK_RECORDS, Numbers
from bench.targets import Figure
from bench.transports import CORES, Files, Transport
from bench.workloads import SEED, Dataset, Output, Workload
from tools import project
from tools.weir import Process, Weir

SQL = project.ROOT / "bench/sql/large"
LIMIT_MB = 256
TOKEN_WORDS = 6  # Of 16 hexadecimal digits.
REPEATED_SHARE = 0.1
SITES = 1000
RECORDS = 31_200_000  # Their distinct tokens alone take ten times the limit.

RESTART_KEYS = 21_000_000  # Of 100 bytes.
PRINTED_EVERY = 1000
FILL_TIMEOUT_S = 1800
RESTARTED_JOB = f"""
    CREATE TABLE visits (seq BIGINT, token STRING, arrival AS PROCTIME()) WITH (
        'connector' = 'datagen', 'rows-per-second' = '1000000000',
        'fields.seq.kind' = 'sequence', 'fields.seq.start' = '1', 'fields.seq.end' = '1000000000');
    CREATE TABLE answer (seq BIGINT) WITH ('connector' = 'print');
    INSERT INTO answer
    SELECT seq
    FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY token ORDER BY arrival) AS place FROM visits)
    WHERE place = 1 AND MOD(seq, {PRINTED_EVERY}) = 0;
"""


def tokens_of(numbers: Numbers) -> list[str]:
    """They look random, and depend on the number alone."""
    bits = (numbers[:, None] * TOKEN_WORDS + np.arange(1, TOKEN_WORDS + 1)).astype(np.uint64)
    for _ in range(3):
        bits *= np.uint64(0x9E3779B97F4A7C15)
        bits ^= bits >> np.uint64(29)
    return bits.tobytes().hex(" ", 8 * TOKEN_WORDS).split()


def visits(records: int, splits: int) -> Iterator[list[bytes]]:
    """A repeated token is that of any earlier visit, so nearly all of those are on disk."""
    random = np.random.default_rng(SEED)
    for done in range(0, records, CHUNK_RECORDS):
        seqs = np.arange(done, min(done + CHUNK_RECORDS, records))
        repeats = random.random(len(seqs)) < REPEATED_SHARE
        numbers = np.where(repeats, random.integers(0, seqs + 1), seqs)
        lines = [
            f'{{"seq":{seq},"site":{number % SITES},"token":"{token}"}}\n'
            for seq, number, token in zip(
                seqs.tolist(), numbers.tolist(), tokens_of(numbers), strict=True
            )
        ]
        yield ["".join(lines[split::splits]).encode() for split in range(splits)]


VISITS = Dataset("visits", visits, SQL / "visits.sql", records=RECORDS, fits_in_memory=False)
WORKLOADS = [
    # With mini-batch on, Flink plans even a key's first row as updating.
    Workload("dedup", SQL / "dedup.sql", VISITS, "answer", output=Output.CHANGES),
    Workload("join", SQL / "join.sql", VISITS, "answer"),
    Workload("distinct", SQL / "distinct.sql", VISITS, "answer", output=Output.CHANGES),
]


def engines_for(transport: Transport, engines: Sequence[str]) -> list[str]:
    """Only files are read, and Flink's heap cannot be held to the limit."""
    return [e for e in engines if e in (WEIR, FLINK_ROCKSDB) and isinstance(transport, Files)]


def figures_of(results: Sequence[Result]) -> Iterator[Figure]:
    for result in (result for result in results if result.workload in WORKLOADS):
        name = f"{result.workload.name} in {LIMIT_MB} MB"
        if cost := result.costs.get(WEIR):
            peak = cost.peak_bytes / 2**20 / LIMIT_MB
            yield Figure(f"{name}: peak memory, against the limit", peak, 1.25, "×", is_limit=True)
        if cost and (flink := result.costs.get(FLINK_ROCKSDB)):
            name += f": throughput, against {FLINK_ROCKSDB}"
            name += CUT_SHORT_MARK if flink.is_cut_short else ""
            yield Figure(name, flink.wall_s / cost.wall_s, 5, "×")


def printed_rows(process: Process) -> int:
    return process.stdout.count("\n")


def restart_s(scratch: Path, settings: dict[str, object], keys: int = RESTART_KEYS) -> float:
    """From launching a job that was killed at full speed to the first row that it prints."""
    settings = {"parallelism.default": CORES, **settings}
    with tempfile.TemporaryDirectory(dir=scratch) as folder, Weir(Path(folder)) as weir:
        first = weir.start(RESTARTED_JOB, settings=settings)
        first.wait_until(lambda: printed_rows(first) * PRINTED_EVERY >= keys, FILL_TIMEOUT_S)
        first.kill()
        started = time.monotonic()
        second = weir.start(RESTARTED_JOB, settings=settings)
        second.wait_until(lambda: printed_rows(second))
        return time.monotonic() - started


def figures_of_restarts(scratch: Path) -> Iterator[Figure]:
    name = "From a restart with 2 GB of state to its first row"
    yield Figure(name, restart_s(scratch, {}), 3, " s", is_limit=True)
    limited_s = restart_s(scratch, {"memory.limit": f"{LIMIT_MB} mb"})
    yield Figure(f"{name}, in {LIMIT_MB} MB", limited_s, 3, " s", is_limit=True)
