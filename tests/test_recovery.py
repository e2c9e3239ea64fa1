"""What a job does with the state that it finds. Kafka's part is in test_kafka.py."""

import fcntl
import json
import shutil
import signal

import pytest

from tests.stored_job import stop_after

pytestmark = pytest.mark.usefixtures("numbers")

COPY = """
CREATE TABLE numbers (n INT) WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = 'json');
CREATE TABLE copied (n INT) WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'json');
INSERT INTO copied SELECT n FROM numbers;
"""
TOTALS = """
CREATE TABLE numbers (n INT) WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = 'json');
SELECT MOD(n, 7) AS k, SUM(n) AS total, COUNT(DISTINCT n) AS kinds FROM numbers GROUP BY MOD(n, 7);
"""


def visible(folder):
    lines = [line for path in folder.glob("[!.]*") for line in path.read_text().splitlines()]
    return sorted(json.loads(line)["n"] for line in lines)


def test_a_finished_job_is_not_run_again(weir, tmp_path):
    assert "starting as a new job" in weir.run(COPY).stderr
    again = weir.run(COPY)
    assert "already finished" in again.stderr
    assert "--fresh" in again.stderr
    assert visible(tmp_path / "out") == list(range(100))
    assert len(list((tmp_path / ".weir/job/weir-state").iterdir())) == 2

    assert "output may repeat" in weir.run(COPY, "--fresh").stderr
    assert visible(tmp_path / "out") == sorted(2 * list(range(100)))


@pytest.mark.parametrize("change", ["text", "variable", "new file", "changed file"])
def test_a_finished_job_runs_again_after_a_change(weir, tmp_path, change):
    sql = COPY.replace("'in'", "'in', 'json.fail-on-missing-field' = '${STRICT}'")
    weir.run(sql, variables={"STRICT": False})
    if change == "text":
        sql += "-- again"
    elif change == "new file":
        (tmp_path / "in/b.json").write_text("\n")
    elif change == "changed file":
        with (tmp_path / "in/a.json").open("a") as file:
            file.write("\n")
    assert "new job" in weir.run(sql, variables={"STRICT": change == "variable"}).stderr
    assert visible(tmp_path / "out") == sorted(2 * list(range(100)))


def test_a_finished_job_stays_finished_when_its_file_would_be_divided_otherwise(weir, tmp_path):
    (tmp_path / "in/a.json").write_text(f'{{"n":1,"padding":"{"x" * 1000}"}}\n' * 70_000)
    command = (TOTALS, "--state-dir", "kept")
    assert weir.query(*command, settings={"parallelism.default": 2})[0]["total"] == 70_000
    assert "already finished" in weir.run(*command, settings={"parallelism.default": 1}).stderr


def test_a_job_that_finished_after_a_repair_stays_finished(weir, tmp_path):
    (tmp_path / "in/b.json").write_text("oops\n")
    weir.run(COPY, settings=stop_after(10) | {"parallelism.default": 1})
    (tmp_path / "in/b.json").write_text('{"n":100}\n')
    weir.run(COPY)
    assert "already finished" in weir.run(COPY).stderr
    assert visible(tmp_path / "out") == list(range(101))


def test_each_job_of_a_script_runs_once(weir, tmp_path):
    sql = COPY + "CREATE TABLE second WITH ('path' = 'next') LIKE copied (OVERWRITING OPTIONS);"
    sql += "INSERT INTO second SELECT n FROM copied UNION ALL SELECT n + 100 FROM copied;"
    stops = [weir.run(sql, settings=stop_after(30)).stderr for _ in range(8)]
    assert "already finished" not in stops[0]
    assert stops[-1].count("already finished") == 2
    assert visible(tmp_path / "out") == list(range(100))
    assert visible(tmp_path / "next") == list(range(200))


def test_repairing_a_later_job_does_not_repeat_an_earlier_one(weir, tmp_path):
    sql = COPY + "CREATE TABLE second WITH ('path' = 'next') LIKE copied (OVERWRITING OPTIONS);"
    sql += "INSERT INTO second SELECT n + 0 / (n - 99) FROM copied;"
    weir.run(sql, status=1)
    repaired = sql.replace(" + 0 / (n - 99)", "")
    weir.run(repaired)
    assert weir.run(repaired).stderr.count("already finished") == 2
    assert visible(tmp_path / "out") == visible(tmp_path / "next") == list(range(100))
    assert weir.run(repaired + "-- again").stderr.count("new job") == 2


@pytest.mark.parametrize("ending", ["stop", "checkpoint-cut:1", "published:2"])
def test_an_interrupted_fresh_goes_on_with_the_later_jobs(weir, tmp_path, ending):
    sql = COPY + "CREATE TABLE second WITH ('path' = 'next') LIKE copied (OVERWRITING OPTIONS);"
    sql += "INSERT INTO second SELECT n FROM copied;"
    weir.run(sql)
    for folder in ("out", "next"):
        shutil.rmtree(tmp_path / folder)
    if ending == "stop":
        weir.run(sql, "--fresh", settings=stop_after(30))
    else:
        weir.run(sql, "--fresh", env={"WEIR_CRASH_AT": ending}, status=-signal.SIGKILL)
    stops = "".join(weir.run(sql, settings=stop_after(60)).stderr for _ in range(4))
    assert stops.count("an earlier --fresh ended before job 2") == 1
    assert visible(tmp_path / "out") == visible(tmp_path / "next") == list(range(100))


def test_a_refused_fresh_discards_nothing_later(weir, tmp_path):
    sql = COPY + "CREATE TABLE second WITH ('path' = 'next') LIKE copied (OVERWRITING OPTIONS);"
    sql += "INSERT INTO second SELECT n FROM copied;"
    weir.run(sql)
    with (tmp_path / ".weir/job/weir.lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        weir.run(sql, "--fresh", status=1)
    assert weir.run(sql).stderr.count("already finished") == 2

    record = tmp_path / ".weir/job/weir.script"
    text = record.read_text()
    record.write_text(text[:8] + ("1" if text[8] == "0" else "0") + text[9:])
    assert "weir.script is damaged" in weir.run(sql, status=1).stderr


def test_another_job_of_the_same_name_is_refused(weir, tmp_path):
    weir.run(COPY, settings=stop_after(10))
    refused = weir.run(COPY.replace("'out'", "'other'"), status=1)
    assert f"! removes      sink copied (files {tmp_path}/out)" in refused.stderr
    assert f"  adds         sink copied (files {tmp_path}/other)" in refused.stderr
    assert "--fresh" in refused.stderr
    weir.run(COPY)
    assert visible(tmp_path / "out") == list(range(100))


def test_state_is_not_lost_to_an_edit(weir):
    weir.run(TOTALS, "--state-dir", "kept", settings=stop_after(10))
    edited = TOTALS.replace("SUM(n)", "MAX(n)")
    assert "! drops" in weir.run(edited, "--state-dir", "kept", status=1).stderr
    renamed = TOTALS.replace("AS total", "AS amount")
    assert "resuming" in weir.run(renamed, "--state-dir", "kept").stderr


def test_tables_of_one_location_do_not_swap_their_positions(weir, tmp_path):
    (tmp_path / "in/b.json").write_text("".join(f'{{"n":{n}}}\n' for n in range(100, 200)))
    tables = COPY[: COPY.index("INSERT")] + "".join(
        f"CREATE TABLE {name} WITH ('source.path.regex-pattern' = '.*/{name}.json') LIKE numbers;"
        for name in "ab"
    )
    from_a, from_b = (f"INSERT INTO copied SELECT n FROM {name};" for name in "ab")
    weir.run(tables + from_a + from_b, settings=stop_after(10))
    weir.run(tables + from_b + from_a)
    assert visible(tmp_path / "out") == list(range(200))


def test_a_job_that_never_read_a_record_gives_way(weir, tmp_path):
    weir.run(COPY.replace("SELECT n", "SELECT n / 0"), status=1)
    weir.run(COPY.replace("'out'", "'other'"))
    assert visible(tmp_path / "other") == list(range(100))


def test_the_state_folder_is_locked_while_the_job_runs(weir, tmp_path):
    sql = COPY.replace("'in'", "'in', 'source.monitor-interval' = '1 s'")
    first = weir.start(sql)
    first.wait_until(lambda: "starting" in first.stderr)
    assert "is locked by a running job" in weir.run(sql, "--fresh", status=1).stderr
    first.stop()
    assert visible(tmp_path / "out") == list(range(100))


def test_what_a_killed_query_has_spilled_is_removed_by_the_next_run(weir, tmp_path):
    spills = tmp_path / "spills"
    foreign = spills / "weir-spill-theirs"
    foreign.mkdir(parents=True)
    env = {"TMPDIR": str(spills)}
    endless = TOTALS.replace("'in'", "'in', 'source.monitor-interval' = '1 s'")
    query = weir.start(endless, settings={"debug.evict-always": True}, env=env)
    query.wait_until(lambda: list(spills.glob("*/contents/*.sst")))
    weir.run("SELECT 1;", env=env)
    assert list(spills.glob("*/contents/*.sst"))
    query.kill()
    weir.run("SELECT 1;", env=env)
    assert list(spills.iterdir()) == [foreign]


def test_a_job_with_a_huge_plan_stops_cleanly(weir, tmp_path):
    """Planning it gives back huge pages, which starts a thread before signals are watched."""
    wanted = ", ".join(f"{n} + 0" for n in range(60_000))
    sql = COPY.replace("'in'", "'in', 'source.monitor-interval' = '1 s'")
    job = weir.start(sql.replace("FROM numbers", f"FROM numbers WHERE n IN ({wanted})"))
    job.wait_until(lambda: "starting" in job.stderr)
    assert "stopping after a last checkpoint" in job.stop().stderr


def test_fresh_removes_nothing_but_the_state(weir, tmp_path):
    weir.run(COPY, "--state-dir", ".", settings=stop_after(10))
    weir.run(COPY, "--state-dir", ".", "--fresh")
    assert (tmp_path / "in/a.json").exists()
    assert visible(tmp_path / "out") == sorted([*range(10), *range(100)])


@pytest.mark.parametrize("victim", ["0.delta", "1.delta", "3.delta"])
@pytest.mark.parametrize("harm", ["flip", "cut"])
def test_a_damaged_checkpoint_is_named(weir, tmp_path, victim, harm):
    for _ in range(2):
        weir.run(TOTALS, "--state-dir", "kept", settings=stop_after(30))
    path = tmp_path / "kept/weir-state" / victim
    data = path.read_bytes()
    path.write_bytes(data[:-3] if harm == "cut" else data[:20] + bytes([data[20] ^ 1]) + data[21:])
    run = weir.run(TOTALS, "--state-dir", "kept", status=1)
    assert f"kept/weir-state/{victim} is damaged" in run.stderr
    assert run.stdout == ""


@pytest.mark.parametrize("victim", ["0.delta", "2.delta", "3.delta"])
def test_a_missing_checkpoint_is_named(weir, tmp_path, victim):
    for _ in range(2):
        weir.run(TOTALS, "--state-dir", "kept", settings=stop_after(30))
    (tmp_path / "kept/weir-state" / victim).unlink()
    assert victim in weir.run(TOTALS, "--state-dir", "kept", status=1).stderr
