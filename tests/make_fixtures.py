"""Makes tests/fixtures anew: `tools/python.sh -m tests.make_fixtures`.

They are what this build stores, and later builds must be able to go on from them. So make them anew
only along with a new version of a stored format.
"""

import shutil
import tempfile
from pathlib import Path

from tests import plugin_fixture, stateful_job
from tools.plugins import Toolkit
from tools.weir import Weir

FOLDER = Path(__file__).parent / "fixtures"
JOBS = {
    "streaming": stateful_job.STREAMING,
    "batch": stateful_job.BATCH,
    "plugins": plugin_fixture.JOB,
}
# RocksDB's diary and settings tell of the machine, and it needs neither.
NEEDLESS = shutil.ignore_patterns("LOG*", "LOCK", "OPTIONS-*", "IDENTITY", "*.log", "weir.lock")


def store_midway(weir: Weir, sql: str) -> None:
    """Leaves some of the state in RocksDB, and some in deltas."""
    state = weir.folder / "state"
    stop = "execution.stop-after-records"
    early = stateful_job.MIDWAY | {stop: 300}
    weir.run(sql, "--state-dir", state, settings=early)
    weir.spawn("savepoint", state, "early").wait()
    rest = stateful_job.MIDWAY | {stop: 30}
    weir.run(sql, "--state-dir", state, "--from-savepoint", "early", settings=rest)
    weir.spawn("savepoint", state, "savepoint").wait()


def make(name: str, sql: str) -> None:
    with tempfile.TemporaryDirectory() as scratch, Weir(Path(scratch)) as weir:
        stateful_job.write_input(weir.folder)
        plugin_fixture.build_libraries(Toolkit(weir.folder / "installed"), weir.folder)
        weir.run(sql, "--state-dir", "whole")
        totals = stateful_job.take_totals(weir.folder)
        store_midway(weir, sql)
        for part in ("state", "savepoint"):
            shutil.copytree(weir.folder / part, FOLDER / name / part, ignore=NEEDLESS)
    (FOLDER / name / "job.sql").write_text(sql.strip() + "\n")
    (FOLDER / name / "totals.tsv").write_text(
        "".join("\t".join(map(str, row)) + "\n" for row in totals)
    )


def main() -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    for name, sql in JOBS.items():
        make(name, sql)


if __name__ == "__main__":
    main()
