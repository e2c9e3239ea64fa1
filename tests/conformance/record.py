"""Runs the cases that have no result yet on Apache Flink, and writes its results into their files.

With --verify it reruns every case and changes nothing.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.conformance import cases
from tools.flink import runner

# The jobs are tiny, so a quick start matters more than fast code.
JVM_OPTIONS = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx3g"]


def take_result(case: cases.Case, job: Path) -> str:
    """Fills in an unrecorded case, or compares a recorded one. Empty if all is well."""
    error = runner.error_of(job)
    if case.outcome == "error":
        return "" if error else "Flink accepts it"
    if error:
        return error[:400]
    columns, changelog = runner.output_of(job)
    try:
        rows, retracted = cases.fold(changelog)
    except ValueError as problem:
        return str(problem)
    if case.outcome:
        return cases.difference(case, rows)
    case.outcome, case.detail, case.rows = "updating" if retracted else "append", columns, rows
    return ""


def run_on_flink(chosen: list[cases.Case]) -> list[str]:
    """Each case's problem, as take_result() gives it."""
    with tempfile.TemporaryDirectory() as scratch:
        jobs = [case.write_job(Path(tempfile.mkdtemp(dir=scratch))) for case in chosen]
        command = runner.command(jobs, Path(scratch), JVM_OPTIONS)
        subprocess.run(command, check=True, capture_output=True, timeout=120 + 20 * len(jobs))
        return [take_result(case, job) for case, job in zip(chosen, jobs, strict=True)]


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev record", description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--verify", action="store_true")
    arguments = parser.parse_args()
    suites = {path: cases.load(path) for path in arguments.files}
    chosen = [
        (path, case)
        for path, suite in suites.items()
        for case in suite
        if (arguments.verify and not case.is_from_duckdb) or not case.outcome
    ]
    problems = run_on_flink([case for _, case in chosen])
    for (path, case), problem in zip(chosen, problems, strict=True):
        if problem:
            print(f"{path.stem}/{case.name}: {problem}")
    if not arguments.verify:
        for path, suite in suites.items():
            cases.save(path, suite)
    verb = "agree" if arguments.verify else "recorded"
    print(f"{problems.count('')} of {len(chosen)} cases {verb}")
    return 1 if any(problems) else 0


if __name__ == "__main__":
    sys.exit(main())
