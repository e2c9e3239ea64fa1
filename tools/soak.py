"""Builds weir, then runs the long forms of the tests, among them the fuzz targets."""

import argparse
import subprocess
import sys
from collections import Counter
from collections.abc import Sequence

from tools import run_tests

SOAK = run_tests.Suite("build", "soak")
TIMEOUT_S = 2 * 60 * 60


def run_long_forms(suite: run_tests.Suite, selection: Sequence[str]) -> Counter[str]:
    if subprocess.call(["tools/build.sh", suite.build]) != 0:
        return Counter(failed=1)
    # One at a time, since some measure memory or time.
    manner = ["-n", "0", "-vv", "--durations=0", f"--timeout={TIMEOUT_S}"]
    return run_tests.run_end_to_end_tests(suite, [*manner, *selection])


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev soak", description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help="a part of a test's name, or of its file's"
    )
    parser.add_argument("--list", action="store_true", help="print the names, and run nothing")
    arguments = parser.parse_args()

    selection = ["-k", " or ".join(arguments.names)]
    if arguments.list:
        command = [sys.executable, "-m", "pytest", "-q", "--collect-only", "-m", SOAK.markers]
        return subprocess.call([*command, *selection])
    return run_tests.run_with_services(run_long_forms, [SOAK], selection)


if __name__ == "__main__":
    sys.exit(main())
