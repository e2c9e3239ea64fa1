"""Each request that the http-server source answers 200 is read once, whatever befalls the job."""

import random
import shutil

import pytest

from tests.collector import (
    ANNOUNCEMENT,
    NEVER,
    OFTEN,
    Collector,
    Crowd,
    ids_job,
    log_folder,
    start,
    table,
    written_ids,
)
from tests.folders import folder_bytes
from tests.stored_job import QUICK_RESTARTS
from tools.services.daemon import free_ports

SMALL_LOG = ", 'log.max-size' = '64 kb'"


def leave_unread(weir, *ids, sql=None):
    """Has them answered by a run that commits none."""
    collector = start(weir, sql or ids_job(), settings=NEVER).send(*ids)
    collector.process.kill()


def run_briefly(weir, *arguments, sql=None, ids=(), **options):
    return start(weir, sql or ids_job(), *arguments, **options).send(*ids).process.stop()


def await_answers(collector, crowd, count):
    goal = len(crowd.answered) + count
    collector.process.wait_until(lambda: len(crowd.answered) >= goal)


@pytest.mark.parametrize("runs", [8, pytest.param(300, marks=pytest.mark.soak)])
def test_kills_under_load_lose_and_repeat_no_answered_request(weir, runs):
    rng = random.Random(1)
    crowd = Crowd()
    for _ in range(runs):
        shape = {
            "parallelism.default": rng.randint(1, 3),
            "execution.batch-rows": rng.choice([3, 1024]),
        }
        collector = start(weir, ids_job(SMALL_LOG), settings=OFTEN | shape)
        crowd.begin(collector)
        await_answers(collector, crowd, rng.randrange(1, 1500))
        collector.process.kill()
        crowd.join()
    run_briefly(weir)
    crowd.check(written_ids(weir.folder))


@pytest.mark.parametrize("point", ["requests-synced", "delta-synced", "delta-renamed", "published"])
def test_a_kill_at_each_step_from_the_log_to_the_commit(weir, point):
    crowd = Crowd()
    crash = {"WEIR_CRASH_AT": f"{point}:4"}
    collector = start(weir, ids_job(SMALL_LOG), settings=OFTEN, env=crash)
    crowd.begin(collector)
    collector.process.wait(-9)
    crowd.join()
    run_briefly(weir, ids=["last"])
    crowd.answered.append("last")
    crowd.check(written_ids(weir.folder))


def test_a_topic_gets_each_answered_request_once(weir, kafka):
    topic = kafka.topic()
    sql = f"""{table("id STRING, query MAP<STRING, STRING> METADATA")}
        CREATE TABLE ids (id STRING) WITH ('connector' = 'kafka', 'topic' = '{topic}',
            'format' = 'json', 'properties.bootstrap.servers' = '{kafka.bootstrap}');
        INSERT INTO ids SELECT COALESCE(id, query['id']) FROM hits;"""
    crowd = Crowd()
    for point in ("marker-sent", "transaction-committed"):
        collector = start(weir, sql, settings=OFTEN, env={"WEIR_CRASH_AT": f"{point}:3"})
        crowd.begin(collector)
        collector.process.wait(-9)
        crowd.join()
    run_briefly(weir, sql=sql)
    assert crowd.answered
    crowd.check(sorted(row["id"] for row in kafka.read_json(topic)))


def test_a_stop_under_load_commits_all_that_was_answered(weir):
    crowd = Crowd()
    collector = start(weir, ids_job(), settings=NEVER)
    crowd.begin(collector)
    await_answers(collector, crowd, 1000)
    collector.process.stop()
    crowd.join()
    assert written_ids(weir.folder) == sorted(crowd.answered)


def test_a_job_resumes_within_a_batch(weir):
    ids = [f"{n:02}" for n in range(10)]
    collector = start(weir, ids_job(), settings={"execution.stop-after-records": 4})
    assert collector.post("\n".join(f'{{"id":"{one}"}}' for one in ids)).status == 200
    assert "6 records wait in" in collector.process.wait().stderr
    assert written_ids(weir.folder) == ids[:4]
    run_briefly(weir)
    assert written_ids(weir.folder) == ids


def test_a_full_log_answers_503_until_the_job_has_committed(weir):
    sql = ids_job(", 'log.max-size' = '4 kb'")
    collector = start(weir, sql, settings=NEVER)
    replies = {f"{n:03}": collector.call("GET", f"/?id={n:03}") for n in range(60)}
    taken = [one for one, reply in replies.items() if reply.status == 200]
    assert taken == list(replies)[: len(taken)]
    assert (replies["059"].status, replies["059"].headers["Retry-After"]) == (503, "1")
    assert 4096 <= folder_bytes(log_folder(weir), "*.log") < 4500
    assert collector.process.stderr.count("answering 503: the log has reached") == 1
    collector.process.kill()

    collector = start(weir, sql, settings=OFTEN)
    collector.process.wait_until(lambda: collector.call("GET", "/?id=later").status == 200)
    collector.process.stop()
    assert written_ids(weir.folder) == [*taken, "later"]
    assert folder_bytes(log_folder(weir)) < 1000


def test_a_request_larger_than_the_log_does_not_block_it(weir):
    collector = start(weir, ids_job(", 'log.max-size' = '4 kb'"), settings=OFTEN)
    assert collector.post('{"id":"a"}'.ljust(10_000)).status == 200
    collector.process.wait_until(lambda: collector.call("GET", "/?id=b").status == 200)
    collector.process.stop()
    assert written_ids(weir.folder) == ["a", "b"]


def failing(weir, shim, among, at):
    return {
        **shim,
        "FAULT_FOLDER": str(weir.folder.resolve()),
        "FAULT_AMONG": among,
        "FAULT_AT": str(at),
    }


@pytest.mark.parametrize("call", ["write", "sync"])
def test_a_request_that_cannot_be_stored_is_answered_503(weir, shim, call):
    collector = start(weir, ids_job(), env=failing(weir, shim, f"{call} */0.log", 2))
    statuses = [collector.call("GET", f"/?id={one}").status for one in "abc"]
    assert statuses == [200, 503, 200]
    collector.process.kill()
    run_briefly(weir)
    assert written_ids(weir.folder) == ["a", "c"]


def test_a_restart_in_the_process_keeps_the_requests(weir, shim):
    crowd = Crowd()
    fault = failing(weir, shim, "rename */weir-state/3.*", 1)
    process = weir.start(ids_job(), settings=OFTEN | QUICK_RESTARTS, env=fault)
    crowd.begin(Collector(process))
    process.wait_until(lambda: len(ANNOUNCEMENT.findall(process.stderr)) == 2)
    crowd.join()
    Collector(process).send("last").process.stop()
    crowd.answered.append("last")
    assert "restarting in" in process.stderr
    crowd.check(written_ids(weir.folder))


def test_a_torn_tail_is_cut(weir):
    leave_unread(weir, "a")
    segment = log_folder(weir) / "0.log"
    whole = segment.read_bytes()
    block = whole[48:]
    for tail in (block[:5], block[:-1], block[:50] + bytes(len(block))):
        segment.write_bytes(whole + tail)
        assert f"cut {len(tail)} bytes off" in run_briefly(weir).stderr
        assert segment.read_bytes() == whole
    run_briefly(weir, ids="b")
    assert written_ids(weir.folder) == ["a", "b"]


def flip(path, offset):
    contents = bytearray(path.read_bytes())
    contents[offset] ^= 0x40
    path.write_bytes(contents)


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda segments: flip(segments[0], 100), "0.log is damaged at byte 48"),
        (lambda segments: flip(segments[0], 48 + 39), "0.log is damaged at byte 48"),
        (lambda segments: flip(segments[-1], 100), "is damaged at byte 48"),
        (lambda segments: flip(segments[-1], 7), "is of version 65"),
        (lambda segments: segments[0].unlink(), "a part of the request log in"),
        (lambda segments: segments[1].unlink(), "the request log lacks what follows"),
    ],
)
def test_damage_to_the_log_is_named(weir, harm, message):
    collector = start(weir, ids_job(SMALL_LOG), settings=NEVER)
    for _ in range(9):
        assert collector.post('{"id":"a"}'.ljust(3000)).status == 200
    collector.process.wait_until(lambda: (log_folder(weir) / "committed").stat().st_size)
    collector.process.kill()
    harm([log_folder(weir) / f"{first}.log" for first in (0, 3, 6)])
    assert message in weir.run(ids_job(), status=1).stderr


def test_an_edit_and_a_fresh_start_read_what_was_left(weir):
    run_briefly(weir, ids="a")
    leave_unread(weir, "b")
    edited = ids_job(listen="127.0.0.1:0", selected="UPPER(query['id'])").replace("hits", "views")
    run_briefly(weir, sql=edited)
    leave_unread(weir, "c")
    assert "the 1 records that an earlier job left" in run_briefly(weir, "--fresh").stderr
    assert written_ids(weir.folder) == ["B", "a", "c"]


def test_requests_left_at_another_port_are_named(weir):
    run_briefly(weir, ids="a")
    leave_unread(weir, "b")
    [port] = free_ports(1)
    moved = ids_job(listen=port)
    weir.run(moved, status=1)
    warned = run_briefly(weir, "--allow-state-loss", sql=moved).stderr
    assert "weir-requests/0 holds 1 unread records, and no table listens" in warned
    shutil.rmtree(log_folder(weir).with_name(str(port)))
    log_folder(weir).rename(log_folder(weir).with_name(str(port)))
    run_briefly(weir, sql=moved)
    assert written_ids(weir.folder) == ["a", "b"]


def test_a_savepoint_neither_repeats_nor_drops_requests(weir):
    run_briefly(weir, ids="a")
    weir.spawn("savepoint", "job.sql", "saved").wait()
    run_briefly(weir, ids="bc")
    leave_unread(weir, "d")
    restored = run_briefly(weir, "--from-savepoint", "saved")
    assert "2 records were committed after this state was saved" in restored.stderr
    elsewhere = run_briefly(weir, "--from-savepoint", "saved", "--state-dir", "new", ids="e")
    assert "answered after record 1 of that one are only there" in elsewhere.stderr
    assert written_ids(weir.folder) == ["a", "b", "c", "d", "e"]


def test_with_state_in_s3_a_lost_disk_is_told_of(weir, s3):
    settings = s3.settings
    run_briefly(weir, ids="a", settings=settings)
    start(weir, ids_job(), settings=settings | NEVER).send("b").process.kill()
    run_briefly(weir, settings=settings)
    shutil.rmtree(weir.folder / ".weir")
    assert "another request log" in run_briefly(weir, ids="c", settings=settings).stderr
    assert "another request log" not in run_briefly(weir, ids="d", settings=settings).stderr
    assert written_ids(weir.folder) == ["a", "b", "c", "d"]
