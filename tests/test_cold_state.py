"""Conformance cases give the same answers when all state goes to disk after each batch."""

import pytest

from tests.conformance import cases, check

STATEFUL = ("aggregation", "changelogs", "joins", "patterns", "ranking", "time_joins", "windows")
QUICK_EVERY = 16
MOST_BATCHES = 12


def all_cases():
    """A few of each kind of operator are in the ordinary suite."""
    for path in sorted(cases.FOLDER.glob("*.case")):
        for place, case in enumerate(cases.load(path)):
            is_quick = path.stem in STATEFUL and place % QUICK_EVERY == 0
            marks = [] if is_quick else [pytest.mark.slow]
            yield pytest.param(case, id=f"{path.stem}/{case.name}", marks=marks)


@pytest.mark.parametrize("case", list(all_cases()))
def test_evicting_after_each_batch_and_restarting_midway(weir, case):
    records = sum(text.count("\n") for text in case.files.values())
    settings = {"debug.evict-always": "true", "execution.batch-rows": 1 + records // MOST_BATCHES}
    midway = {"execution.stop-after-records": max(1, records // 2), "parallelism.default": 2}
    runs = [settings | midway, settings | {"parallelism.default": 3}]
    if problem := check.fault(weir, case, runs):
        pytest.fail(problem, pytrace=False)
