"""Plug-ins that cannot be loaded, are called wrongly, or crash."""

import re

import pytest

from tests.plugin_jobs import read_rows, table, write_rows

pytestmark = pytest.mark.single_threaded


def assert_refused(weir, job, message):
    """§ marks where the error is, and there is no other."""
    before = job[: job.index("§")]
    line, column = before.count("\n") + 1, len(before) - before.rfind("\n")
    stderr = weir.run(job.replace("§", ""), status=2).stderr
    assert message in stderr
    assert f"job.sql:{line}:{column}" in stderr
    assert stderr.count("error:") == 1
    assert not (weir.folder / ".weir").exists()


@pytest.mark.parametrize(
    ("symbol", "message"),
    [
        ("absent", 'has no symbol "absent"'),
        ("callback", "is not a WeirFunction"),
        ("not_a_function", "is not a WeirFunction"),
        ("stdout", "is not a WeirFunction"),
        ("from_the_future", "built for version 2 of the plug-in ABI, and this weir has version 1"),
        ("no_kind", "has no known kind"),
        ("no_process", "has no process()"),
        ("no_finish", "has no finish()"),
        ("bad_type", 'has .returns = "INTT": unknown type "INTT"'),
        ("lone_any", "ANY needs a parameter that is ANY"),
        ("same_names", '"A" is there twice'),
        ("no_table", "an operator takes one TABLE"),
    ],
)
def test_a_wrong_symbol_is_refused(weir, declare, symbol, message):
    job = declare("faulty", symbol).replace("AS '", "AS §'")
    assert_refused(weir, f"{job}SELECT {symbol}(1) FROM TABLE({symbol}(2));", message)


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("libabsent.so", "libabsent.so: No such file or directory"),
        ("libc.so.6", "libc.so.6: No such file or directory"),
        ("job.sql", "cannot load the plug-in"),
        ("https://example.invalid/f.so", "must be on this machine"),
    ],
)
def test_a_wrong_file_is_refused(weir, path, message):
    job = f"CREATE FUNCTION f AS 'f' LANGUAGE C USING ARTIFACT §'{path}'; SELECT f(1);"
    assert_refused(weir, job, message)


@pytest.mark.parametrize("name", ["upper", "SUM", "lag", "TUMBLE", "extract", "`AND`"])
def test_the_name_of_a_built_in_function_is_refused(weir, declare, name):
    job = declare("values", "echo").replace("FUNCTION echo", f"FUNCTION §{name}")
    assert_refused(weir, job, "is a built-in function")


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT quotient(§word) FROM t", "the argument a of QUOTIENT must be BIGINT, not STRING"),
        ("SELECT §quotient() FROM t", "QUOTIENT needs the argument a"),
        ("SELECT quotient(1, 2, §3)", "QUOTIENT cannot take 3 arguments"),
        ("SELECT §quotient(DISTINCT n) FROM t", "not an aggregate function"),
        ("SELECT §series(1)", "SERIES is a table function, and cannot stand here"),
        ("SELECT §machine(1)", "MACHINE is an operator, and cannot stand here"),
        ("SELECT * FROM §quotient(1)", "QUOTIENT is a scalar function, and cannot stand here"),
        ("SELECT * FROM §sereis(1)", 'unknown table function "sereis"'),
        ("SELECT * FROM series(§end_at => 1)", 'SERIES has no parameter "end_at"'),
        ("SELECT * FROM series(1, §stop => 1)", "the argument stop is given twice"),
        ("SELECT * FROM series(step => 1, §1)", "needs a name too"),
        ("SELECT * FROM series(§TABLE t)", "the argument stop of SERIES must be a value"),
        ("SELECT * FROM t RIGHT JOIN §series(n) ON TRUE", "a table function cannot follow"),
        ("SELECT products(n, §word) FROM t", "must be BIGINT, not STRING"),
        ("SELECT * FROM t WHERE §products(n, n) IS NULL", "is computed per group"),
        ("SELECT * FROM §machine(TABLE t)", "MACHINE needs the rows' time"),
        ("SELECT * FROM machine(TABLE t, DESCRIPTOR(§n))", '"n" is not an event time'),
        ("SELECT * FROM machine(TABLE t, §DESCRIPTOR(ts, n))", "a DESCRIPTOR of one column"),
        ("SELECT * FROM machine(TABLE t ORDER BY §n, DESCRIPTOR(ts))", "must begin with"),
        ("SELECT * FROM machine(TABLE t PARTITION BY §kk, DESCRIPTOR(ts))", 'unknown column "kk"'),
        ("SELECT * FROM machine(§(SELECT ts FROM t), DESCRIPTOR(ts))", 'has a column "op"'),
        (
            "SELECT * FROM machine(§(SELECT word AS op, n, word, ts FROM t), DESCRIPTOR(ts))",
            "the column op of MACHINE must be INT, not STRING",
        ),
        ("SELECT * FROM flusher(TABLE t, §n)", "must be a constant"),
        ("SELECT * FROM flusher(TABLE t, §RAND_INTEGER(5))", "must be a constant"),
        ("SELECT * FROM flusher(§1, 1)", "must be TABLE and a name"),
        ("SELECT * FROM flusher(§(SELECT COUNT(*) FROM t), 1)", "needs an append-only table"),
        (
            "SELECT * FROM flusher(TABLE t, 1, uid => 'a') UNION ALL "
            "SELECT * FROM §flusher(TABLE t, 2, uid => 'a')",
            "another call of FLUSHER has the uid 'a' too",
        ),
        ("DROP FUNCTION §other", 'declares no function "other"'),
        ("DROP FUNCTION quotient; SELECT §quotient(1)", 'unknown function "quotient"'),
        ("CREATE FUNCTION §SERIES AS 's' LANGUAGE C USING ARTIFACT 's'", "already declared"),
    ],
)
def test_a_wrong_call_is_refused(weir, declare, query, message):
    job = declare("values", "quotient", "series") + declare("aggregates", "products")
    job += declare("operators", "machine", "flusher")
    job += table("t", "op INT, n INT, word STRING, ts TIMESTAMP(3), WATERMARK FOR ts AS ts")
    assert_refused(weir, job + query, message)


def test_a_plugin_that_does_not_open_keeps_the_job_from_starting(weir, declare):
    job = declare("faulty", "unwilling") + table("results", "n INT")
    refused = weir.run(job + "INSERT INTO results SELECT unwilling()", status=1)
    assert "the plug-in UNWILLING cannot start: no licence" in refused.stderr
    assert not (weir.folder / "results").exists()


@pytest.mark.parametrize(
    ("fault", "deed"),
    [
        ("segv", "crashed with SIGSEGV"),
        ("stack", "crashed with SIGSEGV"),
        ("abort", "crashed with SIGABRT"),
        ("exit", "called exit()"),
        ("emit", "called weir_emit() outside a table function or an operator"),
        ("state", "called a function for state or timers outside an operator's"),
        ("row", "called weir_fail() for a row that the call does not have"),
    ],
)
def test_a_crash_names_the_plugin_and_the_job_resumes(weir, declare, fault, deed):
    write_rows(weir.folder / "numbers", [{"n": n} for n in range(8000)])
    job = declare("faulty", "fragile") + table("numbers", "n BIGINT") + table("results", "n BIGINT")
    job += "INSERT INTO results SELECT fragile(n) FROM numbers"
    weir.run(job, settings={"execution.stop-after-records": 3000})
    settings = {"pipeline.global-job-parameters.fault": fault}
    # A sanitizer would report the crash too, and fail the test.
    env = {"ASAN_OPTIONS": "handle_segv=0"}
    crashed = weir.run(job, settings=settings, env=env, status=None)
    assert crashed.returncode != 0
    assert re.search(rf"the plug-in FRAGILE in \S+libfaulty.so {re.escape(deed)}", crashed.stderr)
    assert "resuming from checkpoint" in weir.run(job).stderr
    assert sorted(row["n"] for row in read_rows(weir.folder / "results")) == list(range(8000))
