"""What plug-ins cost. The rows are made in memory, so that no decoding hides that."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench.engines import children_cpu_s
from bench.targets import Figure
from tools.plugins import Toolkit
from tools.weir import Weir

RUNS = 5
SCALAR_ROWS = 200_000_000
NESTED_ROWS = 50_000_000
NESTED_CALLS = 40
COUNTER_ROWS = 100_000_000
KEY_COUNTS = [1000, 1_000_000]
PRIME = 2_654_435_761  # Multiplying by it scatters the keys.

HEAD = """
CREATE FUNCTION magnitude AS 'magnitude' LANGUAGE C USING ARTIFACT 'libtimed_plugins.so';
CREATE FUNCTION counter AS 'counter' LANGUAGE C USING ARTIFACT 'libtimed_plugins.so';
CREATE TABLE numbers (n BIGINT) WITH (
    'connector' = 'datagen', 'rows-per-second' = '1000000000000',
    'fields.n.kind' = 'sequence', 'fields.n.start' = '1', 'fields.n.end' = '{rows}');
CREATE TABLE nowhere (a BIGINT, b BIGINT) WITH ('connector' = 'blackhole');
"""


def least_cpu_s(weir: Weir, rows: int, queries: list[str]) -> list[float]:
    """The queries take turns, so that a slow spell of the machine meets them all."""
    times_s: list[list[float]] = [[] for _ in queries]
    for _ in range(RUNS):
        for query, own_s in zip(queries, times_s, strict=True):
            job = f"{HEAD.format(rows=rows)} INSERT INTO nowhere {query};"
            before_s = children_cpu_s()
            weir.run(job, "--fresh", settings={"parallelism.default": 1})
            own_s.append(children_cpu_s() - before_s)
    return [min(own_s) for own_s in times_s]


def scalar_figure(weir: Weir, name: str, rows: int, calls: int, value: str) -> Figure:
    queries = [
        f"SELECT n, {f'{function}(' * calls}{value}{')' * calls} FROM numbers"
        for function in ("magnitude", "ABS")
    ]
    plugin_s, built_in_s = least_cpu_s(weir, rows, queries)
    title = f"A scalar plug-in against ABS, {name}"
    return Figure(title, plugin_s / built_in_s, 1.2, "×", is_limit=True)


def counter_figure(weir: Weir, key_count: int) -> Figure:
    keys = f"(SELECT n * {PRIME} % {key_count} AS k FROM numbers)"
    queries = [f"SELECT * FROM counter({keys} PARTITION BY k)", f"SELECT k, k FROM {keys}"]
    with_counter_s, without_s = least_cpu_s(weir, COUNTER_ROWS, queries)
    rate = round(COUNTER_ROWS / (with_counter_s - without_s), -5)
    return Figure(f"A keyed counter on {key_count:,} keys, per CPU-second", rate, 10_000_000, "/s")


def figures(scratch: Path) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory(dir=scratch) as folder, Weir(Path(folder)) as weir:
        toolkit = Toolkit(weir.folder / "installed")
        toolkit.build(Path(__file__).with_name("timed_plugins.c"), weir.folder)
        yield scalar_figure(weir, "once per row", SCALAR_ROWS, 1, "n")
        yield scalar_figure(weir, "with 10 % NULLs", SCALAR_ROWS, 1, "NULLIF(n % 10, 0)")
        yield scalar_figure(weir, f"{NESTED_CALLS} times per row", NESTED_ROWS, NESTED_CALLS, "n")
        for key_count in KEY_COUNTS:
            yield counter_figure(weir, key_count)
