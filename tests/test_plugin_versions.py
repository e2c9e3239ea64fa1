"""A rebuilt plug-in, or an edited call, meets the state that is stored."""

import json

import pytest

from tests.eviction import eviction, with_and_without_eviction
from tests.plugin_jobs import read_rows, table, write_rows
from tools.project import ROOT

KEYS = 50
ROUNDS = 6
MIGRATING = ["-DVERSION=2", "-DMIGRATE=migrate"]
HEAD = "".join(
    f"CREATE FUNCTION {name} AS '{name}' LANGUAGE C USING ARTIFACT 'libversioned.so';\n"
    for name in ("running_sum", "total", "same")
) + table("numbers", "k INT, n BIGINT")
JOBS = {
    "operator": HEAD
    + table("results", "k INT, total BIGINT")
    + "INSERT INTO results SELECT * FROM running_sum(TABLE numbers PARTITION BY k)",
    "aggregate": HEAD
    + table("results", "k INT, total BIGINT").replace("'json'", "'debezium-json'")
    + "INSERT INTO results SELECT k, total(n) FROM numbers GROUP BY k",
}
of_each_kind = pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)


@pytest.fixture
def run(weir, toolkit):
    """Builds the plug-in with these flags, and runs the job over `records` more, or to its end."""
    write_rows(weir.folder / "numbers", [{"k": k, "n": 1} for k in range(KEYS)] * ROUNDS)

    def build_and_run(job, flags, records=0, *arguments, status=0, evicts=False):
        toolkit.build(ROOT / "tests/plugins/versioned.c", weir.folder, *flags)
        settings = eviction(evicts) | {"execution.stop-after-records": records}
        return weir.run(job, *arguments, status=status, settings=settings)

    return build_and_run


def highest_totals(weir):
    totals = {}
    for line in read_rows(weir.folder / "results"):
        if row := line.get("after", line):
            totals[row["k"]] = max(totals.get(row["k"], 0), row["total"])
    return list(totals.values())


@of_each_kind
@with_and_without_eviction
def test_state_goes_through_its_migration(weir, run, job, evicts):
    run(job, [], 2 * KEYS, evicts=evicts)
    # Most keys are not read in this run, so the next meets two old versions.
    run(job, MIGRATING, 10, evicts=evicts)
    run(job, [*MIGRATING, "-DDECLARED_VERSION=3"], evicts=evicts)
    assert highest_totals(weir) == [ROUNDS] * KEYS


@of_each_kind
@pytest.mark.parametrize(
    ("earlier", "later", "reason"),
    [
        (
            [[]],
            ["-DVERSION=2"],
            "state_version 2, and no migrate() for the stored state of version 1",
        ),
        ([[], MIGRATING], ["-DVERSION=2"], "no migrate() for the stored state of version 1"),
        ([MIGRATING], ["-DMIGRATE=migrate"], "the stored state has the later version 2"),
        ([[]], ["-DVERSION=2", "-DDECLARED_VERSION=1"], "changed its state_size"),
    ],
)
def test_a_mismatch_is_refused_and_harms_nothing(weir, run, job, earlier, later, reason):
    for flags in earlier:
        run(job, flags, KEYS)
    assert reason in run(job, later, status=1).stderr
    preview = weir.spawn("explain", "job.sql", "--state-dir", ".weir/job").wait(status=None)
    assert reason in preview.stdout + preview.stderr
    run(job, earlier[-1])
    assert highest_totals(weir) == [ROUNDS] * KEYS


def test_an_aggregate_that_gains_merge_is_refused(run):
    run(JOBS["aggregate"], [], KEYS)
    assert (
        "TOTAL has gained its merge()" in run(JOBS["aggregate"], ["-DMERGE=merge"], status=1).stderr
    )


def test_an_operator_that_gives_up_its_struct_is_refused(run):
    run(JOBS["operator"], [], KEYS)
    refused = run(JOBS["operator"], [*MIGRATING, "-DSTRUCT_COUNT=0"], status=1)
    assert "RUNNING_SUM has no state_size any more" in refused.stderr


def test_a_new_version_of_a_scalar_function_does_not_get_the_state_of_the_old(run):
    job = JOBS["aggregate"].replace("total(n)", "SUM(same(n))")
    run(job, [], KEYS)
    run(job, ["-O0"], KEYS)
    assert "SAME(n) VERSION 2" in run(job, ["-DVERSION=2"], status=1).stderr


@of_each_kind
def test_with_consent_a_mismatch_starts_empty(weir, run, job):
    run(job, [], 2 * KEYS)
    run(job, ["-DVERSION=2"], KEYS, "--allow-state-loss")
    run(job, ["-DVERSION=2"])
    assert highest_totals(weir) == [ROUNDS - 2] * KEYS


def test_what_holds_the_old_result_of_an_aggregate_is_dropped_with_it(weir, run):
    job = JOBS["aggregate"].replace(
        "SELECT k, total(n) FROM numbers GROUP BY k",
        "SELECT 0, SUM(t) FROM (SELECT total(n) AS t FROM numbers GROUP BY k)",
    )
    run(job, [], 2 * KEYS)
    run(job, ["-DVERSION=2"], 0, "--allow-state-loss")
    assert highest_totals(weir) == [(ROUNDS - 2) * KEYS]


@of_each_kind
def test_a_migration_to_the_wrong_size_is_named_and_harms_nothing(weir, run, job):
    run(job, [], KEYS)
    stopped = run(job, ["-DVERSION=2", "-DMIGRATE=truncate_state"], status=1)
    assert "migrated a struct to 1 bytes, but its state_size is 16" in stopped.stderr
    run(job, MIGRATING)
    assert highest_totals(weir) == [ROUNDS] * KEYS


@of_each_kind
def test_a_savepoint_is_shown_without_the_plugin_and_migrated_with_it(weir, run, job):
    run(job, [], KEYS)
    (weir.folder / "libversioned.so").unlink()
    weir.spawn("savepoint", ".weir/job", "saved").wait()
    listing = weir.spawn("state", "saved", "--dump").wait().stdout
    values = [json.dumps(json.loads(line)["value"]) for line in listing.splitlines()]
    assert sum('"version": 1, "bytes": "0100000000000000"' in value for value in values) >= KEYS
    run(job, MIGRATING, 0, "--from-savepoint", "saved", "--state-dir", "other")
    assert highest_totals(weir) == [ROUNDS] * KEYS


def test_a_changed_argument_keeps_state_only_under_a_uid(weir, run):
    plain = JOBS["operator"].replace("BY k)", "BY k, factor => 1)")
    run(plain, [], KEYS)
    assert "starts empty" in run(plain.replace("=> 1", "=> 10"), [], status=1).stderr
    named = plain.replace("=> 1", "=> 1, uid => 'sums'")
    run(named, [], KEYS, "--fresh")
    run(named.replace("=> 1", "=> 10"), [])
    assert highest_totals(weir) == [1 + (ROUNDS - 1) * 10] * KEYS
