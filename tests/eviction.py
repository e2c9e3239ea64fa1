"""For tests that must give the same result when all state is cold."""

import pytest

with_and_without_eviction = pytest.mark.parametrize("evicts", [False, True], ids=["warm", "cold"])


def eviction(evicts):
    """The settings."""
    return {"debug.evict-always": "true"} if evicts else {}
