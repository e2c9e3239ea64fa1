"""Times the main job on weir alone: on untidy input, and with one worker against two."""

import json
import random
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import orjson

from bench import engines
from bench.engines import Cost
from bench.transports import PARTITIONS, Files
from bench.workloads import ACCESS_LOGS, MAIN_JOB, SEED, access_logs

UNTIDY_RECORDS = 2_000_000
SCALING_RECORDS = 10_000_000
REPEATS = 3  # The least disturbed run counts.
LATE_SHARE = 0.01

# Changes a block of lines. Untidy blocks are about as long as tidy ones.
Edit = Callable[[bytes, random.Random], bytes]


def tidy(block: bytes, _rng: random.Random) -> bytes:
    return block


def shuffled_keys(block: bytes, rng: random.Random) -> bytes:
    """Each record has an order of its own."""
    lines = []
    for line in block.splitlines():
        members = list(orjson.loads(line).items())
        rng.shuffle(members)
        lines.append(orjson.dumps(dict(members), option=orjson.OPT_APPEND_NEWLINE))
    return b"".join(lines)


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


def edited_logs(edit: Edit, records: int, splits: int) -> Iterator[list[bytes]]:
    rng = random.Random(SEED)
    for blocks in access_logs(records, splits):
        yield [edit(block, rng) for block in blocks]


def costs(edit: Edit, records: int, scratch: Path, worker_counts: list[int]) -> list[list[Cost]]:
    """For each count of workers, those of several runs."""
    dataset = replace(ACCESS_LOGS, generate=partial(edited_logs, edit))
    files = Files(scratch, PARTITIONS)
    job = files.job(replace(MAIN_JOB, dataset=dataset), records, is_timed=True)
    runs = [
        [engines.run_on_weir(job, scratch, workers=workers) for _ in range(REPEATS)]
        for workers in worker_counts
    ]
    files.delete_sources()
    return runs


def untidy_slowdowns(scratch: Path) -> dict[str, float]:
    """CPU time on each kind of untidy input, over that on the tidy one."""

    def cpu_s(edit: Edit) -> float:
        (runs,) = costs(edit, UNTIDY_RECORDS, scratch, [2])
        return min(cost.cpu_s for cost in runs)

    tidy_s = cpu_s(tidy)
    return {name: cpu_s(edit) / tidy_s for name, edit in UNTIDY.items()}


def second_worker_speedup(edit: Edit, scratch: Path) -> float:
    """Wall time with one worker, over that with two."""
    one, two = costs(edit, SCALING_RECORDS, scratch, [1, 2])
    return min(cost.wall_s for cost in one) / min(cost.wall_s for cost in two)
