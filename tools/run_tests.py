"""Builds weir, then runs the unit tests and the end-to-end tests. Other arguments go to pytest."""

import argparse
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from tools import project
from tools.services import control
from tools.services.daemon import ServiceError


@dataclass(frozen=True)
class Suite:
    build: str  # A folder that tools/build.sh knows.
    markers: str  # Which end-to-end tests run.
    env: dict[str, str] = field(default_factory=dict)


ORDINARY = "not slow and not soak"
QUICK = Suite("build", ORDINARY)
FULL = Suite("build", "not soak")
SANITIZED = f"{ORDINARY} and not measures_memory"
ASAN = Suite("build-asan", SANITIZED, {"UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1"})
TSAN_OPTIONS = f"halt_on_error=1:suppressions='{project.ROOT}/tools/tsan_suppressions.txt'"
TSAN = Suite("build-tsan", f"{SANITIZED} and not single_threaded", {"TSAN_OPTIONS": TSAN_OPTIONS})


def tally(report: Path, status: int) -> Counter[str]:
    """Counts a JUnit report. A test that was skipped, or a run that broke off, is a failure."""
    counts: Counter[str] = Counter()
    if report.exists():
        for test in ElementTree.parse(report).iter("testcase"):
            has_passed = all(test.find(tag) is None for tag in ("failure", "error", "skipped"))
            counts["passed" if has_passed else "failed"] += 1
    if not counts["failed"] and (status != 0 or not counts["passed"]):
        counts["failed"] += 1
    return counts


def run_and_tally(command: Sequence[str], report: Path, env: dict[str, str]) -> Counter[str]:
    report.unlink(missing_ok=True)
    return tally(report, subprocess.call(command, env=os.environ | env))


def run_unit_tests(suite: Suite) -> Counter[str]:
    project.say(f"Unit tests in {suite.build}")
    command = ["meson", "test", "-C", suite.build, "--print-errorlogs", "--timeout-multiplier=4"]
    return run_and_tally(command, Path(suite.build, "meson-logs/testlog.junit.xml"), suite.env)


def run_end_to_end_tests(suite: Suite, pytest_arguments: Sequence[str]) -> Counter[str]:
    project.say(f"End-to-end tests of {suite.build}/weir")
    report = Path(suite.build, "pytest.junit.xml")
    command = [sys.executable, "-m", "pytest", "-q", "-n", "auto", "--dist", "worksteal"]
    command += ["-m", suite.markers, f"--junit-xml={report}", *pytest_arguments]
    return run_and_tally(command, report, suite.env | {"WEIR": f"{suite.build}/weir"})


def run_suite(suite: Suite, pytest_arguments: Sequence[str]) -> Counter[str]:
    if subprocess.call(["tools/build.sh", suite.build]) != 0:
        return Counter(failed=1)
    return run_unit_tests(suite) + run_end_to_end_tests(suite, pytest_arguments)


def run_with_services(
    run: Callable[[Suite, Sequence[str]], Counter[str]],
    suites: Sequence[Suite],
    pytest_arguments: Sequence[str],
) -> int:
    """Prints the counts as the last line, and returns the exit status."""
    counts: Counter[str] = Counter()
    try:
        project.install("logs", "thrift", "metrics", "beacons", "browser")
        with control.running():
            for suite in suites:
                counts += run(suite, pytest_arguments)
    except (ServiceError, subprocess.CalledProcessError) as problem:
        print(f"dev: {problem}", file=sys.stderr)
        counts["failed"] += 1
    print(f"{counts['passed']} passed, {counts['failed']} failed")
    return 1 if counts["failed"] else 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev test", description=__doc__, allow_abbrev=False)
    choice = parser.add_mutually_exclusive_group()
    for flag, suites, text in [
        ("--all", [FULL, ASAN, TSAN], "add the slow tests, and the runs under both sanitizers"),
        ("--asan", [ASAN], "run under AddressSanitizer and UndefinedBehaviorSanitizer"),
        ("--tsan", [TSAN], "run the threaded tests under ThreadSanitizer"),
    ]:
        choice.add_argument(flag, action="store_const", dest="suites", const=suites, help=text)
    arguments, pytest_arguments = parser.parse_known_args()
    return run_with_services(run_suite, arguments.suites or [QUICK], pytest_arguments)


if __name__ == "__main__":
    sys.exit(main())
