"""What a script has besides its queries: the list of errors, SHOW and EXPLAIN, batch mode, TTL."""

import json
import re
import time

import pytest

from tests.lookup_jobs import ONE_WORKER, Lookup, partial_cache, redis_options
from tools.sandbox import RedisSandbox
from tools.weir import Process, Weir

NUMBERS = """CREATE TABLE numbers (n INT, k AS MOD(n, 3)) WITH ('connector' = 'datagen',
  'fields.n.kind' = 'sequence', 'fields.n.start' = '1', 'fields.n.end' = '9');
"""
BATCH = "SET 'execution.runtime-mode' = 'batch';\n"

# § marks where an error must point, and no other may be reported.
BROKEN_SCRIPTS = {
    "a current database that is not there": """
        CREATE CATALOG c WITH ('type' = 'generic_in_memory');
        DROP DATABASE c.`default`;
        USE CATALOG c;
        §SHOW TABLES;
        USE nowhere.§db;
        SHOW CURRENT CATALOG;
        SHOW DATABASES;
    """,
    "a job for another cluster": """
        §ADD JAR '/opt/udfs.jar';
        CREATE TEMPORARY §SYSTEM FUNCTION mask AS 'com.example.Mask' LANGUAGE JAVA;
        CREATE §FUNCTION words AS 'udfs.words' LANGUAGE PYTHON;
        CREATE TABLE users (id INT, name STRING) WITH (§'connector' = 'mongodb');
        CREATE TABLE unused (id INT) WITH ('connector' = 'pulsar');
        CREATE TABLE lake (id INT, name STRING)
        WITH ('connector' = 'filesystem', 'path' = 'out', §'format' = 'orc-like');
        CREATE VIEW masked AS SELECT id, mask(name) AS name FROM users;
        SELECT w FROM users, LATERAL TABLE(words(name)) AS t (w);
        INSERT INTO lake SELECT §frob(id), UPPER(§nicate(name)) FROM masked;
    """,
    "a statement set": """
        CREATE TABLE o (n INT) WITH ('connector' = 'blackhole');
        EXECUTE STATEMENT SET BEGIN
        INSERT INTO o SELECT §m FROM numbers;
        INSERT INTO o SELECT n FROM numbers;
        INSERT INTO o SELECT n + §FROM numbers;
        INSERT INTO §gone SELECT §j FROM numbers;
        END;
        SELECT §x;
    """,
    "broken declarations": """
        CREATE TABLE a (n §INTEGRAL) WITH ('connector' = 'print');
        CREATE TABLE b LIKE a;
        CREATE VIEW v AS SELECT * FROM b;
        INSERT INTO a SELECT * FROM v;
        ALTER TABLE §numbers DROP n;
        SELECT k FROM numbers;
        SET §'parallelism.default' = 'many';
        SELECT 1;
    """,
    "a catalog of another kind": """
        CREATE CATALOG warehouse WITH (§'type' = 'hive');
        USE CATALOG warehouse;
        USE sales;
        SELECT * FROM orders JOIN crm.customers ON TRUE;
        SELECT * FROM default_catalog.default_database.§orders;
    """,
    "navigation is no unknown function": """
        SELECT * FROM §gone MATCH_RECOGNIZE (ORDER BY ts MEASURES FIRST(A.n) AS f,
          MATCH_ROWTIME() AS t PATTERN (A) DEFINE A AS LAST(A.n, 1) > 0);
        SELECT GROUPING(k), ROW_NUMBER() OVER (ORDER BY k), CURRENT_DATABASE() FROM §gone;
    """,
    "characters that SQL does not have": """
        SELECT §"n" FROM numbers;
        SELECT * FROM numbers WHERE n > §${LEAST};
        SELECT §m FROM numbers;
    """,
    "a hint that names nothing": """
        SELECT /*+ §LOOKUP('table' = 'other') */ * FROM numbers;
        SELECT /*+ §LOOKUP('table' = 'numbers', 'max-attempts' = '3') */ * FROM numbers;
        SELECT /*+ STATE_TTL(§'numbers' = 'soon') */ COUNT(*) FROM numbers;
    """,
}


@pytest.mark.parametrize("name", BROKEN_SCRIPTS)
def test_all_errors_are_listed_and_none_follows_from_another(weir: Weir, name: str) -> None:
    marked = NUMBERS + BROKEN_SCRIPTS[name]
    wanted = [
        f"{number}:{len(line[: mark.start()].replace('§', '')) + 1}"
        for number, line in enumerate(marked.split("\n"), 1)
        for mark in re.finditer("§", line)
    ]
    for run in (weir.explain, weir.run):
        process = run(marked.replace("§", ""), status=2)
        assert re.findall(r"job.sql:(\d+:\d+): error", process.stderr) == wanted
        assert f"{len(wanted)} errors" in process.stderr
        assert process.stdout == ""


def test_the_list_of_errors_has_an_end(weir: Weir) -> None:
    report = weir.explain("SELECT nope();\n" * 200 + "nope;\n" * 200, status=2).stderr
    assert report.count(": error: ") == 100
    assert "there may be more" in report


def test_set_without_quotes(weir: Weir) -> None:
    query = "SELECT CAST(TIMESTAMP '2024-01-01 12:00:00' AS TIMESTAMP_LTZ(0)) AS t;"
    rows = weir.query(
        f"SET table.local-time-zone=Asia/Tokyo; {query} RESET table.local-time-zone ; {query}",
        settings={"table.local-time-zone": "UTC"},
    )
    assert rows == [{"t": "2024-01-01 03:00:00Z"}, {"t": "2024-01-01 12:00:00Z"}]


def test_explain_ends_with_the_state_that_grows(weir: Weir) -> None:
    def last_line(script: str) -> str:
        return weir.explain(NUMBERS + script).stdout.splitlines()[-1]

    query = "k, COUNT(*) FROM numbers GROUP BY k"
    assert re.search(r"grows without bound in #\d+ aggregate", last_line(f"SELECT {query}"))
    for bounded in (
        "SELECT n FROM numbers",
        f"SET 'table.exec.state.ttl' = '1 h'; SELECT {query}",
        f"SELECT /*+ STATE_TTL('numbers' = '1 d') */ {query}",
    ):
        assert last_line(bounded).startswith("No operator's state grows")


def test_explain_as_a_statement_runs_nothing(weir: Weir) -> None:
    create = """CREATE TABLE o WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'csv')
        AS SELECT n FROM numbers;"""
    plan = weir.explain(NUMBERS + create).stdout
    rows = weir.query(f"{NUMBERS}EXPLAIN CHANGELOG_MODE {create} SHOW TABLES")
    assert rows == [{"result": plan}, {"table name": "numbers"}]
    assert not (weir.folder / "out").exists()


@pytest.mark.parametrize("arguments", [[], ["--state-dir", "state"]])
def test_show_does_not_part_a_job_from_its_state(weir: Weir, arguments: list[str]) -> None:
    (weir.folder / "in.csv").write_text("1\n2\n3\n")
    tables = """CREATE TABLE i (n INT) WITH ('connector' = 'filesystem', 'path' = 'in.csv',
        'format' = 'csv'); CREATE TABLE o WITH ('path' = 'out') LIKE i;"""
    insert = "INSERT INTO o SELECT * FROM i;"
    weir.run(
        f"{tables} SHOW TABLES; {insert}", *arguments, settings={"execution.stop-after-records": 1}
    )
    weir.run(f"{tables} SHOW TABLES; DESCRIBE i; {insert}", *arguments)
    assert weir.query(f"{tables} SELECT COUNT(*) AS c FROM o") == [{"c": 3}]


def test_show_create_gives_the_same_table_again(weir: Weir) -> None:
    show = "SHOW CREATE TABLE `it``s`"
    [first] = weir.query(
        f"""CREATE TABLE `it``s` (`a``b` ROW<`c d` INT NOT NULL> COMMENT '''); --', s STRING,
          e AS CAST(`a``b`.`c d` AS BIGINT) - -1, f AS s || 'it''s' || U&'\\0041')
        DISTRIBUTED INTO 2 BUCKETS WITH ('connector' = 'print', 'print-identifier' = 'x''y');
        {show}"""
    )
    assert weir.query(f"{first['result']}; {show}") == [first]


def test_show_prints_no_secret(weir: Weir) -> None:
    rows = weir.query(
        """CREATE TABLE j (k INT) WITH ('connector' = 'jdbc', 'table-name' = 'shown',
          'url' = 'jdbc:mysql://db/db?password=hunter2', 'password' = '${WORD}');
        CREATE TABLE k (k INT) WITH ('connector' = 'kafka', 'topic' = 'shown',
          'properties.sasl.jaas.config' = 'hunter2', 'properties.ssl.keystore.key' = 'hunter2');
        CREATE TABLE r (k INT) WITH ('connector' = 'redis', 'pasword' = 'hunter2');
        CREATE TABLE other (k INT) WITH ('connector' = 'shown', 'api-key' = 'hunter2');
        CREATE VIEW v AS SELECT k AS shown FROM j /*+ OPTIONS('password' = 'hunter2') */;
        CREATE CATALOG shown WITH ('type' = 'generic_in_memory', 'pass' = 'hunter2');
        SHOW CREATE TABLE j; SHOW CREATE TABLE k; SHOW CREATE TABLE r; SHOW CREATE TABLE other;
        SHOW CREATE VIEW v; SHOW CREATE CATALOG shown; DESCRIBE CATALOG EXTENDED shown;""",
        variables={"WORD": "hunter2"},
    )
    assert "hunter2" not in json.dumps(rows)
    assert sum("shown" in json.dumps(row) for row in rows) == 6


@pytest.mark.parametrize(
    ("limit", "wanted"), [("", [3, 6, 9, 1, 4, 7, 2, 5, 8]), ("LIMIT 3 OFFSET 2", [9, 1, 4])]
)
def test_batch_mode_emits_rows_in_order(weir: Weir, limit: str, wanted: list[int]) -> None:
    script = f"{BATCH}{NUMBERS}SELECT n FROM numbers ORDER BY k, n {limit}"
    settings = {"parallelism.default": 3, "execution.batch-rows": 2}
    changes = weir.run(script, "--format", "json", settings=settings).changes()
    assert changes == [{"op": "+I", "row": {"n": n}} for n in wanted]


class Counter:
    """Counts the words in the files that are added to a folder."""

    def __init__(self, weir: Weir) -> None:
        self.weir = weir
        self.folder = weir.folder / "words"
        self.folder.mkdir()

    def start(self, ttl: str) -> Process:
        script = """CREATE TABLE t (word STRING) WITH ('connector' = 'filesystem', 'path' = 'words',
            'format' = 'raw', 'source.monitor-interval' = '10 ms');
            SELECT word, COUNT(*) AS n FROM t GROUP BY word"""
        arguments = ["--format", "json", "--state-dir", "state"]
        return self.weir.start(script, *arguments, settings={"table.exec.state.ttl": ttl})

    def count(self, process: Process, word: str) -> int:
        def added() -> list[int]:
            lines = process.stdout.split("\n")[:-1]
            return [json.loads(line)["row"]["n"] for line in lines if '"op":"+' in line]

        seen = len(added())
        (self.folder / ".new").write_text(word + "\n")
        (self.folder / ".new").rename(self.folder / str(len(list(self.folder.iterdir()))))
        process.wait_until(lambda: len(added()) > seen)
        return added()[-1]


def test_state_keeps_its_age_across_runs(weir: Weir) -> None:
    counter = Counter(weir)
    for wanted, ttl in enumerate(("0", "1 h", "0", "1 h"), 1):
        process = counter.start(ttl)
        assert counter.count(process, "a") == wanted
        process.stop()
    time.sleep(0.5)
    assert counter.count(counter.start("500 ms"), "a") == 1


@pytest.mark.parametrize(("ttl", "wanted"), [("0", 7), ("1 h", 7), ("100 ms", None)])
def test_a_temporal_join_forgets_an_idle_key(weir: Weir, ttl: str, wanted: int | None) -> None:
    def add(name: str, *lines: str) -> None:
        path = weir.folder / name
        path.parent.mkdir(exist_ok=True)
        path.with_name(".new").write_text("".join(f"{line}\n" for line in lines))
        path.with_name(".new").rename(path)

    add("rates/1", "old,7,2024-01-01 00:00:00", "clock,0,2024-01-02 00:00:00")
    add("orders/1", "old,1,2024-01-01 00:00:01")
    process = weir.start(
        """CREATE TABLE orders (k STRING, n INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts)
        WITH ('connector' = 'filesystem', 'path' = 'orders', 'format' = 'csv',
          'source.monitor-interval' = '10 ms');
        CREATE TABLE rates (PRIMARY KEY (k) NOT ENFORCED) WITH ('path' = 'rates') LIKE orders;
        SELECT r.n FROM orders o LEFT JOIN rates FOR SYSTEM_TIME AS OF o.ts r ON o.k = r.k""",
        *("--format", "json"),
        settings={"table.exec.state.ttl": ttl},
    )
    process.wait_until(lambda: process.stdout.count("\n") == 1)
    time.sleep(0.3)
    add("orders/2", "old,2,2024-01-01 00:00:02")
    process.wait_until(lambda: process.stdout.count("\n") == 2)
    assert process.changes()[1]["row"] == {"n": wanted}


def test_a_lookup_that_misses_is_tried_again(weir: Weir, redis: RedisSandbox) -> None:
    def lookup(attempts: int) -> Lookup:
        hint = f"""/*+ LOOKUP('table' = 'd', 'async' = 'true', 'retry-predicate' = 'lookup_miss',
          'retry-strategy' = 'fixed_delay', 'fixed-delay' = '20 ms', 'max-attempts' = '{attempts}')
          */"""
        options = redis_options(redis) | partial_cache({"max-rows": 10})
        columns = "k STRING PRIMARY KEY NOT ENFORCED, v STRING"
        made = Lookup(weir, columns, options, select=f"{hint} s.k, d.v")
        made.send([{"k": "early"}, {"k": "late"}])
        return made

    redis.put_hashes({"early": {"v": "1"}})
    rows = weir.query(lookup(2).script(), settings=ONE_WORKER)
    assert rows == [{"k": "early", "v": "1"}, {"k": "late", "v": None}]

    process = weir.start(lookup(5000).script(), "--format", "json", settings=ONE_WORKER)
    time.sleep(1)
    redis.put_hashes({"late": {"v": "2"}})
    assert [change["row"]["v"] for change in process.wait().changes()] == ["1", "2"]
