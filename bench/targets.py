"""The speeds that weir promises, each with the figure that was measured for it."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench import variations
from bench.comparison import Result
from bench.engines import FLINK_HEAP, FLINK_ROCKSDB, WEIR
from bench.workloads import MAIN_JOB_WITH_LOOKUPS

# Times Flink's rows per CPU-second: the geometric mean, and the least of any query.
RATIOS = {
    ("files", FLINK_ROCKSDB): (20, 8),
    ("files", FLINK_HEAP): (10, None),
    ("kafka", FLINK_ROCKSDB): (10, 4),
}


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    target: float
    unit: str
    is_limit: bool = False  # Less is better.

    def is_met(self) -> bool:
        return self.value <= self.target if self.is_limit else self.value >= self.target

    def target_text(self) -> str:
        return f"{'≤' if self.is_limit else '≥'} {self.target:,}{self.unit}"

    def value_text(self) -> str:
        decimals = 0 if self.value >= 100 else 1 if self.value >= 3 else 2
        return f"{self.value:,.{decimals}f}{self.unit}"


def against_flink(suite: str, results: Sequence[Result]) -> Iterator[Figure]:
    for (transport, flink), (mean, least) in RATIOS.items():
        ratios = {
            result.workload.name: ratio
            for result in results
            if result.transport == transport and (ratio := result.ratio(flink))
        }
        if not ratios:
            continue
        name = f"{suite} from {transport}, against {flink}"
        measured = statistics.geometric_mean(ratios.values())
        yield Figure(f"{name}: geometric mean of {len(ratios)}", measured, mean, "×")
        if least:
            worst = min(ratios, key=ratios.__getitem__)
            yield Figure(f"{name}: the least, {worst}", ratios[worst], least, "×")


def main_job_rate(results: Sequence[Result]) -> Iterator[Figure]:
    for result in results:
        cost = result.costs.get(WEIR)
        if cost and result.workload is MAIN_JOB_WITH_LOOKUPS and result.transport == "kafka":
            rate = result.records / cost.wall_s
            yield Figure("The main job from kafka, with lookups", rate, 1_000_000, "/s")


def growth(results: Sequence[Result]) -> Iterator[Figure]:
    factors = {
        result.workload.name: result.costs[WEIR].cpu_s / result.cost_of_a_tenth.cpu_s
        for result in results
        if result.cost_of_a_tenth
    }
    if factors:
        name = "CPU time for ten times the input"
        mean = statistics.geometric_mean(factors.values())
        yield Figure(f"{name}: geometric mean of {len(factors)}", mean, 12, "×", is_limit=True)
        worst = max(factors, key=factors.__getitem__)
        yield Figure(f"{name}: the most, {worst}", factors[worst], 12, "×", is_limit=True)


def of_variations(scratch: Path) -> Iterator[Figure]:
    for name, edit in (("", variations.tidy), (", with a hot key", variations.hot_key)):
        speedup = variations.second_worker_speedup(edit, scratch)
        yield Figure(f"Two workers against one{name}", speedup, 1.7, "×")
    for name, slowdown in variations.untidy_slowdowns(scratch).items():
        yield Figure(f"Time with {name}, against tidy input", slowdown, 1.5, "×", is_limit=True)
