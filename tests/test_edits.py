"""What becomes of a job's state when its script is edited."""

import json
import re
import shutil
import signal

import pytest

from tests.folders import folder_bytes
from tests.kafka_tables import EARLIEST, OFTEN, table
from tests.stateful_job import net_rows

CONSENT = "--allow-state-loss"
KEYS = 10
ORDERS = """
CREATE TABLE orders (id INT, k INT, n INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts)
WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = 'json');
"""
SUMS = "SELECT k, SUM(n) FROM orders GROUP BY k"
UPSERT = {"connector": "upsert-kafka", "format": None, "key.format": "json", "value.format": "json"}
KEYED = "k INT, total INT, PRIMARY KEY (k) NOT ENFORCED"


def order(i):
    """Keys 8 and 9 do not come after the first 40 orders."""
    time = f"2024-01-01 00:{i // 60:02}:{i % 60:02}"
    return {"id": i, "k": i % KEYS if i < 40 else i % 8, "n": i, "ts": time}


def sums(count=100):
    return {k: sum(i for i in range(count) if order(i)["k"] == k) for k in range(KEYS)}


def sum_rows(count=100):
    return dict.fromkeys(sums(count).items(), 1)


@pytest.fixture(autouse=True)
def orders(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.json").write_text("".join(json.dumps(order(i)) + "\n" for i in range(100)))


def insert(name, query, columns="k INT, total INT"):
    return f"""CREATE TABLE {name} ({columns})
        WITH ('connector' = 'filesystem', 'path' = '{name}', 'format' = 'debezium-json');
        INSERT INTO {name} {query};"""


def run_partly(weir, sql, *arguments, count=50, **options):
    settings = {"execution.stop-after-records": count} | options.pop("settings", {})
    return weir.run(sql, *arguments, settings=settings, **options)


def preview(weir, sql, *arguments):
    (weir.folder / "job.sql").write_text(sql)
    process = weir.spawn("explain", "job.sql", "--state-dir", ".weir/job", *arguments).wait(None)
    text = process.stdout
    assert process.returncode == (1 if "would be refused" in text else 0), process.stderr
    return text[text.rindex("\n\n") :]


def losses(text):
    return re.findall(r"^! (drops|starts empty|starts|adds|changes|removes) +(\w+)", text, re.M)


def test_renaming_reordering_and_tuning_keep_the_totals(weir, tmp_path):
    counts = insert("counts", "SELECT k, COUNT(*) FROM orders GROUP BY k", "k INT, c BIGINT")
    run_partly(weir, ORDERS + insert("out", SUMS) + counts)
    edited = (
        ORDERS.replace("id INT,", "unused STRING, id INT,")
        .replace("orders", "sales")
        .replace("'json'", "'json', 'json.ignore-parse-errors' = 'true'")
        + counts.replace("orders", "sales")
        + "create view v as select n as amount, k as shop from sales;"
        + insert("out", "select shop, sum( amount ) as t from v as w group by shop")
    )
    resumed = weir.run(edited, settings={"parallelism.default": 3})
    assert "resuming" in resumed.stderr
    assert "edited" not in resumed.stderr
    assert net_rows(tmp_path / "out") == sum_rows()


@pytest.mark.parametrize("workers", [1, 3])
def test_a_new_sink_behind_an_aggregate_is_sent_all_totals(weir, tmp_path, workers):
    run_partly(weir, ORDERS + insert("out", SUMS))
    doubled = insert("more", "SELECT k, 2 * SUM(n) FROM orders GROUP BY k HAVING SUM(n) > 69")
    resumed = weir.run(
        ORDERS + doubled + insert("out", SUMS), "-D", f"parallelism.default={workers}"
    )
    assert "it is sent the whole result so far" in resumed.stderr
    assert net_rows(tmp_path / "out") == sum_rows()
    assert net_rows(tmp_path / "more") == {(k, 2 * s): 1 for k, s in sums().items() if s > 69}


@pytest.mark.parametrize(
    "point", ["delta-synced:1", "published:1", "delta-synced:2", "published:2"]
)
def test_a_new_sink_is_sent_the_totals_once_despite_a_crash(weir, tmp_path, point):
    view = ORDERS + "CREATE VIEW sums AS SELECT k, s + 0 FROM (" + SUMS + ") AS t (k, s);"
    first = insert("out", "SELECT * FROM sums")
    run_partly(weir, view + first)
    edited = view + first + insert("more", "SELECT * FROM sums")
    run_partly(weir, edited, count=10, env={"WEIR_CRASH_AT": point}, status=-signal.SIGKILL)
    weir.run(edited)
    assert net_rows(tmp_path / "out") == net_rows(tmp_path / "more") == sum_rows()


def test_new_operators_behind_an_aggregate_are_built_from_its_totals(weir, tmp_path):
    run_partly(weir, ORDERS + insert("out", SUMS))
    overall = f"SELECT COUNT(*), MIN(s) FROM ({SUMS}) AS t (k, s)"
    weir.run(ORDERS + insert("out", SUMS) + insert("overall", overall, "c BIGINT, least INT"))
    assert net_rows(tmp_path / "overall") == {(KEYS, min(sums().values())): 1}


def test_a_computed_column_and_a_filter_keep_the_totals(weir):
    query = ORDERS + "SELECT k, SUM(n) AS total, COUNT(*) AS c FROM orders GROUP BY k;"
    run_partly(weir, query, "--state-dir", "kept")
    edited = query.replace("SELECT k,", "SELECT COUNT(*) * 2 AS twice, k,").replace(
        "GROUP BY k", "GROUP BY k HAVING k < 3"
    )
    changes = weir.run(edited, "--state-dir", "kept", "--format", "json").changes()
    assert {c["row"]["k"]: c["row"]["total"] for c in changes} == {k: sums()[k] for k in range(3)}


TOP = """SELECT {} FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY k ORDER BY n) r FROM orders)
    WHERE r < 3"""
JOINED = "FROM orders a JOIN orders b ON a.k = b.k"
TWO_OVERS = """SELECT MAX({}) FROM (SELECT SUM(n) OVER (PARTITION BY k ORDER BY ts) AS by_key,
    SUM(n) OVER (PARTITION BY id ORDER BY ts) AS by_id FROM orders)"""
TWO_COUNTS = """SELECT MAX({}) FROM
    (SELECT c, COUNT(*) d FROM (SELECT COUNT(*) c FROM orders GROUP BY k) GROUP BY c)"""
OVER = "SELECT SUM(n) OVER (PARTITION BY k ORDER BY ts) FROM orders"
SESSIONS = """SELECT {} FROM TABLE(SESSION(TABLE orders PARTITION BY k, DESCRIPTOR(ts),
    INTERVAL '1' HOUR)) GROUP BY k, window_start, window_end"""


def preview_of_query(weir, before, after, edit_tables=lambda tables: tables):
    run_partly(weir, f"{ORDERS}{before};", "--state-dir", ".weir/job", count=5)
    return preview(weir, f"{edit_tables(ORDERS)}{after};")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "SELECT SUM(n), COUNT(DISTINCT id), COUNT(DISTINCT n) FROM orders GROUP BY k, id",
            "SELECT COUNT(DISTINCT n), COUNT(DISTINCT id), SUM(n) FROM orders GROUP BY id, k",
        ),
        (
            "SELECT SUM((n + 1) * 2) FROM orders WHERE k > 1 AND id > 2",
            "SELECT SUM(m * 2) FROM (SELECT n + 1 AS m, k FROM orders WHERE id > 2) WHERE k > 1",
        ),
        (TOP.format("k, n"), TOP.format("n + k AS x") + " AND n > 5"),
        (f"SELECT a.n, b.n {JOINED}", f"SELECT b.n * 2 AS x, a.n AS y {JOINED}"),
        (
            "SELECT n + 1 AS x, ts FROM orders ORDER BY ts",
            "SELECT n + 1 AS y, ts FROM orders ORDER BY ts",
        ),
        (SESSIONS.format("LAST_VALUE(n), SUM(id)"), SESSIONS.format("SUM(id), LAST_VALUE(n)")),
    ],
)
def test_state_outlasts_an_edit_that_leaves_its_meaning(weir, before, after):
    def widen(tables):
        return tables.replace("id INT,", "extra ROW<a INT>, now AS PROCTIME(), id INT,")

    text = preview_of_query(weir, before, after, widen)
    assert "lose nothing" in text
    assert "drops" not in text
    weir.run(widen(ORDERS) + after + ";", "--state-dir", ".weir/job")


@pytest.mark.parametrize(
    ("before", "after", "old", "new"),
    [
        (SUMS, SUMS.replace("SUM(n)", "SUM(id)"), "", ""),
        (SUMS, SUMS.replace("GROUP", "WHERE n > 1 GROUP"), "", ""),
        (SUMS, SUMS, "n INT", "n DECIMAL(10, 2)"),
        (SUMS, SUMS, "'json'", "'debezium-json'"),
        (OVER, OVER, ", WATERMARK FOR ts AS ts", ""),
        (TOP.format("k, n"), TOP.format("k, n, id"), "", ""),
        (f"SELECT a.n {JOINED}", f"SELECT b.n {JOINED}", "", ""),
        (TWO_OVERS.format("by_key"), TWO_OVERS.format("by_id"), "", ""),
        (TWO_COUNTS.format("c"), TWO_COUNTS.format("d"), "", ""),
        (
            "SELECT n + 1 AS x, ts FROM orders ORDER BY ts",
            "SELECT id + 1 AS x, ts FROM orders ORDER BY ts",
            "",
            "",
        ),
        (
            "SELECT n FROM orders JOIN (VALUES (1), (2)) v (x) ON k = x",
            "SELECT n FROM orders JOIN (VALUES (1), (3)) v (x) ON k = x",
            "",
            "",
        ),
    ],
)
def test_state_is_not_reused_for_another_meaning(weir, before, after, old, new):
    text = preview_of_query(weir, before, after, lambda tables: tables.replace(old, new))
    assert "! drops" in text
    assert "would be refused" in text


def test_an_aggregate_is_kept_whether_or_not_a_filter_is_pushed_below_it(weir, tmp_path):
    view = ORDERS + "CREATE VIEW v AS SELECT k, n, id + 1 AS next_id FROM orders;"
    first = insert("out", "SELECT k, SUM(n) FROM v WHERE k < 99 GROUP BY k")
    run_partly(weir, view + first)
    weir.run(view + first + insert("ids", "SELECT k, next_id FROM v"))
    assert net_rows(tmp_path / "out") == sum_rows()
    assert len(net_rows(tmp_path / "ids")) == 50


@pytest.mark.parametrize(
    ("view", "after"),
    [
        (TOP.format("k, n, id AS x"), "SELECT k, n FROM v"),
        (
            "SELECT a.k, b.n, b.k AS x FROM orders a JOIN orders b ON a.id = b.id + 50",
            "SELECT k, n FROM v WHERE n > 9",
        ),
        (
            "SELECT k, SUM(n) OVER (PARTITION BY k ORDER BY ts) AS n, id AS x FROM orders",
            "SELECT k, n FROM v",
        ),
    ],
)
def test_stored_rows_outlast_another_pruning_and_other_filters(weir, tmp_path, view, after):
    """One sink goes that read a column more, and one comes that reads the table beside the view."""
    kept = ORDERS + f"CREATE VIEW v AS {view};" + insert("out", after)
    weir.run(kept, "--state-dir", "whole")
    expected = net_rows(tmp_path / "out")
    shutil.rmtree(tmp_path / "out")
    run_partly(weir, kept + insert("wide", "SELECT k, x FROM v"))
    edited = kept + insert("times", "SELECT id, MINUTE(ts) FROM orders", "id INT, m BIGINT")
    assert "lose nothing" in preview(weir, edited)
    run_partly(weir, edited, count=20)
    weir.run(edited)
    assert net_rows(tmp_path / "out") == expected != {}


def test_tables_of_one_location_keep_their_own_positions_and_totals(weir, tmp_path):
    (tmp_path / "in/b.json").write_text('{"k":0,"n":1,"ts":"2024-01-01 00:00:00"}\n' * 100)
    tables = ORDERS + "".join(
        f"CREATE TABLE {name} WITH ('source.path.regex-pattern' = '.*/{name}.json') LIKE orders;"
        for name in "ab"
    )
    from_a, from_b = (insert(f"of_{name}", SUMS.replace("orders", name)) for name in "ab")
    run_partly(weir, tables + from_a + from_b, settings={"execution.batch-rows": 7})
    assert ("drops", "source") in losses(preview(weir, tables + from_b))
    run_partly(weir, tables + from_b + from_a, count=20)
    weir.run(tables + from_b, CONSENT)
    assert net_rows(tmp_path / "of_b") == {(0, 100): 1}


@pytest.mark.parametrize(
    "consent",
    [
        (CONSENT,),
        ("-D", "execution.state-recovery.ignore-unclaimed-state=true"),
        ("-D", "execution.savepoint.ignore-unclaimed-state=true"),
    ],
)
def test_losing_state_needs_consent(weir, tmp_path, consent):
    kept = ORDERS + insert("out", SUMS)
    run_partly(weir, kept + insert("most", SUMS.replace("SUM", "MAX")))
    edited = kept + insert("least", SUMS.replace("SUM", "MIN"))
    refused = weir.run(edited, status=1).stderr
    assert losses(refused) == [("drops", "aggregate"), ("starts empty", "aggregate")]
    assert "MAX(n) by k" in refused
    assert CONSENT in refused
    assert not (tmp_path / "least").exists()
    run_partly(weir, edited, *consent, count=10)
    weir.run(edited)
    assert net_rows(tmp_path / "out") == sum_rows()
    assert min(least for _, least in net_rows(tmp_path / "least")) == 50


def test_a_new_source_needs_consent(weir, tmp_path):
    run_partly(weir, ORDERS + insert("out", SUMS))
    numbers = "CREATE TABLE g (n INT) WITH ('connector' = 'datagen', 'number-of-rows' = '3');"
    edited = ORDERS + numbers + insert("out", SUMS) + insert("made", "SELECT n, n FROM g")
    assert losses(weir.run(edited, status=1).stderr) == [("starts", "source")]
    weir.run(edited, CONSENT)
    assert sum(net_rows(tmp_path / "made").values()) == 3


def test_dropped_state_leaves_the_disk_and_does_not_come_back(weir, tmp_path):
    def database_bytes():
        return folder_bytes(tmp_path / ".weir/job/weir-state/rocksdb", "*.sst")

    endless = ORDERS.replace("'json'", "'json', 'source.monitor-interval' = '50 ms'")
    kept = endless + insert("out", SUMS)
    bulky = """SELECT COUNT(DISTINCT SHA512(CAST(id * 100 + x AS STRING))), 0
        FROM orders, UNNEST(ARRAY[{}]) t (x)"""
    whole = kept + insert("bulk", bulky.format(",".join(map(str, range(100)))), "c BIGINT, z INT")
    settings = OFTEN | {"state.apply-interval": "10 ms"}
    job = weir.start(whole, settings=settings)
    job.wait_until(lambda: database_bytes() > 600_000)
    job.stop()
    job = weir.start(kept, CONSENT, settings=settings)
    job.wait_until(lambda: 0 < database_bytes() < 100_000)
    job.stop()
    job = weir.start(whole, CONSENT)
    job.wait_until(lambda: "resuming" in job.stderr)
    job.stop()
    listing = json.loads(weir.spawn("state", "job.sql", "--format", "json").wait().stdout)
    assert max(operator["entries"] for operator in listing["operators"]) == KEYS


def test_a_sink_that_would_get_unknown_retractions_needs_consent(weir):
    view = ORDERS + f"CREATE VIEW top AS {TOP.format('k, n')};"
    first = insert("out", "SELECT * FROM top")
    run_partly(weir, view + first)
    refused = weir.run(view + first + insert("more", "SELECT * FROM top"), status=1).stderr
    assert losses(refused) == [("adds", "sink")]
    assert "retractions of rows that it was never sent" in refused


def test_a_removed_sink_must_have_published_its_rows(weir, tmp_path):
    kept = ORDERS + insert("out", SUMS)
    whole = kept + insert("copy", "SELECT k, id FROM orders")
    crash = {"WEIR_CRASH_AT": "delta-renamed:2"}
    run_partly(weir, whole, env=crash, status=-signal.SIGKILL)
    assert losses(weir.run(kept, status=1).stderr) == [("removes", "sink")]
    run_partly(weir, whole, count=1)
    assert len(net_rows(tmp_path / "copy")) > 1
    assert "removes" in weir.run(kept).stderr
    assert net_rows(tmp_path / "out") == sum_rows()


def test_explain_reads_the_state_of_a_running_job_and_changes_nothing(weir, tmp_path):
    endless = ORDERS.replace("'json'", "'json', 'source.monitor-interval' = '1 s'")
    assert "no state" in preview(weir, endless + insert("out", SUMS))
    assert not (tmp_path / ".weir").exists()
    job = weir.start(endless + insert("out", SUMS), settings=OFTEN)
    job.wait_until((tmp_path / ".weir/job/weir-state/1.delta").exists)
    unreachable = """CREATE TABLE t (k INT, total INT) WITH ('connector' = 'kafka', 'topic' = 't',
        'properties.bootstrap.servers' = 'none.invalid:9092', 'format' = 'debezium-json');"""
    text = preview(weir, endless + unreachable + insert("out", SUMS) + f"INSERT INTO t {SUMS};")
    assert re.search(r"keeps +aggregate SUM\(n\) by k\n", text)
    assert re.search(r"adds +sink t ", text)
    assert "lose nothing" in text
    changed = endless + insert("out", SUMS.replace("SUM", "MAX"))
    assert "would be refused" in preview(weir, changed)
    assert "with the losses" in preview(weir, changed, CONSENT)
    job.stop()
    assert net_rows(tmp_path / "out") == sum_rows()


class KafkaJob:
    """Copies orders to some topics, and writes their sums to others."""

    def __init__(self, weir, kafka):
        self.weir, self.kafka = weir, kafka
        self.source = kafka.topic()
        kafka.produce(self.source, map(order, range(100)))

    def script(self, copies=(), totals=(), query=SUMS):
        sql = table(self.kafka, "orders", self.source, EARLIEST, "id INT, k INT, n INT")
        for i, topic in enumerate(copies):
            sql += table(self.kafka, f"c{i}", topic) + f"INSERT INTO c{i} SELECT id FROM orders;"
        for i, topic in enumerate(totals):
            sql += table(self.kafka, f"t{i}", topic, UPSERT, KEYED) + f"INSERT INTO t{i} {query};"
        return sql

    def run(self, sql, count, *arguments, crash_at=None, status=0):
        """With no checkpoint but the first and the last."""
        return run_partly(
            self.weir,
            sql,
            *arguments,
            count=count,
            settings={"execution.checkpointing.interval": "1 min"},
            env={"WEIR_CRASH_AT": crash_at} if crash_at else {},
            status=-signal.SIGKILL if crash_at else status,
        )

    def ids(self, topic):
        return [row["id"] for row in self.kafka.read_json(topic)]

    def totals(self, topic):
        return {row["k"]: row["total"] for row in self.kafka.read_json(topic)}


def test_kafka_sinks_come_and_go_between_crashes(weir, kafka):
    job = KafkaJob(weir, kafka)
    first, second = kafka.topic(), kafka.topic()
    one, both = job.script([first]), job.script([first, second])
    job.run(one, 20, crash_at="transaction-committed:2")
    job.run(both, 20, crash_at="transaction-committed:1")
    job.run(both, 20, crash_at="transaction-committed:2")
    job.run(one, 20, crash_at="marker-sent:2")
    job.run(one, 60)
    assert job.ids(first) == list(range(100))
    assert job.ids(second) == list(range(20, 40))
    assert "holds no state" in job.run(one, 1, "--state-dir", "empty", status=1).stderr


def test_a_new_kafka_source_begins_where_its_options_say(weir, kafka):
    job = KafkaJob(weir, kafka)
    first, second, added = kafka.topic(), kafka.topic(), kafka.topic()
    kafka.produce(added, map(order, range(10)))
    job.run(job.script([first]), 100)
    start = {
        "scan.startup.mode": "specific-offsets",
        "scan.startup.specific-offsets": "partition:0,offset:7",
    }
    edited = job.script([first]) + table(kafka, "added", added, start)
    edited += table(kafka, "late", second) + "INSERT INTO late SELECT id FROM added;"
    job.run(edited, 3, CONSENT)
    assert job.ids(second) == [7, 8, 9]


def test_an_edited_copy_of_older_state_is_refused(weir, kafka, tmp_path):
    job = KafkaJob(weir, kafka)
    first, second = kafka.topic(), kafka.topic()
    job.run(job.script([first]), 20)
    shutil.copytree(tmp_path / ".weir/job", tmp_path / "copy")
    both = job.script([first, second])
    job.run(both, 20)
    assert "marker" in job.run(both, 20, "--state-dir", "copy", status=1).stderr


def test_upsert_sinks_converge_after_an_edit(weir, kafka):
    job = KafkaJob(weir, kafka)
    first, second = kafka.topic(), kafka.topic()
    job.run(job.script(totals=[first]), 50)
    job.run(job.script(totals=[first, second], query=SUMS.replace("SUM(n)", "SUM(n) + 1")), 50)
    assert job.totals(first) == job.totals(second) == {k: s + 1 for k, s in sums().items()}
