"""The SQL compiler as a user meets it: errors, plans, jobs and variables."""

import json
import re
from pathlib import Path

import pytest

from tools.sandbox import MysqlSandbox
from tools.weir import Weir

TABLES = """\
CREATE TABLE t (
  id INT, s STRING, r ROW<a INT, b ROW<c INT, d INT>>, ts TIMESTAMP(3), ratio AS 100 / id,
  pt AS PROCTIME(), WATERMARK FOR ts AS ts - INTERVAL '1' SECOND
) WITH ('connector' = 'filesystem', 'path' = 'in.json', 'format' = 'json');
CREATE TABLE o (n BIGINT) WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'json');
CREATE TABLE endless (n BIGINT) WITH ('connector' = 'datagen');
CREATE TABLE dim (k INT, v STRING, w STRING)
WITH ('connector' = 'jdbc', 'url' = 'jdbc:mysql://db/db', 'table-name' = 'dim', 'username' = 'u');
CREATE TABLE keyed (k INT PRIMARY KEY NOT ENFORCED, v STRING)
WITH ('connector' = 'redis', 'host' = 'h');
"""
TUMBLE = "TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' MINUTE)"
LOOKUP = "t JOIN dim FOR SYSTEM_TIME AS OF t.pt AS d"

# § marks where the error must point.
ERRORS = [
    ("SELECT '名字', §idd FROM t", 'unknown column "idd"', 'Did you mean "id"'),
    ("SELECT r.b.§x FROM t", 'unknown field "x"', "c, d"),
    ("SELECT §u.id FROM t", 'unknown table or column "u"', ""),
    ("SELECT * FROM §endles", "unknown table", '"endless"'),
    ("§SELEKT 1", "expected a statement", '"SELECT"'),
    ("SELECT id FORM §t", 'found "t"', '"FROM"'),
    ("SELECT id AS §order FROM t", "expected an alias", "`order`"),
    ('SELECT §"id" FROM t', "unexpected character", "backticks"),
    ("SELECT §'open", "never closed", ""),
    ("SELECT 1 §/* open", "never closed", ""),
    ("SELECT §x'0'", "pairs of hexadecimal digits", ""),
    (r"SELECT §U&'\D800'", "malformed escape", ""),
    ("SELECT ts + INTERVAL §'1:75' HOUR TO MINUTE FROM t", "not a valid INTERVAL", ""),
    ("SELECT CAST(id AS DECIMAL(§39)) FROM t", "a precision from 1 to 38", ""),
    ("SELECT §${COLUMN} FROM t", "a variable cannot stand here", "values of options"),
    ("SELECT §s, COUNT(*) FROM t GROUP BY id", "neither in GROUP BY", "MAX(s)"),
    ("SELECT SUM(§MAX(id)) FROM t", "another aggregate", ""),
    ("SELECT * FROM TUMBLE(TABLE t, DESCRIPTOR(§id), INTERVAL '1' DAY)", "time attr", "WATERMARK"),
    ("SELECT * FROM TUMBLE(TABLE t, DESCRIPTOR(ts), §INTERVAL '0' DAY)", "positive", ""),
    ("SELECT * FROM §HOP(TABLE t, DESCRIPTOR(ts), INTERVAL '1' DAY)", "SLIDE, SIZE", ""),
    (
        "SELECT §TUMBLE_END(ts, INTERVAL '2' DAY) FROM t GROUP BY TUMBLE(ts, INTERVAL '1' DAY)",
        "the same arguments",
        "",
    ),
    ("SELECT 1 UNION ALL §SELECT ARRAY[1]", "column 1 of UNION", "CAST"),
    ("INSERT INTO §o SELECT COUNT(*) FROM t", "can only be appended to", "window"),
    ("INSERT INTO o (§m) VALUES (1)", 'unknown column "m"', ""),
    ("SELECT * FROM §keyed", "cannot be scanned", "FOR SYSTEM_TIME AS OF"),
    (f"SELECT v FROM {LOOKUP} ON t.id §< d.k", "needs a key", ""),
    ("SELECT v FROM t JOIN §keyed FOR SYSTEM_TIME AS OF ts ON id = k", "be scanned", "PROCTIME"),
    ("SELECT * FROM t JOIN o USING (§id)", 'unknown column "id"', ""),
    ("SELECT §LAG(id) IGNORE NULLS OVER (ORDER BY ts) FROM t", "IGNORE NULLS", "sub-query"),
    ("SELECT LAG(id, §id) OVER (ORDER BY ts) FROM t", "must be a constant", ""),
    ("SELECT GROUPING(§ts) FROM t GROUP BY ROLLUP (id)", "only keys of GROUP BY", ""),
    ("SELECT §PERCENTILE(id, 50) FROM t", "between 0 and 1", ""),
    ("SELECT * FROM t WHERE id §IN (SELECT 1, 2)", "has 2 columns", ""),
    ("SELECT §(SELECT 1, 2) FROM t", "must have one column", "LEFT JOIN"),
    ("SELECT §EXISTS (SELECT id UNION ALL SELECT n FROM o) FROM t", "outer query", "join"),
    ("SELECT * FROM t MATCH_RECOGNIZE (§PATTERN (A{2} B?))", "ORDER BY", ""),
    ("CREATE §FUNCTION f AS 'com.example.F'", "user-defined function", "no Java"),
    ("SET §'execution.runtime-mode' = 'automatic'", "not supported", "streaming"),
    ("SELECT * FROM t /*+ OPTIONS(§'scan.watermark.idle' = '1 s') */", "has no option", ""),
    ("SET 'dead-letter.table' = §'${NO_SUCH_VARIABLE}'", "is not set", "--var"),
    ("SET §'dead-letter.table' = 'gone'; SELECT 1", 'unknown table "gone"', ""),
    (
        "CREATE TABLE dead (reason STRING, §why STRING) WITH ('connector' = 'print'); "
        "SET 'dead-letter.table' = 'dead'; SELECT 1",
        'no column "why"',
        "rejected_at",
    ),
    ("INSERT INTO o SELECT * FROM endless; §SELECT 1", "never be reached", ""),
    ("INSERT INTO o SELECT * FROM endless; §INSERT INTO o SELECT * FROM o", "reached", "bounded"),
    ("DROP VIEW §t", "permanent table", "DROP TABLE"),
]


@pytest.mark.parametrize(("statement", "message", "hint"), ERRORS)
def test_error_has_position_and_hint(weir: Weir, statement: str, message: str, hint: str) -> None:
    report = weir.explain(TABLES + statement.replace("§", ""), status=2).stderr
    line, column = TABLES.count("\n") + 1, statement.index("§") + 1
    first_line = report.split("\n")[0]
    assert f"job.sql:{line}:{column}: error: " in first_line
    assert message in first_line
    assert hint in report.partition("hint: ")[2]


def test_byte_order_mark_and_crlf(weir: Weir) -> None:
    assert weir.query("\ufeff-- note\r\nSELECT 1 AS n;\r\n") == [{"n": 1}]
    assert ":3:3: " in weir.explain("\ufeffSELECT\r\n1,\r\n  nope", status=2).stderr


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT " + "(" * 50_000 + "1",
        "SELECT " + "NOT " * 50_000 + "TRUE",
        "SELECT id" + " + id" * 50_000 + " FROM t",
        "SELECT r" + "[1]" * 50_000 + " FROM t",
        "SELECT * FROM (" * 50_000,
        "SELECT * FROM t" + ", t" * 50_000,
        "SELECT CAST(NULL AS INT" + " ARRAY" * 50_000 + ")",
        "WITH " + "t AS (SELECT * FROM t), " * 5_000 + "u AS (SELECT 1) SELECT * FROM t",
        "CREATE TEMPORARY VIEW t AS SELECT * FROM t; SELECT * FROM t",
    ],
    ids=lambda statement: statement[:24],
)
def test_deep_nesting_is_an_error(weir: Weir, statement: str) -> None:
    assert "nested" in weir.explain(TABLES + statement, status=2).stderr


def write_rows(folder: Path, *ids: int) -> None:
    rows = (json.dumps({"id": number, "ts": "2024-01-01 00:00:00"}) for number in ids)
    (folder / "in.json").write_text("\n".join(rows))


def test_long_lists(weir: Weir) -> None:
    write_rows(weir.folder, 7, -1)
    numbers = range(10_000)
    for condition in (
        " OR ".join(f"id = {number}" for number in numbers),
        " AND ".join(f"id <> {-number}" for number in numbers),
        f"id IN ({', '.join(map(str, numbers))})",
    ):
        assert weir.query(f"{TABLES}SELECT id FROM t WHERE {condition}") == [{"id": 7}]
    union = " UNION ALL ".join(f"SELECT {number} AS n" for number in range(2_000))
    assert weir.query(f"SELECT SUM(n) AS total FROM ({union})") == [{"total": 1_999_000}]


def plan(weir: Weir, statements: str) -> list[tuple[str, str]]:
    """Each node's kind and description."""
    text = weir.explain(TABLES + statements).stdout
    return re.findall(r"^#\d+ ([a-z -]*[a-z]).*\n((?: .*\n)*)", text, re.MULTILINE)


def described(nodes: list[tuple[str, str]], kind: str) -> list[str]:
    return [description for name, description in nodes if name == kind]


def test_explain_shows_state_and_guarantee(weir: Weir) -> None:
    text = weir.explain(
        f"{TABLES}INSERT INTO o SELECT COUNT(*) FROM {TUMBLE} GROUP BY window_start, window_end"
    ).stdout
    assert "state: " in text
    assert "guarantee: exactly-once" in text


def test_only_what_is_used_is_read_and_computed(weir: Weir) -> None:
    nodes = plan(weir, "CREATE VIEW v AS SELECT *, r.b AS b FROM t; SELECT v.b.d FROM v")
    assert [kind for kind, _ in nodes] == ["source", "calc", "sink"]
    assert nodes[0][1].split("\n")[0].endswith(": r ROW<`b` ROW<`d` INT>>")
    write_rows(weir.folder, 0)
    assert weir.query(TABLES + "SELECT id FROM t") == [{"id": 0}]


def test_filter_passes_a_lookup_but_not_the_watermark(weir: Weir) -> None:
    nodes = plan(
        weir,
        f"""CREATE VIEW v AS SELECT t.*, d.v FROM {LOOKUP} ON d.k = t.id;
        SELECT COUNT(*) FROM v WHERE s = 'early' AND v = 'late' AND CAST(s AS INT) > 5
        GROUP BY TUMBLE(ts, INTERVAL '1' DAY)""",
    )

    def place(text: str) -> int:
        return next(i for i, node in enumerate(nodes) if text in node[1])

    kinds = [kind.removesuffix("-join") for kind, _ in nodes]
    assert kinds.index("watermark") < place("'early'") < kinds.index("lookup") < place("'late'")
    assert place("CAST(s AS INT)") > kinds.index("lookup")


def test_filter_enters_each_side_of_a_union(weir: Weir) -> None:
    nodes = plan(
        weir, "SELECT * FROM (SELECT n FROM o UNION ALL SELECT n FROM endless) WHERE n > 5"
    )
    assert [kind for kind, _ in nodes] == ["source", "calc", "source", "calc", "union", "sink"]


def test_merging_repeats_no_call(weir: Weir) -> None:
    nodes = plan(weir, "SELECT x, x + 1 FROM (SELECT RAND() AS x FROM o) WHERE x < 0.5")
    assert "".join(described(nodes, "calc")).count("RAND()") == 1


def test_table_and_view_are_computed_once(weir: Weir) -> None:
    nodes = plan(
        weir,
        """CREATE VIEW v AS SELECT id * 3 AS n FROM t;
        INSERT INTO o SELECT n FROM v WHERE n > 1;
        INSERT INTO o SELECT n FROM v UNION ALL SELECT r.a FROM t;""",
    )
    assert len(described(nodes, "source")) == 1
    assert "".join(described(nodes, "calc")).count("id * 3") == 1


@pytest.mark.parametrize(
    ("path", "job_count"), [("out", 2), ("./out/part", 2), (".", 2), ("outside", 1)]
)
def test_insert_waits_for_what_it_reads(weir: Weir, path: str, job_count: int) -> None:
    text = weir.explain(
        f"""{TABLES}INSERT INTO o SELECT id FROM t;
        CREATE TABLE shown (n BIGINT) WITH ('connector' = 'print');
        INSERT INTO shown SELECT * FROM o /*+ OPTIONS('path' = '{path}') */;"""
    ).stdout
    assert text.count("which ends with its input") == job_count


def test_statement_set_of_the_sql_client(weir: Weir) -> None:
    rows = weir.query(
        f"""{TABLES}BEGIN STATEMENT SET;
        INSERT INTO o VALUES (1), (2);
        INSERT INTO o VALUES (4);
        END;
        SELECT SUM(n) AS total FROM o;"""
    )
    assert rows == [{"total": 7}]


def test_each_job_has_the_settings_where_it_stands(weir: Weir) -> None:
    query = "SELECT CAST(TIMESTAMP '2024-01-01 12:00:00' AS TIMESTAMP_LTZ(0)) AS t;"
    rows = weir.query(
        f"SET 'table.local-time-zone' = 'GMT+02:00'; {query} RESET; {query}",
        settings={"table.local-time-zone": "GMT+05:00"},
    )
    assert rows == [{"t": "2024-01-01 10:00:00Z"}, {"t": "2024-01-01 07:00:00Z"}]


def look_up(weir: Weir, mysql: MysqlSandbox, probes: str, condition: str) -> list[object]:
    table = mysql.table("k INT, code VARCHAR(9), v TEXT", [(1, "ab", "one"), (2, "abc", None)])
    rows = weir.query(
        f"""CREATE TABLE d (k INT NOT NULL, code VARCHAR(2), v STRING, w AS COALESCE(v, 'none'))
        WITH ('connector' = 'jdbc', 'url' = '{mysql.url}', 'table-name' = '{table}',
          'username' = '{mysql.user}', 'password' = '{mysql.password}');
        SELECT w, d.k IS NULL AS missed
        FROM (SELECT x, PROCTIME() AS pt FROM (VALUES {probes}) AS p (x)) AS p
        LEFT JOIN d FOR SYSTEM_TIME AS OF p.pt ON {condition}"""
    )
    assert all(row["missed"] == (row["w"] is None) for row in rows)
    return [row["w"] for row in rows]


@pytest.mark.parametrize(
    ("probes", "condition", "found"),
    [
        ("1, 2, 3", "x = k", ["one", "none", None]),
        ("1.0, 1.4, 1.5", "k = x", ["one", None, None]),
        ("1, 4294967297", "k = x", ["one", None]),
        ("'ab', 'abx'", "code = x", ["one", None]),
        ("1, 2", "k = 2 AND x > 1", [None, "none"]),
        ("0, 1", "k = x + 1 AND w = 'none'", [None, "none"]),
    ],
)
def test_lookup_finds_just_what_on_says(
    weir: Weir, mysql: MysqlSandbox, probes: str, condition: str, found: list[object]
) -> None:
    assert look_up(weir, mysql, probes, condition) == found


def test_windows_refuse_a_row_without_a_time(weir: Weir) -> None:
    (weir.folder / "in.json").write_text('{"id": 1}')
    assert "NULL" in weir.run(f"{TABLES}SELECT window_end FROM {TUMBLE}", status=1).stderr


def state_names(weir: Weir, statements: str) -> set[str]:
    return set(re.findall(r"state name: (aggregate .*)", weir.explain(TABLES + statements).stdout))


def test_state_name_is_what_is_computed(weir: Weir) -> None:
    query = "SELECT s, SUM(id) FROM t WHERE id > 1 GROUP BY s"
    names = state_names(weir, query)
    assert len(names) == 1
    assert names == state_names(
        weir,
        """CREATE VIEW v AS SELECT r, s AS key_, id AS amount FROM t AS x WHERE x.id > 1;
        SELECT SUM(amount) + 1 AS total FROM v GROUP BY key_ HAVING key_ <> ''""",
    )
    for old, new in (("> 1", "> 2"), ("SUM", "MAX"), ("(id)", "(DISTINCT id)"), ("(id)", "(r.a)")):
        assert names.isdisjoint(state_names(weir, query.replace(old, new)))


@pytest.mark.parametrize(("column", "depends"), [("ts", False), ("pt", True)])
def test_state_name_has_the_zone_where_it_matters(weir: Weir, column: str, depends: bool) -> None:
    query = f"SELECT COUNT(*) FROM t GROUP BY TUMBLE({column}, INTERVAL '1' DAY)"
    here, there = (
        state_names(weir, f"SET 'table.local-time-zone' = '{zone}'; {query}")
        for zone in ("UTC", "GMT+08:00")
    )
    assert here
    assert (here != there) == depends


def test_variables_stay_text(weir: Weir) -> None:
    job = """CREATE TABLE t (id INT) WITH (
      'connector' = 'filesystem', 'path' = '${FILE}$${x}', 'format' = '${WEIR_TEST_FORMAT:-csv}');
    SELECT id, '${FILE}' AS literal FROM t"""
    name = "it's'); -- ${OTHER}"
    (weir.folder / (name + "${x}")).write_text("5\n")
    expected = [{"id": 5, "literal": "${FILE}"}]
    assert weir.query(job, env={"FILE": name}) == expected
    assert weir.query(job, env={"FILE": "wrong"}, variables={"FILE": name}) == expected


def test_secrets_are_not_printed(weir: Weir) -> None:
    hint = "/*+ OPTIONS('password' = '${WORD}') */"
    job = f"{TABLES}SELECT v FROM t JOIN dim {hint} FOR SYSTEM_TIME AS OF pt ON k = id"
    runs = [
        weir.explain(job, variables={"WORD": "hunter2"}),
        weir.explain(job.replace("= '${WORD}'", "'hunter2'"), status=2),
    ]
    assert all("hunter2" not in run.stdout + run.stderr for run in runs)
