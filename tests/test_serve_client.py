"""The commands that call `weir serve`."""

import json
import signal
from pathlib import Path

import pytest

from tests.served_jobs import COUNTING, TICKS, Copier, await_records, copy_files, write_ids
from tools.services.daemon import free_ports


@pytest.fixture
def client(weir, server):
    def run(*arguments, status=0, **environment):
        environment = {"WEIR_SERVER": server.url, "WEIR_TOKEN": server.token} | environment
        return weir.spawn(*arguments, env=environment).wait(status)

    return run


def test_a_job_s_life(client, server, tmp_path):
    (tmp_path / "ticks.sql").write_text(COUNTING.replace("'200'", "'${RATE}'"))
    submitted = client("submit", "ticks.sql", WEIR_VAR_RATE="200")
    jid = submitted.stdout.strip()
    await_records(server, jid)
    head, row = client("list").stdout.splitlines()
    assert head.split() == ["ID", "NAME", "STATE", "RECORDS/S", "LAG", "PROBLEM"]
    assert row.split()[:3] == [jid, "ticks", "RUNNING"]
    assert json.loads(client("list", "--format", "json").stdout)["jobs"][0]["jid"] == jid
    savepoint = Path(client("savepoint", "ticks", "kept").stdout.strip())
    assert savepoint.parent == server.data_folder / "kept"

    assert client("stop", jid).stderr == "ticks: CANCELED\n"
    assert "stopped after" in client("logs", "ticks").stdout
    client("start", "ticks")
    server.wait_for_state(jid, "RUNNING")
    (tmp_path / "ticks.sql").write_text(COUNTING.replace("% 3", "% 5"))
    assert "would lose" in client("submit", "ticks.sql", "--update", status=1).stderr
    assert client("submit", "ticks.sql", "--update", "--allow-state-loss").stdout.strip() == jid
    client("delete", "ticks")
    assert server.get("/jobs") == {"jobs": []}


def test_errors_are_shown_as_by_weir_run(client, tmp_path):
    wrong = "INSERT INTO nowhere SELECT m, 1 FROM ticks;\r\nINSERT INTO nowher VALUES (1, 2);"
    (tmp_path / "job.sql").write_text("\ufeff" + TICKS + wrong, newline="")
    submitted = client("submit", "job.sql", status=2).stderr
    assert submitted + "\n2 errors\n" == client("run", "job.sql", status=2).stderr
    (tmp_path / "job.sql").write_bytes("SELECT 'é';".encode("latin-1"))
    assert "not UTF-8" in client("submit", "job.sql", status=2).stderr


def test_a_job_that_cannot_start_fails_its_submission(client, tmp_path):
    (tmp_path / "job.sql").write_text(copy_files("absent", "out"))
    assert "absent: No such file" in client("submit", "job.sql", status=1).stderr


def test_the_log_can_be_followed(server, weir):
    write_ids(server.data_folder / "in/a.json", [1])
    jid = server.submit("copy", copy_files("in", "out"))
    environment = {"WEIR_SERVER": server.url, "WEIR_TOKEN": server.read_token}
    follower = weir.spawn("logs", "copy", "--follow", env=environment)
    follower.wait_until(lambda: "finished" in follower.stdout)
    server.wait_for_state(jid, "FINISHED")
    server.ask("POST", f"/jobs/{jid}/start")
    follower.wait_until(lambda: "already finished" in follower.stdout)
    assert follower.stdout == server.log(jid)


def test_what_is_wrong_is_named(client, server, tmp_path):
    server.submit("ticks", COUNTING)
    (port,) = free_ports(1)
    assert 'Did you mean "ticks"?' in client("stop", "tiks", status=1).stderr
    assert "name a job" in client("stop", status=2).stderr
    assert "token is needed" in client("list", status=2, WEIR_TOKEN="").stderr
    assert "missing or wrong" in client("list", status=1, WEIR_TOKEN="wrong").stderr
    assert "one word" in client("list", status=2, WEIR_TOKEN="a\r\nX-Header: b").stderr
    assert "cannot reach" in client("list", "--server", f"127.0.0.1:{port}", status=1).stderr
    (tmp_path / "token").write_text(f"\ufeff{server.token}\r\n", newline="")
    unused_proxy = {"http_proxy": f"http://127.0.0.1:{port}", "no_proxy": "", "NO_PROXY": ""}
    assert "ticks" in client("list", "--token-file", "token", WEIR_TOKEN="", **unused_proxy).stdout


def test_a_savepoint_warns_of_a_commit_that_is_in_doubt(client, server, kafka, weir, tmp_path):
    copier = Copier(server, kafka)
    server.wait_for_state(copier.jid, "RUNNING")
    client("stop", "copier")
    assert client("savepoint", "copier").stderr == ""
    copier.feed()
    # No served job takes a crash point, so this is the same job by hand.
    (tmp_path / "copier.sql").write_text(copier.sql)
    state = ("--state-dir", server.jobs_folder / copier.jid / "state")
    crash = {"WEIR_CRASH_AT": "transaction-committed:2"}
    weir.spawn("run", "copier.sql", *state, env=crash).wait(status=-signal.SIGKILL)
    assert "may have committed one more checkpoint" in client("savepoint", "copier").stderr
