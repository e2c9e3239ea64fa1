"""How `weir serve` shares out workers and memory, and runs a hundred jobs."""

import os
import random

import pytest

from tests.served_jobs import COUNTING, OFTEN, Copier, failures, report
from tools.fleet import Fleet

MIB = 2**20
HASTY = ("--review-interval", "100ms")
NUMBERS = """
CREATE TABLE numbers (n BIGINT) WITH ('connector' = 'datagen', 'rows-per-second' = '100000',
    'fields.n.kind' = 'sequence', 'fields.n.start' = '0', 'fields.n.end' = '1000000000');
CREATE TABLE nowhere (n STRING) WITH ('connector' = 'blackhole');
"""
GROWING = (
    NUMBERS + "INSERT INTO nowhere SELECT DISTINCT REPEAT(CAST(n AS STRING), 40) FROM numbers;"
)
# It is true, after some hundred microseconds.
SLOWLY = "WHERE SHA256(REPEAT(CAST(id AS STRING), 100000)) <> ''"


def limit_mb(server, jid):
    return report(server, jid)["memory_limit_bytes"] // MIB


def slow_copier(server, kafka, settings=""):
    copier = Copier(server, kafka)
    slow = "SET 'execution.batch-rows' = '32';" + copier.sql.replace("input;", f"input {SLOWLY};")
    server.ask("PUT", f"/jobs/{copier.jid}", {"sql": settings + slow})
    return copier


def keep_a_backlog(copier):
    """Returns the report."""
    latest = report(copier.server, copier.jid)
    if copier.count - copier.kafka.end_offsets(copier.sink)[0] < 10_000:
        copier.feed(2000)
    return latest


def test_workers_follow_the_load_and_no_row_is_lost(idle_server, kafka):
    assert len(os.sched_getaffinity(0)) > 1, "this needs two cores"
    server = idle_server.start(*HASTY)
    copier = slow_copier(server, kafka)
    server.wait_until(lambda: keep_a_backlog(copier)["workers"] == 2)
    copier.assert_exact()

    def trickle():
        copier.feed(1)
        return report(server, copier.jid)["workers"] == 1

    server.wait_until(trickle)
    copier.assert_exact()
    assert "its workers are busy" in server.log(copier.jid)
    assert "mostly idle" in server.log(copier.jid)
    assert server.get(f"/jobs/{copier.jid}")["metrics"]["restarts"] == 0


def test_workers_that_a_script_sets_are_left_alone(idle_server, kafka):
    server = idle_server.start(*HASTY)
    copier = slow_copier(server, kafka, "SET 'parallelism.default' = '1';")
    server.wait_until(lambda: keep_a_backlog(copier)["busy_ms"] > 4000)
    assert "so it goes on with" not in server.log(copier.jid)


@pytest.mark.measures_memory
def test_memory_goes_to_the_job_that_needs_it_and_is_taken_back(idle_server):
    server = idle_server.start(*HASTY, "--memory", "260mb")
    grower = server.submit("grower", GROWING)
    server.wait_for_state(grower, "RUNNING")
    assert limit_mb(server, grower) == 64
    server.wait_until(lambda: limit_mb(server, grower) == 256)
    newcomer = server.submit("newcomer", COUNTING)
    server.wait_for_state(newcomer, "RUNNING")
    assert "short of memory, so it goes on with 1 worker and 128 MB" in server.log(grower)
    assert failures(server, grower) == []


def test_a_job_waits_while_the_budget_is_taken(idle_server):
    server = idle_server.start("--memory", "200mb")
    first, second = (server.submit(n, "SET 'memory.limit' = '150mb';" + COUNTING) for n in "ab")
    server.wait_until(lambda: server.get(f"/jobs/{second}")["health"] == "warning")
    waiting = server.get(f"/jobs/{second}")
    assert (waiting["state"], "--memory" in waiting["remedy"]) == ("CREATED", True)
    server.ask("PATCH", f"/jobs/{first}")
    server.wait_for_state(second, "RUNNING")


@pytest.mark.measures_memory
def test_a_job_that_cannot_do_with_its_first_limit_gets_more(idle_server):
    server = idle_server.start("--memory", "2gb")
    jid = server.submit(
        "collector",
        OFTEN
        + NUMBERS.replace("1000000000", "19999")
        + """INSERT INTO nowhere SELECT CAST(CARDINALITY(ARRAY_AGG(filler)) AS STRING)
        FROM (SELECT REPEAT(CAST(n + 100000 AS STRING), 600) AS filler FROM numbers);""",
    )
    server.wait_for_state(jid, "FINISHED")
    assert {failure["exceptionName"] for failure in failures(server, jid)} == {"OutOfMemory"}


@pytest.mark.measures_memory
def test_a_hundred_jobs_fit_in_4_gb_and_kills_change_nothing(idle_server, kafka):
    flags = ("--memory", "4gb")
    server = idle_server.start(*flags)
    fleet = Fleet(server, kafka, 100)
    dice = random.Random(100)
    for _ in range(2):
        fleet.await_running()
        for jid in dice.sample(fleet.jids, 15):
            fleet.feed(10)
            server.kill_job(jid)
        assert fleet.memory_bytes() < 4e9
        fleet.feed(10)
        server.process.kill()
        fleet.feed(10)
        server.start(*flags)
    fleet.await_running()
    fleet.feed(10)
    server.wait_until(lambda: not fleet.expected() - fleet.written())
    assert len(server.job_processes()) == 100
    assert fleet.memory_bytes() < 4e9
    server.stop()
    assert fleet.written() == fleet.expected()
