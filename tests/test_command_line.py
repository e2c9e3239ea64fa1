"""The command line, error reports, and what a person or a monitor sees of a running job."""

import json
import os
import pty
import re
import subprocess
import urllib.error
import urllib.request

import pytest

from tools import project

ENDLESS = """
CREATE TABLE ticks (n BIGINT, ts AS TO_TIMESTAMP_LTZ(n * 1000, 3), WATERMARK FOR ts AS ts)
WITH ('connector' = 'datagen', 'rows-per-second' = '2000',
      'fields.n.kind' = 'sequence', 'fields.n.start' = '0', 'fields.n.end' = '1000000000');
CREATE TABLE nowhere (n BIGINT) WITH ('connector' = 'blackhole');
INSERT INTO nowhere SELECT COUNT(*)
FROM TUMBLE(TABLE ticks, DESCRIPTOR(ts), INTERVAL '1' MINUTE) GROUP BY window_start, window_end;
"""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "no command was given"),
        (["rnu", "job.sql"], 'Did you mean "run"?'),
        (["run"], "needs a SQL file"),
        (["run", "absent.sql"], "absent.sql: No such file"),
        (["run", "job.sql", "other.sql"], "takes one SQL file"),
        (["run", "job.sql", "--frsh"], 'Did you mean "--fresh"?'),
        (["run", "job.sql", "--state-dir"], "--state-dir needs a value"),
        (["run", "job.sql", "--format", "xml"], "'table', 'json' or 'csv'"),
        (["run", "job.sql", "-D", "pipeline.name"], "-D takes NAME=VALUE"),
        (["run", "job.sql", "-D", "paralelism.default=2"], 'Did you mean "parallelism.default"?'),
        (["run", "job.sql", "-D", "parallelism.default=0"], "must be at least 1"),
        (["run", "job.sql", "-D", "execution.checkpointing.interval=soon"], "must be a duration"),
        (["run", "job.sql", "--topic", "t"], "`weir run` does not take --topic"),
        (["run", "job.sql", "--listen", "nowhere"], "--listen takes HOST:PORT"),
    ],
)
def test_a_wrong_command_line_exits_with_2(weir, tmp_path, arguments, message):
    (tmp_path / "job.sql").write_text("SELECT 1;")
    run = weir.spawn(*arguments).wait(status=2)
    assert message in run.stderr
    assert run.stdout == ""


def test_help_and_version(weir):
    assert "weir run JOB.sql" in weir.spawn("--help").wait().stdout
    assert "--state-dir DIR" in weir.spawn("run", "--help").wait().stdout
    assert re.fullmatch(r"weir \d+\.\d+\.\d+\n", weir.spawn("--version").wait().stdout)


def test_the_reference_page_is_up_to_date(weir):
    page = (project.ROOT / "docs/reference.md").read_text(encoding="utf-8")
    assert weir.spawn("reference").wait().stdout == page, "run: weir reference > docs/reference.md"


def test_the_caret_points_at_the_fault_past_wide_characters_and_tabs(weir, tmp_path):
    run = weir.run("CREATE VIEW v AS SELECT 1 AS price;\nSELECT\t'上海', prise FROM v;", status=2)
    assert run.stderr.split("\n")[0].startswith(f"{tmp_path}/job.sql:2:14: error: ")
    assert run.stderr.split("\n")[1:4] == [
        "    2 | SELECT '上海', prise FROM v;",
        "      |                ^",
        'hint: Did you mean "price"?',
    ]


@pytest.mark.parametrize(
    "options",
    [
        "'password' = 'hunter2' 'username' = 'me'",
        "'pasword' = 'hunter2'",
        "'password' =\n 'hunter2' oops",
        "'url' = 'jdbc:mysql://me:hunter2@db/x',,",
        "'password' = 'hunter2",
        "'password' = \"hunter2\"",
        "'password' = hunter2",
        "'password' =\n hunter2",
        "password = `hunter2`",
        "'jaas' = 'Module required\n username=\"me\" password=\"hunter2\";' 'format' = 'json'",
        "'a' = 'two\nlines', 'password' = 'hunter2',,",
    ],
)
def test_a_quoted_line_shows_no_secret(weir, options):
    sql = f"CREATE TABLE t (a INT) WITH ('connector' = 'datagen',\n{options});\nSELECT * FROM t;"
    run = weir.run(sql, status=2)
    assert "^" in run.stderr
    assert "hunter2" not in run.stderr


def test_flinks_tuning_keys_draw_one_notice(weir):
    run = weir.run(
        "SET 'state.backend.type' = 'rocksdb'; SET 'table.exec.mini-batch.enabled' = 'true';"
        "SELECT 1; SELECT 2;"
    )
    assert run.stderr.count("no effect") == 1
    assert "state.backend.type, table.exec.mini-batch.enabled" in run.stderr


def test_keys_about_flinks_cluster_are_accepted(weir):
    keys = ["web.submit.enable", "metrics.reporters", "io.tmp.dirs", "high-availability"]
    keys += ["execution.savepoint-restore-mode", "table.exec.rank.topn-cache-size"]
    notice = weir.run("SELECT 1;", settings=dict.fromkeys(keys, "1")).stderr
    assert all(key in notice for key in keys)


@pytest.mark.parametrize(
    ("key", "default", "other"),
    [
        ("table.sql-dialect", "DEFAULT", "hive"),
        ("table.exec.sink.type-length-enforcer", "ignore", "TRIM_PAD"),
    ],
)
def test_a_key_that_could_change_results_is_accepted_at_its_default(weir, key, default, other):
    assert "no effect" in weir.run("SELECT 1;", settings={key: default}).stderr
    assert "supported only as" in weir.run("SELECT 1;", settings={key: other}, status=2).stderr


def test_a_name_is_one_folder_whatever_it_holds(weir, tmp_path):
    sql = "CREATE TABLE t (a INT) WITH ('connector' = 'blackhole'); INSERT INTO t VALUES (1);"
    weir.run(sql, settings={"pipeline.name": "../up/%"})
    assert [path.name for path in (tmp_path / ".weir").iterdir()] == ["%2E.%2Fup%2F%25"]


@pytest.mark.parametrize("scheme", ["", "file:", "file://", "file://localhost"])
def test_the_checkpoint_folder_may_be_a_file_uri(weir, tmp_path, scheme):
    sql = "CREATE TABLE t (a INT) WITH ('connector' = 'blackhole'); INSERT INTO t VALUES (1);"
    weir.run(sql, settings={"execution.checkpointing.dir": f"{scheme}{tmp_path}/elsewhere"})
    assert (tmp_path / "elsewhere/job/weir-state").is_dir()


def test_a_terminal_gets_a_progress_line_and_a_summary(weir, tmp_path):
    (tmp_path / "job.sql").write_text(ENDLESS)
    terminal, device = pty.openpty()
    with subprocess.Popen([weir.binary, "run", "job.sql"], cwd=tmp_path, stderr=device) as process:
        os.close(device)
        shown = b""
        while b"watermark 1970" not in shown:
            shown += os.read(terminal, 4096)
        process.terminate()
        while b"written" not in shown:
            shown += os.read(terminal, 4096)
    os.close(terminal)
    assert process.returncode == 0
    assert re.search(
        r"\[\.{20}\]   0% \| [\d.]+k? rows/s \| watermark 1970-\S+ \S+ \| commit \d+",
        shown.decode(),
    )
    assert re.search(
        r"\x1b\[K.*job: stopped after [\d.]+ s: \d+ records read", shown.decode(), re.S
    )


def test_listen_serves_metrics_for_reading_only(weir):
    process = weir.start(ENDLESS, "--listen", "127.0.0.1:0", settings={"pipeline.name": 'a"b'})
    process.wait_until(lambda: "/metrics\n" in process.stderr)
    server = re.search(r"http://127\.0\.0\.1:\d+", process.stderr).group()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def jobs():
        return json.load(opener.open(f"{server}/jobs/overview"))["jobs"]

    process.wait_until(lambda: any(job["metrics"]["rows_written"] > 0 for job in jobs()))
    (job,) = jobs()
    assert (job["name"], job["state"], len(job["jid"])) == ('a"b', "RUNNING", 32)
    assert job["metrics"]["records_read"] >= 60
    assert job["metrics"]["watermark"] == (job["metrics"]["records_read"] - 1) * 1000

    text = opener.open(f"{server}/metrics").read().decode()
    for line in text.splitlines():
        assert re.fullmatch(r'# (HELP|TYPE) \w+ .+|\w+\{(\w+="([^"\\]|\\.)*",?)+\} [-\d.e+]+', line)
    read = r'weir_records_read_total\{job_name="a\\"b",node="0",operator="source",table="ticks"\} '
    assert int(re.search(read + r"(\d+)", text).group(1)) >= job["metrics"]["records_read"]

    for path, body, code in [("/metrics", b"x", 405), ("/absent", None, 404)]:
        with pytest.raises(urllib.error.HTTPError) as refusal:
            opener.open(server + path, body)
        assert refusal.value.code == code
    taken = weir.run("SELECT 1;", "--listen", server.removeprefix("http://"), status=1)
    assert "Address already in use" in taken.stderr
    process.stop()
