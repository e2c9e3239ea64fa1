"""Whether each sink keeps its server, and not weir, the bottleneck: the server must take more CPU
time than weir does for the same rows. The rows are made in memory."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench.engines import children_cpu_s
from bench.processes import cpu_s
from bench.targets import Figure
from tools import project
from tools.sandbox import MysqlSandbox
from tools.services.daemon import HOST
from tools.services.databases import Mariadb
from tools.services.hbase_server import HBase
from tools.services.opensearch_server import OpenSearch
from tools.services.programs import Alertmanager, Prometheus, request
from tools.services.redis_nodes import PASSWORD, RedisNode
from tools.weir import Weir

NUMBERS = """
CREATE TABLE numbers (n BIGINT) WITH ('connector' = 'datagen', 'rows-per-second' = '1000000000000',
    'fields.n.kind' = 'sequence', 'fields.n.start' = '1', 'fields.n.end' = '{rows}');
"""


@dataclass(frozen=True)
class Target:
    server_pid: int
    sql: str  # Declares the sink, and inserts a row for each of `numbers`.
    rows: int


@contextmanager
def prometheus(folder: Path) -> Iterator[Target]:
    project.install("metrics")
    with Prometheus(folder) as server:
        sql = f"""CREATE TABLE t (metric STRING, host STRING, `value` DOUBLE, ts TIMESTAMP_LTZ(3))
            WITH ('connector' = 'prometheus', 'metric.endpoint-url' = '{server.url}/api/v1/write');
            INSERT INTO t SELECT 'load', CAST(n % 20000 AS STRING), n,
                TO_TIMESTAMP_LTZ({int(time.time() - 1000) * 1000} + n / 20000 * 1000, 3)
            FROM numbers;"""
        yield Target(server.pid, sql, 5_000_000)


@contextmanager
def http_sink(folder: Path) -> Iterator[Target]:
    project.install("metrics")
    with Alertmanager(folder) as server:
        sql = f"""CREATE TABLE t (labels MAP<STRING, STRING>) WITH ('connector' = 'http-sink',
                'url' = '{server.url}/api/v2/alerts', 'format' = 'json');
            INSERT INTO t SELECT MAP['alertname', CAST(n % 1000 AS STRING)] FROM numbers;"""
        yield Target(server.pid, sql, 300_000)


@contextmanager
def redis(folder: Path) -> Iterator[Target]:
    with RedisNode(folder, None, "--appendonly", "no") as server:
        sql = f"""CREATE TABLE t (id BIGINT PRIMARY KEY NOT ENFORCED, name STRING, score DOUBLE)
            WITH ('connector' = 'redis', 'cluster-nodes' = '{HOST}:{server.port}',
                'password' = '{PASSWORD}', 'key-prefix' = 'user:');
            INSERT INTO t SELECT n, CONCAT('name-', CAST(n AS STRING)), n / 8e0 FROM numbers;"""
        yield Target(server.process.pid, sql, 2_000_000)


@contextmanager
def jdbc(folder: Path, key: str) -> Iterator[Target]:
    with Mariadb(folder) as server, MysqlSandbox(server.settings) as database:
        name = database.table("k BIGINT PRIMARY KEY, name VARCHAR(40), total DECIMAL(18, 2)")
        sql = f"""CREATE TABLE t (k BIGINT, name STRING, total DECIMAL(18, 2){key})
            WITH ('connector' = 'jdbc', 'url' = '{database.url}', 'table-name' = '{name}',
                'username' = '{database.user}', 'password' = '{database.password}');
            INSERT INTO t SELECT n, 'customer-' || CAST(n AS STRING), n FROM numbers;"""
        yield Target(server.pid, sql, 1_000_000)


@contextmanager
def elasticsearch(_: Path) -> Iterator[Target]:
    with OpenSearch() as server:
        sql = f"""CREATE TABLE t (id BIGINT PRIMARY KEY NOT ENFORCED, title STRING, price DOUBLE)
            WITH ('connector' = 'elasticsearch', 'hosts' = '{server.url}', 'index' = 't');
            INSERT INTO t SELECT n, CONCAT('product ', CAST(n AS STRING)), n / 4.0 FROM numbers;"""
        yield Target(server.pid, sql, 300_000)


@contextmanager
def hbase(folder: Path) -> Iterator[Target]:
    """Only the gateway's time counts, and not that of HBase behind it."""
    with HBase(folder) as server:
        schema = b'{"name": "t", "ColumnSchema": [{"name": "f"}]}'
        request(server.port, "PUT", "/t/schema", schema, {"Content-Type": "application/json"})
        sql = f"""CREATE TABLE t (id BIGINT, f ROW<title STRING, stock BIGINT>)
            WITH ('connector' = 'hbase', 'rest.url' = '{server.url}', 'table-name' = 't');
            INSERT INTO t SELECT n, ROW(CONCAT('product ', CAST(n AS STRING)), n) FROM numbers;"""
        yield Target(server.pid, sql, 500_000)


# Each starts its server, or finds it, in the folder that it is given.
SINKS: dict[str, Callable[[Path], AbstractContextManager[Target]]] = {
    "elasticsearch": elasticsearch,
    "hbase": hbase,
    "http-sink": http_sink,
    "jdbc-appends": lambda folder: jdbc(folder, ""),
    "jdbc-upserts": lambda folder: jdbc(folder, ", PRIMARY KEY (k) NOT ENFORCED"),
    "prometheus": prometheus,
    "redis": redis,
}


def measure(name: str, folder: Path) -> Figure:
    with Weir(folder) as weir, SINKS[name](folder) as target:
        weir_before_s, server_before_s = children_cpu_s(), cpu_s(target.server_pid)
        began = time.monotonic()
        weir.start(NUMBERS.format(rows=target.rows) + target.sql).wait(timeout_s=600)
        rate = target.rows / (time.monotonic() - began)
        ratio = (cpu_s(target.server_pid) - server_before_s) / (children_cpu_s() - weir_before_s)
    return Figure(f"{name}, at {rate:,.0f} rows/s: the server's CPU time to weir's", ratio, 1, "×")


def figures(scratch: Path, names: list[str]) -> Iterator[Figure]:
    for name in names:
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            yield measure(name, Path(folder))
