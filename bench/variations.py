"""Times weir alone: on untidy input, and with one worker against two."""

import json
import random
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import orjson

from bench import engines
from bench.engines import Cost
from bench.nexmark.workloads import NEXMARK
from bench.transports import PARTITIONS, Files
from bench.workloads import MAIN_JOB, SEED, Workload

UNTIDY_RECORDS = 2_000_000
SCALING_RECORDS = 10_000_000
REPEATS = 3  # The least disturbed run counts.
LATE_SHARE = 0.01

# Changes a block of lines. Untidy blocks are about as long as tidy ones.
Edit = Callable[[bytes, random.Random], bytes]


def tidy(block: bytes, _rng: random.Random) -> bytes:
    return block


def shuffled_keys(block: bytes, rng: random.Random) -> bytes:
    """Each object, nested ones too, has an order of its own."""

    def shuffled(value: object) -> object:
        if not isinstance(value, dict):
            return value
        return {key: shuffled(value[key]) for key in rng.sample(list(value), len(value))}

    records = (shuffled(orjson.loads(line)) for line in block.splitlines())
    return b"".join(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE) for record in records)


def with_texts(domain_end: str, agent_start: str, *, escape_non_ascii: bool) -> Edit:
    """Changes a string that the job groups by, and one that it passes over."""

    def encoded(text: str) -> bytes:
        return json.dumps(text, ensure_ascii=escape_non_ascii)[1:-1].encode()

    def edit(block: bytes, _rng: random.Random) -> bytes:
        block = block.replace(b".example.com", encoded(domain_end))
        return block.replace(b"Mozilla/5.0", encoded(agent_start))

    return edit


def late_rows(block: bytes, rng: random.Random) -> bytes:
    """Some rows are a year old."""
    lines = block.splitlines(keepends=True)
    for place in rng.sample(range(len(lines)), int(len(lines) * LATE_SHARE)):
        lines[place] = lines[place].replace(b'"ts":"2025', b'"ts":"2024')
    return b"".join(lines)


def hot_key(block: bytes, _rng: random.Random) -> bytes:
    """Every other row is for one domain."""
    return re.sub(rb'"domain":"[^"]*"(.*\n.*\n)', rb'"domain":"hot.example.com"\1', block)


UNTIDY: dict[str, Edit] = {
    "shuffled keys": shuffled_keys,
    "escapes": with_texts('.é"\\.com', 'Mo\t"a"/5', escape_non_ascii=True),
    "non-ASCII text": with_texts(".пример.рф", "浏览器/5.0", escape_non_ascii=False),
    "1 % of late rows": late_rows,
}


def edited(workload: Workload, edit: Edit) -> Workload:
    def generate(records: int, splits: int) -> Iterator[list[bytes]]:
        rng = random.Random(SEED)
        for blocks in workload.dataset.generate(records, splits):
            yield [edit(block, rng) for block in blocks]

    return replace(workload, dataset=replace(workload.dataset, generate=generate))


def costs(
    workload: Workload, records: int, scratch: Path, worker_counts: list[int]
) -> list[list[Cost]]:
    """For each count of workers, those of several runs."""
    files = Files(scratch, PARTITIONS)
    job = files.job(workload, records, is_timed=True)
    # In turns, so that a slow spell of the machine falls on all counts alike.
    turns = [
        [engines.run_on_weir(job, scratch, workers=workers) for workers in worker_counts]
        for _ in range(REPEATS)
    ]
    files.delete_sources()
    return [list(runs) for runs in zip(*turns, strict=True)]


def untidy_slowdowns(scratch: Path) -> dict[str, float]:
    """CPU time on each kind of untidy input, over that on the tidy one."""

    def cpu_s(workload: Workload) -> float:
        (runs,) = costs(workload, UNTIDY_RECORDS, scratch, [2])
        return min(cost.cpu_s for cost in runs)

    tidy_s = cpu_s(MAIN_JOB)
    slowdowns = {name: cpu_s(edited(MAIN_JOB, edit)) / tidy_s for name, edit in UNTIDY.items()}
    # The hardest case: nested records, and a query that does nothing but decode them.
    q0 = NEXMARK[0]
    return slowdowns | {"shuffled keys on q0": cpu_s(edited(q0, shuffled_keys)) / cpu_s(q0)}


def second_worker_speedup(edit: Edit, scratch: Path) -> float:
    """Wall time with one worker, over that with two."""
    one, two = costs(edited(MAIN_JOB, edit), SCALING_RECORDS, scratch, [1, 2])
    return min(cost.wall_s for cost in one) / min(cost.wall_s for cost in two)
