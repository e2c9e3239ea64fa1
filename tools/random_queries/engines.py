"""Runs queries on weir and on DuckDB, and compares their answers."""

import json
import random
import re
import tempfile
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from pathlib import Path

import duckdb

from tests.conformance.cases import Case
from tools.random_queries.relation import Relation
from tools.random_queries.tables import Tables
from tools.weir import Weir, WeirError

Row = tuple[int | str | bool | Decimal | None, ...]
Rows = Counter[Row]
Settings = dict[str, object]

MEMORY_FOLDER = Path("/dev/shm")  # Syncing a checkpoint costs nothing there.
EVICTING_SHARE = 0.15  # Of the runs. They take several times as long.
STOP_AFTER = "execution.stop-after-records"


@dataclass(frozen=True)
class Trial:
    """All but the queries. Each of `runs` resumes the one before it."""

    tables: Tables
    runs: tuple[Settings, ...]
    is_one_job: bool  # The queries are a statement set, and share their sources.

    @staticmethod
    def random(source: random.Random) -> "Trial":
        stops = source.choice((0, 0, 1, 3))
        runs = [random_settings(source) for _ in range(stops + 1)]
        for run in runs[:stops]:
            run[STOP_AFTER] = source.randint(1, 40 // stops)
        return Trial(Tables.random(source), tuple(runs), stops > 0 or source.random() < 0.7)


@dataclass(frozen=True)
class Fault:
    symptom: str  # The same in a smaller query that shows the same fault.
    detail: str


def random_settings(source: random.Random) -> Settings:
    return {
        "parallelism.default": source.randint(1, 3),
        "execution.batch-rows": source.choice((1, 2, 5, 1024)),
        # It also bounds a step, so a short one gives many steps.
        "execution.checkpointing.interval": source.choice(("1ms", "1s")),
        "debug.evict-always": str(source.random() < EVICTING_SHARE).lower(),
    }


@cache
def database() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"threads": 1})


def expected_rows(tables: Tables, queries: list[Relation]) -> list[Rows | None]:
    """None for a query that DuckDB cannot run."""
    database().execute(tables.duckdb_declarations())
    answers: list[Rows | None] = []
    for query in queries:
        try:
            answers.append(Counter(database().execute(query.sql.duckdb).fetchall()))
        except duckdb.NotImplementedException:
            answers.append(None)
    return answers


def numbered_statement(trial: Trial, number: int, query: Relation) -> tuple[str, str]:
    """A declaration and a statement. The result's columns are named after the query's number."""
    columns = [f"q{number}_{at}" for at in range(len(query.kinds))]
    if not trial.is_one_job:
        return "", f"SELECT * FROM ({query.sql.flink}) AS t ({', '.join(columns)});\n"
    types = (f"{name} {kind.value}" for name, kind in zip(columns, query.kinds, strict=True))
    options = "'connector' = 'print', 'style' = 'json'"
    return (
        f"CREATE TABLE q{number} ({', '.join(types)}) WITH ({options});\n",
        f"INSERT INTO q{number} {query.sql.flink};\n",
    )


def script(trial: Trial, queries: list[Relation]) -> str:
    parts = [numbered_statement(trial, number, query) for number, query in enumerate(queries)]
    declarations, statements = ("".join(texts) for texts in zip(*parts, strict=True))
    if trial.is_one_job:
        statements = f"EXECUTE STATEMENT SET BEGIN\n{statements}END;\n"
    return trial.tables.flink_declarations() + declarations + statements


def run_weir(trial: Trial, queries: list[Relation]) -> str:
    """What it printed. Raises WeirError if it fails."""
    parent = MEMORY_FOLDER if MEMORY_FOLDER.is_dir() else None
    with tempfile.TemporaryDirectory(dir=parent) as folder, Weir(Path(folder)) as weir:
        case = Case("", files=trial.tables.files(), sql=script(trial, queries))
        job = case.write_job(weir.folder)
        state = ["--state-dir", "state"] if len(trial.runs) > 1 else []
        return "".join(
            weir.run(
                job, "--format", "json", *state, settings=settings, env={"TMPDIR": folder}
            ).stdout
            for settings in trial.runs
        )


def fold(changelog: str, query_count: int) -> tuple[list[Rows], dict[int, Row]]:
    """Each query's rows, and by query a row that was retracted when it was not there."""
    answers: list[Rows] = [Counter() for _ in range(query_count)]
    strays: dict[int, Row] = {}
    for line in changelog.splitlines():
        change = json.loads(line, parse_float=Decimal)
        number = int(next(iter(change["row"]))[1:].partition("_")[0])
        row = tuple(change["row"].values())
        answers[number][row] += 1 if change["op"].startswith("+") else -1
        if answers[number][row] < 0:
            strays[number] = row
    return answers, strays


def failure(error: WeirError) -> Fault:
    ending, _, said = str(error).split("\n", 2)
    reason = re.search(r"(?:error|Sanitizer): ([A-Za-z ,-]+)", said)
    return Fault(reason[1].strip() if reason else ending, f"{ending}: {said[:1500]}")


def difference(wanted: Rows | None, got: Rows, stray: Row | None) -> Fault | None:
    if wanted is not None and wanted != got:
        missing, extra = list(wanted - got)[:3], list(got - wanted)[:3]
        return Fault("a wrong answer", f"missing {missing}, extra {extra}")
    return None if stray is None else Fault("a retraction of a row that is not there", str(stray))


def find_faults(
    trial: Trial, queries: list[Relation], wanted: list[Rows | None]
) -> list[Fault | None]:
    """One item per query. A failure of the process is put down to the queries that cause it."""
    try:
        answers, strays = fold(run_weir(trial, queries), len(queries))
    except WeirError as error:
        half = len(queries) // 2
        if half > 0:
            faults = find_faults(trial, queries[:half], wanted[:half])
            faults += find_faults(trial, queries[half:], wanted[half:])
            if any(faults):
                return faults
        return [failure(error), *[None] * (len(queries) - 1)]
    return [difference(wanted[at], answers[at], strays.get(at)) for at in range(len(queries))]
