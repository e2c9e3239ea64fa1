"""Measures weir beside Apache Flink. Fails if the answers differ or a target is missed."""

import argparse
import itertools
import math
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from bench import chart, large_state, plugins, report, serving, sinks, targets
from bench.comparison import Comparison, Result
from bench.engines import FLINK_BACK_ENDS, WEIR
from bench.nexmark.workloads import NEXMARK
from bench.orders.workloads import ORDERS
from bench.transports import Files, Kafka, Transport
from bench.workloads import MAIN_JOB, MAIN_JOB_WITH_LOOKUPS, Workload
from tools import project
from tools.domain_sla import traffic
from tools.domain_sla.lookups import Lookups
from tools.sandbox import KafkaSandbox, MysqlSandbox, RedisSandbox
from tools.services import control
from tools.services.daemon import ServiceError
from tools.weir import WeirError

MAIN = [MAIN_JOB, MAIN_JOB_WITH_LOOKUPS]
GROUPS = {"main": MAIN, "nexmark": NEXMARK, "orders": ORDERS, "large": large_state.WORKLOADS}
# The workloads over which a geometric mean is taken.
SUITES = {"Nexmark and the main job": MAIN + NEXMARK, "Orders": ORDERS}
WEIR_ALONE = "alone"
PLUGINS = "plugins"
SERVER = "serve"
SINKS = "sinks"
OUTPUT = project.DEV_DIR / "bench"


@dataclass(frozen=True)
class Surroundings:
    services: dict[str, str]
    kafka: KafkaSandbox
    redis: RedisSandbox
    mysql: MysqlSandbox
    scratch: Path


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument(
        "parts",
        nargs="*",
        metavar="PART",
        help=f"{', '.join(GROUPS)}, one workload such as q5, {PLUGINS}, {SERVER}, {SINKS} "
        f"or one of them, or {WEIR_ALONE} for the other targets that do not involve Flink; "
        "default: all",
    )
    engines = [*FLINK_BACK_ENDS, WEIR]
    parser.add_argument("--engine", action="append", choices=engines, help="only these engines")
    parser.add_argument("--input", choices=["files", "kafka"], help="only this kind of input")
    parser.add_argument(
        "--records",
        type=int,
        help="in a timed run; 0 times nothing; default: 30 million, or ten of orders or from Kafka",
    )
    parser.add_argument(
        "--checked-records", type=int, default=200_000, help="in the run whose answer is compared"
    )
    parser.add_argument(
        "--reuse-flink", action="store_true", help="take what earlier runs have measured of Flink"
    )
    parser.add_argument(
        "--flink-limit",
        type=float,
        default=math.inf,
        metavar="SECONDS",
        help="cancel a timed job of Flink's after this long, and take its rate until then",
    )
    arguments = parser.parse_args()
    known = [
        *GROUPS,
        PLUGINS,
        SERVER,
        SINKS,
        *sinks.SINKS,
        WEIR_ALONE,
        *(w.name for group in GROUPS.values() for w in group),
    ]
    if unknown := [part for part in arguments.parts if part not in known]:
        parser.error(f"there is no {unknown[0]}; the parts are {', '.join(known)}")
    arguments.parts = arguments.parts or [*GROUPS, PLUGINS, SERVER, SINKS, WEIR_ALONE]
    arguments.engine = [engine for engine in engines if engine in (arguments.engine or engines)]
    return arguments


def set_up(stack: ExitStack) -> Surroundings:
    services = stack.enter_context(control.running())
    (OUTPUT / "flink").mkdir(parents=True, exist_ok=True)
    return Surroundings(
        services=services,
        kafka=stack.enter_context(KafkaSandbox(services)),
        redis=stack.enter_context(RedisSandbox(services)),
        mysql=stack.enter_context(MysqlSandbox(services)),
        # Not in /tmp, which may be held in memory, where syncing a checkpoint costs nothing.
        scratch=Path(stack.enter_context(tempfile.TemporaryDirectory(dir=OUTPUT))),
    )


def chosen_groups(parts: list[str]) -> Iterator[list[Workload]]:
    for name, group in GROUPS.items():
        if chosen := [workload for workload in group if name in parts or workload.name in parts]:
            yield chosen


def compare(arguments: argparse.Namespace, around: Surroundings) -> list[Result]:
    comparison = Comparison(
        records=arguments.records,
        checked_records=arguments.checked_records,
        lookups=Lookups(traffic.BUSY_SITE, around.redis, around.mysql),
        services=around.services,
        scratch=around.scratch,
        saved=OUTPUT / "flink",
        reuses_flink=arguments.reuse_flink,
        flink_limit_s=arguments.flink_limit,
    )
    transports: list[Transport] = [Files(around.scratch), Kafka(around.scratch, around.kafka)]
    results = []
    for transport, group in itertools.product(transports, chosen_groups(arguments.parts)):
        if arguments.input in (None, transport.name):
            wanted = [
                e for e in arguments.engine if e == WEIR or (transport.name, e) in targets.RATIOS
            ]
            if group[0] in large_state.WORKLOADS:
                wanted = large_state.engines_for(transport, wanted)
            results += comparison.run(group, transport, wanted)
            transport.delete_sources()
    return results


def figures_of(results: list[Result]) -> Iterator[targets.Figure]:
    for name, suite in SUITES.items():
        yield from targets.against_flink(name, [r for r in results if r.workload in suite])
    yield from targets.main_job_rate(results)
    yield from targets.growth(results)
    yield from large_state.figures_of(results)


def figures_of_weir_alone(around: Surroundings) -> Iterator[targets.Figure]:
    yield from targets.of_variations(around.scratch)
    yield from targets.of_lookups(around.scratch, around.redis, around.mysql)
    yield from targets.of_logs(around.scratch)
    yield from targets.of_formats(around.scratch, around.kafka)
    yield from targets.of_beacons(around.scratch)
    yield from targets.of_probes(around.scratch, around.kafka)
    yield from large_state.figures_of_restarts(around.scratch)


def main() -> int:
    arguments = parse_arguments()
    with ExitStack() as stack:
        around = set_up(stack)
        results = compare(arguments, around)
        figures = list(figures_of(results))
        if results:
            report.print_answers(results, arguments.checked_records)
        if any(result.costs for result in results):
            report.print_costs(results)
        if any(result.ratio(flink) for result in results for flink in FLINK_BACK_ENDS):
            (OUTPUT / "chart.svg").write_text(chart.draw(results))
            print(f"The chart is {OUTPUT / 'chart.svg'}")
        if PLUGINS in arguments.parts:
            figures += plugins.figures(around.scratch)
        if SERVER in arguments.parts:
            figures += serving.figures(around.scratch, around.kafka)
        chosen_sinks = [name for name in sinks.SINKS if {name, SINKS} & {*arguments.parts}]
        figures += sinks.figures(around.scratch, chosen_sinks)
        if WEIR_ALONE in arguments.parts:
            figures += figures_of_weir_alone(around)
    if figures:
        report.print_figures(figures)
    answers_agree = not any(result.problems for result in results)
    return 0 if answers_agree and all(figure.is_met() for figure in figures) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (ServiceError, WeirError) as problem:
        sys.exit(f"dev: {problem}")
