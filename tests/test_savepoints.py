"""`weir savepoint`, `weir run --from-savepoint` and `weir state`."""

import json
import shutil
import signal

import pytest

from tests import stateful_job
from tests.kafka_tables import EARLIEST, OFTEN, committed_ids, copy, records, table
from tests.stateful_job import MIDWAY, net_rows, take_totals
from tests.stored_job import stop_after

pytestmark = pytest.mark.usefixtures("numbers")

TABLES = """
CREATE TABLE numbers (n INT) WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = 'json');
CREATE TABLE sums (k INT, total INT)
WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'debezium-json');
"""
SUMS = TABLES + "INSERT INTO sums SELECT MOD(n, 3) AS k, SUM(n) FROM numbers GROUP BY MOD(n, 3);"
ENDLESS_SUMS = SUMS.replace("'in'", "'in', 'source.monitor-interval' = '20 ms'")
FROM_SAVED = ("--from-savepoint", "saved")


def sums(count=100):
    return {(k, sum(range(k, count, 3))): 1 for k in range(3)}


@pytest.fixture
def saved(weir, tmp_path, numbers):
    """Of the sums after 30 numbers. The job's own state is gone."""
    weir.run(SUMS, settings=stop_after(30))
    weir.spawn("savepoint", "job.sql", "saved").wait()
    shutil.rmtree(tmp_path / ".weir")
    return tmp_path / "saved"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def listing(weir, place):
    return json.loads(weir.spawn("state", place, "--format", "json").wait().stdout)


def dump(weir, place, *arguments):
    return weir.spawn("state", place, "--dump", *arguments).wait().changes()


@pytest.mark.parametrize(
    "sql", [stateful_job.STREAMING, stateful_job.BATCH], ids=["stream", "batch"]
)
def test_every_operator_is_saved_shown_and_restored(weir, tmp_path, sql):
    stateful_job.write_input(tmp_path)
    weir.run(sql, "--state-dir", "whole")
    expected = take_totals(tmp_path)
    weir.run(sql, settings=MIDWAY)
    take_totals(tmp_path)
    weir.spawn("savepoint", ".weir/job", "first").wait()
    (tmp_path / "first").rename(tmp_path / "saved")
    shutil.rmtree(tmp_path / ".weir")
    before = contents(tmp_path / "saved")

    entries = dump(weir, "saved")
    assert [entry for entry in entries if "hex" in entry["key"] or "hex" in entry["value"]] == []
    assert len(entries) == sum(item["entries"] for item in listing(weir, "saved")["operators"])
    for workers in (1, 3):
        arguments = (*FROM_SAVED, "--state-dir", f"with-{workers}")
        weir.run(sql, *arguments, settings={"parallelism.default": workers})
        assert take_totals(tmp_path) == expected
    assert contents(tmp_path / "saved") == before


def test_savepoints_of_a_running_job_are_each_a_true_answer(weir, tmp_path):
    sql = """
        CREATE TABLE numbers (n BIGINT) WITH ('connector' = 'datagen', 'rows-per-second' = '20000',
            'fields.n.kind' = 'sequence', 'fields.n.start' = '0', 'fields.n.end' = '99999999');
        CREATE TABLE nowhere (k BIGINT, total BIGINT) WITH ('connector' = 'blackhole');
        INSERT INTO nowhere SELECT MOD(n, 500) AS k, SUM(n) FROM numbers GROUP BY MOD(n, 500);
    """
    busy = {"execution.checkpointing.interval": "10 ms", "state.apply-interval": "20 ms"}
    job = weir.start(sql, settings=busy | {"parallelism.default": 1})
    job.wait_until(lambda: list(tmp_path.glob(".weir/job/weir-state/rocksdb/*.sst")))
    assert listing(weir, ".weir/job")["status"] == "running"
    for attempt in range(5):
        weir.spawn("savepoint", ".weir/job", f"saved-{attempt}").wait()
    job.stop()
    for attempt in range(5):
        values = [entry["value"] for entry in dump(weir, f"saved-{attempt}")]
        count = sum(value.get("position", 0) - value.get("start", 0) for value in values)
        assert sum(value.get("COUNT(*)", 0) for value in values) == count
        assert sum(value.get("SUM(n)", 0) for value in values) == sum(range(count))


@pytest.mark.parametrize(
    "point", ["savepoint-staged:1", "delta-synced:1", "published:1", "published:2"]
)
def test_the_same_command_resumes_after_a_crash(weir, tmp_path, saved, point):
    crash = {"WEIR_CRASH_AT": point}
    weir.run(SUMS, *FROM_SAVED, settings=stop_after(20), env=crash, status=-signal.SIGKILL)
    weir.run(SUMS, *FROM_SAVED, settings=stop_after(20))
    assert "resuming" in weir.run(SUMS, *FROM_SAVED).stderr
    assert "already finished" in weir.run(SUMS, *FROM_SAVED).stderr
    assert net_rows(tmp_path / "out") == sums()


def test_the_same_command_resumes_once_the_savepoint_is_deleted(weir, tmp_path, saved):
    sql = "SET 'execution.state-recovery.path' = 'saved';" + SUMS
    weir.run(sql, settings=stop_after(20))
    shutil.rmtree(saved)
    assert "no savepoint" in weir.run(sql, "--state-dir", "other", status=1).stderr
    assert (
        "lose nothing" in weir.spawn("explain", "job.sql", "--state-dir", ".weir/job").wait().stdout
    )
    weir.run(sql)
    assert net_rows(tmp_path / "out") == sums()


def test_a_savepoint_replaces_later_state_with_a_warning(weir, tmp_path):
    def position():
        return listing(weir, "job.sql")["operators"][0]["splits"][0]["position"]

    weir.run(SUMS, settings=stop_after(30))
    weir.spawn("savepoint", "job.sql", "saved").wait()
    assert "may repeat" not in weir.run(SUMS, *FROM_SAVED, settings=stop_after(1)).stderr
    just_after = position()
    weir.run(SUMS, *FROM_SAVED, settings=stop_after(20))
    assert position() > just_after
    assert "may repeat" in weir.run(SUMS, *FROM_SAVED, "--fresh", settings=stop_after(1)).stderr
    assert position() == just_after


@pytest.mark.parametrize("pattern", ["*.delta", "3.delta"])
def test_a_savepoint_does_not_cover_up_the_loss_of_later_state(weir, tmp_path, saved, pattern):
    rarely = {"execution.checkpointing.interval": "1 h"}
    weir.run(SUMS, *FROM_SAVED, settings=stop_after(20) | rarely)
    for path in (tmp_path / ".weir/job/weir-state").glob(pattern):
        path.unlink()
    assert "3.delta" in weir.run(SUMS, *FROM_SAVED, status=1).stderr
    assert net_rows(tmp_path / "out") == sums(50)
    assert "starting from" in weir.run(SUMS, *FROM_SAVED, "--fresh").stderr


def await_commit_of(weir, job, count):
    def committed_count():
        entries = weir.spawn("state", ".weir/job", "--dump").wait(None).changes()
        return sum(entry["value"].get("COUNT(*)", 0) for entry in entries)

    job.wait_until(lambda: committed_count() == count)


def add_a_number(folder):
    (folder / "b.json").write_text('{"n":100}\n')
    (folder / "b.json").rename(folder / "in/b.json")


def start_and_stop_at_savepoint(weir, state_folder):
    job = weir.start(ENDLESS_SUMS, *FROM_SAVED, "--state-dir", state_folder)
    job.wait_until(lambda: "starting from" in job.stderr)
    job.stop()


@pytest.mark.parametrize("state_folder", ["empty", "earlier", ".weir/job"])
def test_rows_that_a_killed_job_had_committed_are_published(weir, tmp_path, state_folder):
    job = weir.start(ENDLESS_SUMS, settings=OFTEN)
    await_commit_of(weir, job, 100)
    job.popen.send_signal(signal.SIGSTOP)
    shutil.copytree(tmp_path / ".weir/job", tmp_path / "earlier")
    job.popen.send_signal(signal.SIGCONT)
    add_a_number(tmp_path)
    await_commit_of(weir, job, 101)
    job.kill()
    weir.spawn("savepoint", "job.sql", "saved").wait()
    assert net_rows(tmp_path / "out") == {}
    start_and_stop_at_savepoint(weir, state_folder)
    assert net_rows(tmp_path / "out") == sums(101)


def test_rows_that_only_the_marker_vouches_for_are_published(weir, tmp_path, kafka):
    sql = table(kafka, "copied", kafka.topic(), columns="n INT")
    sql += SUMS + "INSERT INTO copied SELECT n FROM numbers;"
    weir.run(sql, settings=stop_after(30))
    weir.spawn("savepoint", "job.sql", "saved").wait()
    settings = stop_after(20) | {"execution.checkpointing.interval": "5 min"}
    for arguments, point in [((), "transaction-committed:2"), (FROM_SAVED, "savepoint-staged:1")]:
        crash = {"WEIR_CRASH_AT": point}
        weir.run(sql, *arguments, settings=settings, env=crash, status=-signal.SIGKILL)
    assert net_rows(tmp_path / "out") == sums(50)


def test_a_savepoint_outlives_the_part_files_that_were_open(weir, tmp_path):
    job = weir.start(ENDLESS_SUMS, settings=OFTEN)
    await_commit_of(weir, job, 100)
    weir.spawn("savepoint", "job.sql", "saved").wait()
    job.stop()
    assert net_rows(tmp_path / "out") == sums()
    shutil.rmtree(tmp_path / "out")
    for state_folder in ("empty", ".weir/job"):
        start_and_stop_at_savepoint(weir, state_folder)
    assert list((tmp_path / "out").iterdir()) == []


def test_a_job_whose_open_part_another_copy_has_published_says_so(weir, tmp_path):
    job = weir.start(ENDLESS_SUMS, settings=OFTEN)
    await_commit_of(weir, job, 100)
    weir.spawn("savepoint", "job.sql", "saved").wait()
    start_and_stop_at_savepoint(weir, "other")
    add_a_number(tmp_path)
    assert "another copy of the job has published" in job.wait(1).stderr
    assert net_rows(tmp_path / "out") == sums()


def test_a_job_does_not_go_on_without_rows_that_a_savepoint_has_cut_off(weir, tmp_path):
    job = weir.start(ENDLESS_SUMS, settings=OFTEN | {"parallelism.default": 1})
    await_commit_of(weir, job, 100)
    weir.spawn("savepoint", "job.sql", "saved").wait()
    add_a_number(tmp_path)
    await_commit_of(weir, job, 101)
    job.kill()
    weir.spawn("savepoint", "job.sql", "later").wait()
    crash = {"WEIR_CRASH_AT": "savepoint-staged:1"}
    weir.run(ENDLESS_SUMS, *FROM_SAVED, "--state-dir", "other", env=crash, status=-signal.SIGKILL)
    (part,) = tmp_path.glob("out/part-*")
    for arguments in [(), ("--from-savepoint", "later", "--state-dir", "third")]:
        said = weir.run(ENDLESS_SUMS, *arguments, status=1).stderr
        assert f"{part.name} has been published with {part.stat().st_size} bytes" in said
    weir.run(ENDLESS_SUMS, *FROM_SAVED, "--state-dir", "other", settings=stop_after(1))
    assert net_rows(tmp_path / "out") == sums(101)


def test_an_edit_is_judged_against_the_savepoint(weir, tmp_path, saved):
    edited = SUMS.replace("SUM(n)", "MAX(n)")
    assert "! drops" in weir.run(edited, *FROM_SAVED, status=1).stderr
    assert "would be refused" in weir.spawn("explain", "job.sql", *FROM_SAVED).wait(1).stdout
    weir.run(SUMS.replace("'out'", "'other'"), *FROM_SAVED)
    assert net_rows(tmp_path / "other") == sums()


def test_a_script_goes_on_with_the_job_that_was_saved(weir, tmp_path):
    sql = (
        TABLES
        + """CREATE TABLE copied WITH ('path' = 'copied') LIKE numbers (OVERWRITING OPTIONS);
        INSERT INTO copied SELECT n FROM numbers;
        INSERT INTO sums SELECT MOD(n, 3), SUM(n) FROM copied GROUP BY MOD(n, 3);"""
    )
    for _ in range(2):
        weir.run(sql, settings=stop_after(60) | {"parallelism.default": 1})
    weir.spawn("savepoint", "job.sql", "saved").wait()
    weir.run(sql, *FROM_SAVED, "--state-dir", "elsewhere")
    assert net_rows(tmp_path / "out") == sums()


def test_each_damaged_file_of_a_savepoint_is_named(weir, tmp_path, saved):
    weir.run(SUMS, "--state-dir", "own", settings=stop_after(1))
    own = contents(tmp_path / "own/weir-state")
    for path, sound in contents(saved).items():
        middle = len(sound) // 2
        flipped = (
            sound[:middle] + bytes([sound[middle] ^ 0x80 if sound else 0]) + sound[middle + 1 :]
        )
        for damaged in {flipped, sound[:middle]} - {sound}:
            path.write_bytes(damaged)
            assert path.name in weir.run(SUMS, *FROM_SAVED, "--state-dir", "own", status=1).stderr
        assert path.name in weir.spawn("state", "saved").wait(1).stderr
        path.write_bytes(sound)
    assert contents(tmp_path / "own/weir-state") == own


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [('"format": 1', '"format": 2', "needs a newer weir"), ("rocksdb/C", "../../C", "is damaged")],
)
def test_an_index_that_is_not_understood_is_refused(weir, saved, old, new, message):
    index = saved / "savepoint.json"
    index.write_text(index.read_text().replace(old, new))
    assert message in weir.run(SUMS, *FROM_SAVED, status=1).stderr


def test_a_savepoint_appears_whole_or_not_at_all(weir, tmp_path):
    weir.run(SUMS, settings=stop_after(30))
    crash = {"WEIR_CRASH_AT": "savepoint-written:1", "TMPDIR": str(tmp_path)}
    weir.spawn("savepoint", "job.sql", "saved", env=crash).wait(-signal.SIGKILL)
    assert not (tmp_path / "saved").exists()
    leftovers = [*tmp_path.glob("weir-snapshot-*"), *tmp_path.glob(".weir-savepoint-*")]
    assert len(leftovers) == 2
    weir.spawn("savepoint", "job.sql", "other", env={"TMPDIR": str(tmp_path)}).wait()
    assert not any(path.exists() for path in leftovers)
    (tmp_path / ".weir/job/weir-state/0.delta").unlink()
    assert (
        ".weir/job/weir-state/0.delta" in weir.spawn("savepoint", "job.sql", "saved").wait(1).stderr
    )
    assert not (tmp_path / "saved").exists()


def test_what_cannot_be_saved_or_restored_is_explained(weir, saved):
    def refusal(*arguments, status=1):
        return weir.spawn(*arguments).wait(status).stderr

    assert "no checkpoint in .weir/job" in refusal("savepoint", "job.sql", "new")
    assert "exists already" in refusal("savepoint", "saved", "in")
    assert "a folder to save it in" in refusal("savepoint", "saved", status=2)
    assert "--from-savepoint" in refusal("run", "job.sql", "--state-dir", "saved", status=2)
    assert "no operator 9" in refusal("state", "saved", "--operator", "9", status=2)
    assert "--state-dir" in weir.run(TABLES + "SELECT 1;", *FROM_SAVED, status=2).stderr
    weir.run(SUMS)
    assert "has finished" in refusal("savepoint", "job.sql", "new")


def test_state_lists_sizes_and_offsets(weir, tmp_path, saved):
    text = weir.spawn("state", "saved").wait().stdout
    position = len("".join(f'{{"n":{n}}}\n' for n in range(30)))
    assert text.startswith("Job job (savepoint), checkpoint 1 of 20")
    assert f"{tmp_path}/in/a.json: byte {position}" in text
    assert "#2 aggregate SUM(n) by" in text
    assert "groups: 3 entries" in text
    assert f"#3 sink sums (files {tmp_path}/out)" in text


def test_state_dumps_sql_values(weir, tmp_path):
    key = {"s": 'é"\n', "d": 1.5, "t": "2024-01-01 00:00:01.000", "a": [1, None], "r": {"b": True}}
    (tmp_path / "in/a.json").write_text(3 * (json.dumps(key | {"n": 4}) + "\n"))
    sql = """
        SET 'table.exec.state.ttl' = '1 d';
        CREATE TABLE t (s STRING, d DECIMAL(5, 2), t TIMESTAMP(3), a ARRAY<INT>, r ROW<b BOOLEAN>,
            n INT) WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = 'json');
        SELECT SUM(n), AVG(n), MAX(s), COUNT(*) FROM t GROUP BY s, d, t, a, r;
    """
    weir.run(sql, "--state-dir", "kept", settings=stop_after(2))
    [entry] = dump(weir, "kept", "--operator", "2")
    assert entry["value"].pop("written_at").startswith("20")
    value = {"COUNT(*)": 2, "SUM(n)": 8, "AVG(n)": 4, "MAX(s)": key["s"]}
    assert entry == {"operator": 2, "table": "groups", "key": key, "value": value}


def test_a_kafka_job_moves_to_another_folder_with_each_row_once(weir, kafka):
    source, sink = kafka.topic(partitions=2), kafka.topic()
    kafka.produce(source, records(range(100)))
    sql = copy(kafka, source, sink, EARLIEST)
    weir.run(sql, settings=stop_after(30))
    weir.spawn("savepoint", "job.sql", "saved").wait()
    assert (
        sum(split["position"] for split in listing(weir, "saved")["operators"][0]["splits"]) == 30
    )

    command = (sql, *FROM_SAVED, "--state-dir", "moved")
    crash = {"WEIR_CRASH_AT": "transaction-committed:1"}
    weir.run(*command, env=crash, status=-signal.SIGKILL)
    weir.run(*command, settings=stop_after(30))
    lost = weir.run(sql, *FROM_SAVED, "--state-dir", "empty", status=1)
    assert "has started from the savepoint before" in lost.stderr
    weir.run(*command, settings=stop_after(40))
    assert committed_ids(kafka, sink) == list(range(100))


def test_state_in_s3_is_saved_and_replaced(weir, tmp_path, s3):
    def on_empty_disk(*arguments, **settings):
        shutil.rmtree(tmp_path / ".weir", ignore_errors=True)
        return weir.spawn(*arguments, settings=s3.settings | settings).wait()

    weir.run(SUMS, settings=s3.settings | stop_after(30))
    on_empty_disk("savepoint", "job.sql", "saved")
    uri = s3.settings["execution.checkpointing.dir"] + "/job"
    assert "groups: 3 entries" in on_empty_disk("state", uri).stdout
    assert "starting from" in on_empty_disk("run", "job.sql", *FROM_SAVED, **stop_after(30)).stderr
    head = s3.get("job/weir.head")
    s3.put("job/weir.head", b"damaged")
    shutil.rmtree(tmp_path / ".weir")
    refused = weir.run(SUMS, *FROM_SAVED, settings=s3.settings, status=1)
    assert "weir.head is damaged" in refused.stderr
    s3.delete("job/weir.head")
    refused = weir.run(SUMS, *FROM_SAVED, settings=s3.settings, status=1)
    assert "weir.head is missing" in refused.stderr
    s3.put("job/weir.head", head)
    assert "resuming" in on_empty_disk("run", "job.sql", *FROM_SAVED).stderr
    assert net_rows(tmp_path / "out") == sums()


def test_a_wrong_key_for_s3_is_not_taken_for_lost_state(weir, s3, saved):
    settings = s3.settings | {"s3.secret-key": "wrong"}
    said = weir.run(SUMS, *FROM_SAVED, settings=settings, status=1).stderr
    assert "Check the keys" in said
    assert "--fresh" not in said


def test_explain_judges_an_edit_by_the_state_in_s3(weir, s3):
    def explain(sql):
        (weir.folder / "job.sql").write_text(sql)
        return weir.spawn("explain", "job.sql", "--state-dir", "empty", settings=s3.settings)

    assert "no state in s3://" in explain(SUMS).wait().stdout
    weir.run(SUMS, settings=s3.settings | stop_after(30))
    assert "lose nothing" in explain(SUMS).wait().stdout
    assert "! drops" in explain(SUMS.replace("SUM(n)", "MAX(n)")).wait(1).stdout
