"""The life of a job under `weir serve`: submitting, failing, editing, saving, and restarts."""

import fcntl
import json
import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import pytest

from tests.served_jobs import (
    COUNTING,
    OFTEN,
    TICKS,
    Copier,
    await_records,
    await_savepoint,
    copy_files,
    failures,
    read_ids,
    report,
    write_ids,
)
from tools.services.daemon import free_ports


def test_a_job_on_files_finishes_and_is_not_run_again(idle_server):
    server = idle_server.start()
    write_ids(server.data_folder / "in/a.json", range(50))
    jid = server.submit("copy", copy_files("in", "out"))
    assert re.fullmatch("[0-9a-f]{32}", jid)
    server.wait_for_state(jid, "FINISHED")
    server.stop()
    server.start()
    (job,) = server.get("/v1/jobs/overview")["jobs"]
    assert (job["jid"], job["name"], job["state"]) == (jid, "copy", "FINISHED")
    assert job["end-time"] == job["start-time"] + job["duration"]
    assert job["metrics"]["rows_written"] == 50
    server.ask("POST", f"/jobs/{jid}/start")
    server.wait_until(lambda: "already finished" in server.log(jid))
    assert read_ids(server.data_folder / "out") == list(range(50))


def test_wrong_sql_is_refused_with_each_position(server):
    sql = TICKS + "INSERT INTO nowhere SELECT m, 1 FROM ticks;\nINSERT INTO nowher VALUES (1, 2);"
    reply = server.call("POST", "/jobs", {"name": "wrong", "sql": sql})
    assert reply.status == 400
    assert (reply.json["line"], reply.json["column"]) == (5, 28)
    assert [(p["line"], p["column"]) for p in reply.json["problems"]] == [(5, 28), (6, 13)]
    assert reply.json["errors"][1].endswith('Did you mean "nowhere"?')
    assert server.get("/jobs") == {"jobs": []}
    assert not list(server.jobs_folder.glob("*/job.json"))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b"{", "not JSON"),
        (b"[]", "must be a JSON object"),
        (b'{"name": "a", "sql": "\xff"}', "not JSON"),
        ({"name": "a"}, 'lacks "sql"'),
        ({"name": 1, "sql": COUNTING}, '"name" must be a string'),
        ({"name": "", "sql": COUNTING}, "1 to 80 characters"),
        ({"name": "é" * 81, "sql": COUNTING}, "1 to 80 characters"),
        ({"name": "a\nb", "sql": COUNTING}, "no control character"),
        ({"name": "a", "sql": COUNTING, "frehs": True}, 'Did you mean "fresh"?'),
        ({"name": "a", "sql": COUNTING, "variables": {"A": 1}}, "an object of strings"),
        ({"name": "a", "sql": TICKS}, "no INSERT"),
        ({"name": "a", "sql": "SET 'memory.limit' = '8 tb';" + COUNTING}, "has for all jobs"),
        ({"name": "a", "sql": COUNTING, "savepointPath": "absent"}, "no savepoint in"),
    ],
)
def test_a_wrong_body_is_refused(server, body, message):
    reply = server.call("POST", "/jobs", body)
    assert reply.status == 400
    assert message in reply.json["errors"][0]


def test_of_many_jobs_with_one_name_one_is_taken(server):
    def submit(_):
        return server.call("POST", "/jobs", {"name": "twin", "sql": COUNTING}).status

    with ThreadPoolExecutor(12) as pool:
        assert sorted(pool.map(submit, range(12))) == [200] + [409] * 11


def test_a_killed_job_is_restarted_and_harms_no_other(server, kafka):
    copier = Copier(server, kafka)
    bystander = server.submit("bystander", COUNTING)
    server.wait_for_state(bystander, "RUNNING")
    its_process = server.job_processes()[bystander]
    for kills in (1, 2):
        copier.feed()
        copier.assert_exact()
        copier.feed()
        server.kill_job(copier.jid)
        server.wait_until(lambda kills=kills: len(failures(server, copier.jid)) == kills)
    copier.assert_exact()
    assert "signal 9" in failures(server, copier.jid)[0]["stacktrace"]
    assert server.get(f"/jobs/{copier.jid}/metrics?get=numRestarts")[0]["value"] == "2"
    assert server.job_processes()[bystander] == its_process


def test_a_plug_in_that_crashes_is_restarted_with_growing_pauses(idle_server, toolkit, tmp_path):
    (tmp_path / "plugins").mkdir()
    toolkit.build(Path(__file__).parent / "plugins/faulty.c", tmp_path / "plugins")
    server = idle_server.start("--plugin-dir", tmp_path / "plugins")
    jid = server.submit(
        "crashing",
        """CREATE FUNCTION fragile AS 'fragile' LANGUAGE C USING ARTIFACT 'libfaulty.so';
        SET 'pipeline.global-job-parameters.fault' = 'abort';
        CREATE TABLE nowhere (n BIGINT) WITH ('connector' = 'blackhole');
        INSERT INTO nowhere SELECT fragile(n) FROM (VALUES (CAST(5000 AS BIGINT))) AS t (n);""",
    )
    server.wait_until(lambda: len(failures(server, jid)) >= 3)
    pauses = [float(pause) for pause in re.findall(r"restarting in (\S+) s", server.log(jid))]
    assert pauses[0] >= 1
    assert all(earlier < later for earlier, later in pairwise(pauses))
    job = server.get(f"/jobs/{jid}")
    assert (job["state"], job["health"]) == ("RESTARTING", "failing")
    assert "FRAGILE" in server.log(jid)


def test_a_bad_record_is_never_a_reason_to_restart(idle_server):
    server = idle_server.start()
    source = server.data_folder / "in/a.json"
    write_ids(source, [1, "two"])
    jid = server.submit("poisoned", copy_files("in", "out"))
    server.wait_for_state(jid, "FAILED")
    server.stop()
    server.start()
    job = server.get(f"/jobs/{jid}")
    assert (job["state"], job["health"], job["metrics"]["restarts"]) == ("FAILED", "failing", 0)
    assert "a.json" in job["problem"]
    assert "dead-letter.table" in job["remedy"]
    assert [failure["exceptionName"] for failure in failures(server, jid)] == ["BadRecord"]
    assert [found["kind"] for found in report(server, jid)["diagnoses"]] == ["poison_record"]
    write_ids(source, [1, 2])
    server.ask("POST", f"/jobs/{jid}/start")
    server.wait_for_state(jid, "FINISHED")
    assert read_ids(server.data_folder / "out") == [1, 2]


@pytest.mark.parametrize(
    ("setting", "state"), [("", "RESTARTING"), ("SET 'restart-strategy.type' = 'none';", "FAILED")]
)
def test_a_service_that_is_not_up_yet_is_tried_again(server, setting, state):
    (port,) = free_ports(1)
    jid = server.submit(
        "early",
        f"""{setting}
        CREATE TABLE ticks (k STRING, seen AS PROCTIME()) WITH ('connector' = 'datagen');
        CREATE TABLE names (k STRING, v STRING, PRIMARY KEY (k) NOT ENFORCED)
        WITH ('connector' = 'redis', 'host' = '127.0.0.1', 'port' = '{port}');
        CREATE TABLE nowhere (v STRING) WITH ('connector' = 'blackhole');
        INSERT INTO nowhere
        SELECT v FROM ticks JOIN names FOR SYSTEM_TIME AS OF seen ON ticks.k = names.k;""",
    )
    server.wait_for_state(jid, state)
    assert failures(server, jid)[0]["exceptionName"] == "ServiceUnavailable"


def test_after_a_kill_the_server_resumes_each_job_as_it_was(server, kafka):
    copier = Copier(server, kafka)
    stopped = server.submit("stopped", COUNTING)
    server.ask("PATCH", f"/jobs/{stopped}?mode=cancel")
    for _ in range(3):
        copier.feed()
        copier.assert_exact()
        copier.feed()
        server.process.kill()
        server.start()
    copier.assert_exact()
    assert server.state(stopped) == "CANCELED"
    assert failures(server, copier.jid) == []


def test_a_process_that_outlives_its_server_is_waited_for(server, kafka):
    copier = Copier(server, kafka)
    copier.feed()
    copier.assert_exact()
    # A copy of its lock stands for a process that is slow to stop.
    with (server.jobs_folder / copier.jid / "process.lock").open() as lock:
        server.process.kill()
        fcntl.flock(lock, fcntl.LOCK_EX)
        server.start()
        copier.feed()
        other = server.submit("other", COUNTING)
        server.wait_for_state(other, "RUNNING")
        assert server.state(copier.jid) == "CREATED"
    copier.assert_exact()


def test_a_job_that_someone_else_stops_goes_on(server):
    jid = server.submit("ticks", COUNTING)
    server.wait_for_state(jid, "RUNNING")
    os.kill(server.job_processes()[jid], signal.SIGTERM)
    server.wait_until(lambda: "resuming from checkpoint" in server.log(jid))
    assert failures(server, jid) == []


def test_starting_over_happens_once(server, kafka):
    copier = Copier(server, kafka)
    copier.feed()
    copier.assert_exact()
    server.ask("POST", f"/jobs/{copier.jid}/start", {"fresh": True})
    copier.assert_exact(times=2)
    server.process.kill()
    server.start()
    server.wait_until(lambda: "resuming from checkpoint" in server.log(copier.jid))
    assert server.log(copier.jid).count("starting as a new job") == 2
    copier.assert_exact(times=2)


def test_an_update_keeps_the_state_and_the_earlier_version(server, kafka):
    copier = Copier(server, kafka)
    copier.feed()
    copier.assert_exact()
    edited = copier.sql.replace("FROM input", "FROM input WHERE id <> 150")
    assert server.ask("PUT", f"/jobs/{copier.jid}", {"sql": edited})["version"] == 2
    server.wait_until(lambda: "resuming from checkpoint" in server.log(copier.jid))
    copier.feed()
    server.wait_until(lambda: len(copier.output()) >= 199)
    assert copier.output() == [n for n in range(200) if n != 150]
    server.stop()
    server.start()
    path = f"/jobs/{copier.jid}/versions"
    assert [version["version"] for version in server.get(path)["versions"]] == [2, 1]
    assert [server.get(f"{path}/{n}")["sql"] for n in (1, 2)] == [copier.sql, edited]
    assert server.call("GET", f"{path}/3").status == 404


def test_an_update_that_would_lose_state_needs_consent(server):
    jid = server.submit("ticks", COUNTING)
    await_records(server, jid)
    process = server.job_processes()[jid]
    edited = {"sql": COUNTING.replace("% 3", "% 5")}
    reply = server.call("PUT", f"/jobs/{jid}", edited)
    assert reply.status == 409
    assert "aggregate" in reply.json["problems"][0]["hint"]
    assert server.call("PUT", f"/jobs/{jid}", {"sql": "SELEC"}).status == 400
    assert server.call("PUT", f"/jobs/{jid}", edited | {"name": "other"}).status == 400
    assert (server.get(f"/jobs/{jid}")["version"], server.job_processes()[jid]) == (1, process)
    server.ask("PUT", f"/jobs/{jid}", edited | {"allowNonRestoredState": True})
    server.wait_until(lambda: "resuming from checkpoint" in server.log(jid))
    await_records(server, jid)
    assert server.call("PUT", f"/jobs/{jid}", {"sql": COUNTING}).status == 409


def test_a_job_moves_to_a_new_name_by_a_savepoint(server, kafka):
    copier = Copier(server, kafka)
    copier.feed()
    copier.assert_exact()
    trigger = server.ask("POST", f"/jobs/{copier.jid}/stop", {"drain": False})
    location = await_savepoint(server, copier.jid, trigger)["location"]
    assert server.state(copier.jid) == "FINISHED"
    server.ask("DELETE", f"/jobs/{copier.jid}")
    copier.feed()
    successor = server.submit("successor", copier.sql, savepointPath=location)
    copier.assert_exact()
    server.kill_job(successor)
    copier.feed()
    copier.assert_exact()


def test_a_savepoint_leaves_the_job_running(server, weir):
    jid = server.submit("ticks", COUNTING)
    request = {"target-directory": f"file://{server.data_folder}/kept", "triggerId": "a" * 32}
    trigger = server.ask("POST", f"/jobs/{jid}/savepoints", request)
    assert server.ask("POST", f"/jobs/{jid}/savepoints", request) == {"request-id": "a" * 32}
    location = await_savepoint(server, jid, trigger)["location"]
    assert [str(path) for path in (server.data_folder / "kept").iterdir()] == [location]
    assert "aggregate" in weir.spawn("state", location).wait().stdout
    assert server.state(jid) == "RUNNING"
    assert server.call("POST", f"/jobs/{jid}/stop", {"drain": True}).status == 400


def test_a_savepoint_that_fails_says_why(server):
    write_ids(server.data_folder / "in/a.json", [1])
    jid = server.submit("copy", copy_files("in", "out"))
    server.wait_for_state(jid, "FINISHED")
    operation = await_savepoint(server, jid, server.ask("POST", f"/jobs/{jid}/savepoints"))
    assert "has finished" in operation["failure-cause"]["stack-trace"]


def test_a_deleted_job_leaves_nothing(server):
    jid = server.submit("ticks", COUNTING)
    server.wait_for_state(jid, "RUNNING")
    server.ask("DELETE", f"/jobs/{jid}")
    assert server.job_processes() == {}
    assert not (server.jobs_folder / jid).exists()
    assert server.call("GET", f"/jobs/{jid}").status == 404
    assert server.call("DELETE", f"/jobs/{jid}").status == 404
    server.wait_for_state(server.submit("ticks", COUNTING), "RUNNING")


def test_a_damaged_record_keeps_no_other_job_from_running(server):
    damaged, newer, whole = (server.submit(name, COUNTING) for name in "abc")
    server.stop()
    (server.jobs_folder / damaged / "job.json").write_text('{"format": 1')
    record = server.jobs_folder / newer / "job.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"format": 99}))
    (server.jobs_folder / whole / "report.json").unlink()
    server.start().wait_for_state(whole, "RUNNING")
    assert f"{damaged}/job.json is damaged" in server.process.stderr
    assert f"{newer}/job.json was written by a newer weir" in server.process.stderr
    assert (server.jobs_folder / damaged / "version-1.json").exists()


def test_a_job_in_format_1_opens(idle_server):
    folder = idle_server.jobs_folder / ("1" * 32)
    folder.mkdir(parents=True)
    (folder / "job.json").write_text(
        """{"format":1,"course":"RUNNING","name":"old","version":1,"created":1,"started":2,
        "changed":3,"restarts":4,"workers":1,"memory_limit":134217728,"pins_workers":false,
        "pins_memory":false,"fresh":0,"savepoint":null,"allows_state_loss":false,
        "failures":[{"message":"it broke","kind":"Crash","time":3}]}"""
    )
    sql = COUNTING.replace("'200'", "'${RATE}'")
    version = {"version": 1, "time": 1, "sql": sql, "variables": {"RATE": "200"}}
    (folder / "version-1.json").write_text(json.dumps(version))
    server = idle_server.start()
    await_records(server, folder.name)
    assert report(server, folder.name)["memory_limit_bytes"] == 128 * 2**20
    assert [failure["stacktrace"] for failure in failures(server, folder.name)] == ["it broke"]


def test_a_folder_has_one_server(server, weir):
    second = weir.spawn("serve", "--jobs", server.jobs_folder, "--listen", "0").wait(status=1)
    assert "another `weir serve`" in second.stderr


def test_the_log_can_be_followed_and_takes_bounded_room(server):
    jid = server.submit(
        "chatty",
        OFTEN
        + """CREATE TABLE numbers (n INT) WITH ('connector' = 'datagen', 'fields.n.start' = '1',
            'fields.n.kind' = 'sequence', 'fields.n.end' = '100000', 'rows-per-second' = '1000000');
        CREATE TABLE screen (n INT, filler STRING) WITH ('connector' = 'print');
        INSERT INTO screen SELECT n, REPEAT('x', 100) || CHR(27) FROM numbers;""",
    )
    server.wait_for_state(jid, "FINISHED")
    numbers, place = [], 0
    while (page := server.get(f"/jobs/{jid}/logs?from={place}"))["text"]:
        assert all(re.match(r"\d{4}-\S+Z ", line) for line in page["text"].splitlines())
        numbers += map(int, re.findall(r"\+I\[(\d+), x{100}\?\]", page["text"]))
        place = page["next"]
    assert numbers == list(range(numbers[0], 100_001))
    assert 25_000 < len(numbers) < 40_000
    assert (server.jobs_folder / jid / "log").stat().st_blocks * 512 < 6 * 2**20


def test_history_and_metrics_follow_the_job(server):
    jid = server.submit("ticks", COUNTING)
    server.wait_until(lambda: len(server.get(f"/jobs/{jid}/history")["time"]) >= 2)
    history = server.get(f"/jobs/{jid}/history")
    assert {len(series) for series in history.values()} == {len(history["time"])}
    assert history["records_per_second"][1] == pytest.approx(200, rel=0.5)
    names = {metric["id"] for metric in server.get(f"/jobs/{jid}/metrics")}
    assert {"uptime", "lag", "cpu_ms", "0.rows_out"} <= names
    values = server.get(f"/jobs/{jid}/metrics?get=0.rows_out,unknown,records_read")
    assert [metric["id"] for metric in values] == ["0.rows_out", "records_read"]
    assert int(values[0]["value"]) == int(values[1]["value"]) > 0


def test_the_server_can_keep_all_state_in_s3(idle_server, s3):
    flags = [word for key, value in s3.settings.items() for word in ("-D", f"{key}={value}")]
    server = idle_server.start(*flags)
    jid = server.submit("ticks", "SET 'pipeline.name' = 'of another job';" + COUNTING)
    await_records(server, jid)
    assert any(name.startswith("ticks/") for name in s3.names())
    elsewhere = "SET 's3.endpoint' = 'http://127.0.0.1:1';" + COUNTING
    reply = server.call("POST", "/jobs", {"name": "other", "sql": elsewhere})
    assert (reply.status, reply.json["line"]) == (400, 1)


def test_an_update_of_a_job_that_is_starting_never_fails_it(server):
    def submit_and_edit(number):
        jid = server.submit(f"ticks {number}", COUNTING)
        for modulus in (5, 7):
            edited = {"sql": COUNTING.replace("% 3", f"% {modulus}")}
            assert server.call("PUT", f"/jobs/{jid}", edited).status in (200, 409)
        return jid

    with ThreadPoolExecutor(4) as pool:
        jids = list(pool.map(submit_and_edit, range(16)))
    for jid in jids:
        await_records(server, jid)
        assert failures(server, jid) == []


def test_updates_at_once_take_turns(server):
    def update(number):
        edit = {"sql": COUNTING, "variables": {f"V{number}": "1"}}
        return server.ask("PUT", f"/jobs/{jid}", edit)["version"]

    jid = server.submit("ticks", COUNTING)
    await_records(server, jid)
    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(update, range(4, 8))) == [2, 3, 4, 5]
    assert sorted(server.get(f"/jobs/{jid}/versions/5")["variables"]) == ["V4", "V5", "V6", "V7"]
    await_records(server, jid)


def test_a_savepoint_that_does_not_fit_leaves_the_job_as_it_was(server):
    other = server.submit("other", COUNTING.replace("% 3", "% 5"))
    jid = server.submit("ticks", COUNTING)
    await_records(server, other)
    await_records(server, jid)
    process = server.job_processes()[jid]
    saved = await_savepoint(server, other, server.ask("POST", f"/jobs/{other}/savepoints"))
    start = {"savepointPath": saved["location"]}
    reply = server.call("POST", f"/jobs/{jid}/start", start)
    assert reply.status == 409
    hint = reply.json["problems"][0]["hint"]
    assert re.search("^! drops .*aggregate", hint, re.MULTILINE)
    assert '--allow-state-loss ("allowNonRestoredState" over REST), the job' in hint
    assert (server.state(jid), server.job_processes()[jid]) == ("RUNNING", process)
    server.ask("POST", f"/jobs/{jid}/start", start | {"allowNonRestoredState": True})
    server.wait_until(lambda: "it has been edited since" in server.log(jid))
    await_records(server, jid)


def test_a_last_savepoint_waits_for_a_process_that_outlives_its_server(server):
    jid = server.submit("ticks", COUNTING)
    await_records(server, jid)
    # A copy of its lock stands for a process that is slow to stop.
    with (server.jobs_folder / jid / "process.lock").open() as lock:
        server.process.kill()
        fcntl.flock(lock, fcntl.LOCK_EX)
        server.start()
        trigger = server.ask("POST", f"/jobs/{jid}/stop")
        other = server.submit("other", COUNTING)
        await_savepoint(server, other, server.ask("POST", f"/jobs/{other}/savepoints"))
        outcome = server.get(f"/jobs/{jid}/savepoints/{trigger['request-id']}")
        assert outcome["status"]["id"] == "IN_PROGRESS"
    location = await_savepoint(server, jid, trigger)["location"]
    assert re.search(f"saved checkpoint [0-9]+ of .* in {location}", server.log(jid))


def test_a_deletion_waits_for_a_process_that_outlives_its_server(server):
    jid = server.submit("ticks", COUNTING)
    await_records(server, jid)
    with ThreadPoolExecutor() as pool, (server.jobs_folder / jid / "process.lock").open() as lock:
        server.process.kill()
        fcntl.flock(lock, fcntl.LOCK_EX)
        server.start()
        deletion = pool.submit(server.ask, "DELETE", f"/jobs/{jid}")
        server.wait_until(lambda: server.call("GET", f"/jobs/{jid}").status == 404)
        assert server.call("POST", "/jobs", {"name": "ticks", "sql": COUNTING}).status == 409
        assert not deletion.done()
    deletion.result()
    assert not (server.jobs_folder / jid).exists()


def test_hints_say_what_a_server_s_users_can_do(server, kafka):
    copier = Copier(server, kafka)
    copier.feed()
    copier.assert_exact()
    server.ask("DELETE", f"/jobs/{copier.jid}")
    jid = server.submit("copier", copier.sql)
    server.wait_for_state(jid, "FAILED")
    remedy = server.get(f"/jobs/{jid}")["remedy"]
    assert "--state-dir" not in remedy
    assert not remedy.startswith("Otherwise")
    assert '--fresh ("fresh" over REST, Start over in the console)' in remedy


def test_a_job_that_fails_to_start_is_never_shown_as_running(server):
    for number in range(10):
        jid = server.submit(f"job {number}", copy_files("absent", "out"))
        while (state := server.state(jid)) != "FAILED":
            assert state in ("CREATED", "INITIALIZING")
