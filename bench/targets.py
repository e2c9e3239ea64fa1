"""The speeds that weir promises, each with the figure that was measured for it."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench import beacons, formats, logs, lookups, probes, variations
from bench.comparison import CUT_SHORT_MARK, Result
from bench.engines import FLINK_HEAP, FLINK_ROCKSDB, WEIR
from bench.workloads import MAIN_JOB_WITH_LOOKUPS
from tools.sandbox import KafkaSandbox, MysqlSandbox, RedisSandbox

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
        if any(r.transport == transport and r.is_cut_short(flink) for r in results):
            name += CUT_SHORT_MARK
        measured = statistics.geometric_mean(ratios.values())
        yield Figure(f"{name}: geometric mean of {len(ratios)}", measured, mean, "×")
        if least:
            worst = min(ratios, key=ratios.__getitem__)
            yield Figure(f"{name}: the least, {worst}", ratios[worst], least, "×")
        if storing := [
            result.costs[flink].cpu_s / result.cost_of_storing.cpu_s
            for result in results
            if result.transport == transport and result.ratio(flink) and result.cost_of_storing
        ]:
            name += ": the mean if weir stores its state ten times a second"
            yield Figure(name, statistics.geometric_mean(storing), mean, "×")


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
        worst_first = sorted(factors, key=factors.__getitem__, reverse=True)
        figures = (Figure(f"{name}: {w}", factors[w], 12, "×", is_limit=True) for w in worst_first)
        yield next(figures)
        yield from (figure for figure in figures if not figure.is_met())


def of_variations(scratch: Path) -> Iterator[Figure]:
    for name, edit in (("", variations.tidy), (", with a hot key", variations.hot_key)):
        speedup = variations.second_worker_speedup(edit, scratch)
        yield Figure(f"Two workers against one{name}", speedup, 1.7, "×")
    for name, slowdown in variations.untidy_slowdowns(scratch).items():
        yield Figure(f"CPU time with {name}, against tidy input", slowdown, 1.5, "×", is_limit=True)


def of_lookups(scratch: Path, redis: RedisSandbox, mysql: MysqlSandbox) -> Iterator[Figure]:
    name = "Lookups that miss the cache, from"
    yield Figure(f"{name} Redis", lookups.redis_lookups_per_second(scratch, redis), 500_000, "/s")
    yield Figure(f"{name} MariaDB", lookups.mysql_lookups_per_second(scratch, mysql), 100_000, "/s")


def of_formats(scratch: Path, kafka: KafkaSandbox) -> Iterator[Figure]:
    for name, speed in formats.speeds_against_json(scratch, kafka).items():
        yield Figure(f"Rows a second from {name}, against JSON", speed, 1, "×")


def of_logs(scratch: Path) -> Iterator[Figure]:
    rate = round(logs.nginx_lines_per_cpu_second(scratch), -3)
    yield Figure("Lines of an nginx log that one core parses", rate, 2_000_000, "/s")


def of_beacons(scratch: Path) -> Iterator[Figure]:
    rate = round(beacons.measure(scratch).per_second, -2)
    yield Figure("Beacons that are answered, each once it is on disk", rate, 50_000, "/s")


def of_probes(scratch: Path, kafka: KafkaSandbox) -> Iterator[Figure]:
    latency = probes.latency(scratch, kafka)
    yield Figure("p99 of the latency", latency.p99_s * 1000, 250, " ms", is_limit=True)
    rate = round(latency.records_per_second, -3)
    yield Figure("The rate that reached its reader", rate, probes.LATENCY_RECORDS_PER_SECOND, "/s")
    start_up_ms = probes.start_up(scratch).median_s * 1000
    yield Figure("From a file job's start to its first row", start_up_ms, 50, " ms", is_limit=True)
    idle = probes.idle_cost(scratch, kafka)
    yield Figure("An idle Kafka job's memory", idle.resident_bytes / 1e6, 40, " MB", is_limit=True)
    yield Figure(
        "An idle Kafka job's share of a core", idle.core_share * 100, 0.5, " %", is_limit=True
    )
