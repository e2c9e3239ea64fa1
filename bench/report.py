"""Prints what was measured, as Markdown tables."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from bench.comparison import CUT_SHORT_MARK, Result
from bench.engines import FLINK_BACK_ENDS, WEIR, Cost
from bench.targets import Figure
from tools.table import print_table


def print_answers(results: Sequence[Result], checked_records: int) -> None:
    print(f"\nAnswers on {checked_records:,} records:")
    for result in results:
        agreement = f"{result.answer_rows:,} rows from {', '.join(result.agreeing)}"
        print(f"{result.workload.name} from {result.transport}: {agreement}")
        for problem in result.problems:
            print(f"FAILED {problem}")


def print_costs(results: Sequence[Result]) -> None:
    """A table per transport, with a column per engine."""
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"\nOn {len(os.sched_getaffinity(0))} cores of {model[1] if model else 'an unknown CPU'}")
    print("Each engine has thousands of rows per CPU-second, seconds of wall time, and peak MB.")
    if any(cost.is_cut_short for result in results for cost in result.costs.values()):
        print(f"{CUT_SHORT_MARK} Flink was cancelled at its limit, and has its rate until then.")
    for transport in dict.fromkeys(result.transport for result in results):
        timed = [result for result in results if result.transport == transport and result.costs]
        engines = [e for e in (WEIR, *FLINK_BACK_ENDS) if any(e in r.costs for r in timed)]
        flinks = [engine for engine in engines if any(r.ratio(engine) for r in timed)]
        flinks = [engine for engine in flinks if engine != WEIR]
        header = [
            f"From {transport}",
            *engines,
            *(f"× {flink}" for flink in flinks),
            "weir's checkpoints",
        ]
        rows = [
            [
                result.workload.name,
                *(cost_cell(result.costs.get(engine), result.records) for engine in engines),
                *(result.ratio_text(flink) for flink in flinks),
                storing_cell(result.costs.get(WEIR)),
            ]
            for result in timed
        ]
        print_table(header, rows, text_columns=1)


def cost_cell(cost: Cost | None, records: int) -> str:
    if not cost:
        return ""
    length = f"first {cost.share_read:.0%}" if cost.is_cut_short else f"{cost.wall_s:.1f} s"
    return f"{records / cost.cpu_s / 1e3:,.0f}k, {length}, {cost.peak_bytes / 1e6:,.0f} MB"


def storing_cell(cost: Cost | None) -> str:
    return f"{cost.checkpoints}{', applied' if cost.has_applied else ''}" if cost else ""


def print_figures(figures: Sequence[Figure]) -> None:
    rows = [
        [
            figure.name,
            figure.target_text(),
            figure.value_text(),
            "met" if figure.is_met() else "MISSED",
        ]
        for figure in figures
    ]
    print_table(["Figure", "Target", "Measured", ""], rows, text_columns=1)
