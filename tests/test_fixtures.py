"""State that an earlier build stored can still be read. make_fixtures.py says how it was made."""

import shutil

import pytest

from tests import plugin_fixture, stateful_job
from tests.make_fixtures import FOLDER, JOBS


def recorded_totals(name):
    rows = [line.split("\t") for line in (FOLDER / name / "totals.tsv").read_text().splitlines()]
    return [(part, int(count), int(total)) for part, count, total in rows]


@pytest.mark.parametrize("name", JOBS)
@pytest.mark.parametrize("form", ["state", "savepoint"])
def test_a_job_goes_on_from_stored_state_to_the_right_totals(weir, toolkit, tmp_path, name, form):
    stateful_job.write_input(tmp_path)
    if name == "plugins":
        plugin_fixture.build_libraries(toolkit, tmp_path)
    shutil.copytree(FOLDER / name / form, tmp_path / form)
    flag = "--state-dir" if form == "state" else "--from-savepoint"
    run = weir.run(FOLDER / name / "job.sql", flag, form, settings={"parallelism.default": 2})
    assert " from checkpoint 3 in " in run.stderr
    assert "edited" not in run.stderr
    assert stateful_job.take_totals(tmp_path) == recorded_totals(name)


def test_the_recorded_totals_of_plugins_count_each_event():
    count = stateful_job.EVENT_COUNT
    aggregate, clock, machine = recorded_totals("plugins")
    assert (aggregate, clock) == (("aggregate", 7, count), ("clock", count, count))
    assert machine[1] > count


@pytest.mark.parametrize("name", ["streaming", "batch"])
def test_the_recorded_totals_are_those_of_the_input(name):
    total = sum(map(stateful_job.amount, range(stateful_job.EVENT_COUNT)))
    assert ("aggregate", 30, total) in recorded_totals(name)
    assert len(recorded_totals(name)) == (len(stateful_job.PARTS) if name == "streaming" else 1)


@pytest.mark.parametrize("name", JOBS)
def test_both_forms_hold_the_same_entries(weir, name):
    state, savepoint = (
        weir.spawn("state", FOLDER / name / form, "--dump").wait().stdout
        for form in ("state", "savepoint")
    )
    assert state == savepoint
    assert state.count("\n") > 300
    assert '"hex"' not in state
