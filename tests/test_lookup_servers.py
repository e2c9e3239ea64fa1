"""Lookups on servers of the tests' own: outages, logins, TLS and the use of indexes."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pymysql
import pytest
import redis as redis_client

from tests.lookup_jobs import Lookup, jdbc_options, table
from tools.sandbox import MysqlSandbox
from tools.services.daemon import HOST, free_ports
from tools.services.databases import ENVIRONMENT, make_certificate
from tools.services.mysql_server import options_for
from tools.weir import Weir

COLUMNS = "k STRING, v STRING, PRIMARY KEY (k) NOT ENFORCED"
PASSWORD = "hunter2"


class Server:
    """A server of the tests' own, in which the key 'a' has the value 'A'."""

    greeting = b""  # What a client must send before the server says anything.
    impatience: Sequence[str]  # The arguments that have it close a connection after an idle second.

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.port = free_ports(1)[0]
        self.process: subprocess.Popen[bytes] | None = None

    def command(self) -> Sequence[str]:
        raise NotImplementedError

    def options(self) -> dict[str, object]:
        raise NotImplementedError

    def drop_connections(self) -> None:
        """Closes the connection that weir has."""
        raise NotImplementedError

    def has_client(self) -> bool:
        raise NotImplementedError

    def start(self, *more: str) -> None:
        if self.process is not None:
            return
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                [*self.command(), *more], cwd=self.folder, env=ENVIRONMENT, stdout=log, stderr=log
            )
        deadline = time.monotonic() + 60
        while True:
            try:
                # MariaDB listens before it is ready, so wait for its first byte.
                with socket.create_connection((HOST, self.port), timeout=60) as probe:
                    probe.sendall(self.greeting)
                    probe.recv(1)
                return
            except OSError:
                assert self.process.poll() is None, (self.folder / "log").read_text()
                assert time.monotonic() < deadline
                time.sleep(0.02)

    def send_signal(self, number: int) -> None:
        assert self.process is not None
        self.process.send_signal(number)

    def kill(self) -> None:
        if self.process is not None:
            self.process.kill()
            self.process.wait()
            self.process = None


class Redis(Server):
    greeting = b"PING\r\n"
    impatience = ("--timeout", "1")

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.start()
        with self.client() as client:
            client.hset("a", "v", "A")
            client.save()

    def command(self) -> Sequence[str]:
        user = ["--user", "reader", "on", f">{PASSWORD}", "~*", "+hgetall", "+select"]
        address = ["--bind", HOST, "--port", str(self.port)]
        return ["redis-server", *address, "--requirepass", "other", *user]

    def client(self) -> redis_client.Redis:
        return redis_client.Redis(HOST, self.port, db=3, password="other")

    def options(self) -> dict[str, object]:
        return {
            "connector": "redis",
            "host": HOST,
            "port": self.port,
            "database": 3,
            "username": "reader",
            "password": PASSWORD,
            "connect-timeout": "1 s",
            "command-timeout": "1 s",
        }

    def drop_connections(self) -> None:
        with self.client() as client:
            assert client.client_kill_filter(user="reader") == 1

    def has_client(self) -> bool:
        with self.client() as client:
            return any(other["user"] == "reader" for other in client.client_list())


class Mariadb(Server):
    impatience = ("--wait-timeout=1",)

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.common = [
            *options_for(folder),
            "--skip-innodb",
            "--default-storage-engine=Aria",
        ]
        self.prepare("mariadb-install-db", *self.common, "--skip-test-db")
        for name in ("server", "stranger"):
            make_certificate(folder, name)
        (folder / "set_up.sql").write_text(
            "CREATE OR REPLACE DATABASE db;\n"
            "CREATE TABLE db.t (k VARCHAR(9) PRIMARY KEY, v TEXT) SELECT 'a' AS k, 'A' AS v;\n"
            "USE db;\n"
            "CREATE TABLE unicode (k VARCHAR(9) COLLATE utf8mb4_unicode_ci PRIMARY KEY, v INT);\n"
            "CREATE TABLE latin (k VARCHAR(9) COLLATE latin1_bin PRIMARY KEY, v INT);\n"
            "INSERT INTO unicode SELECT seq, seq FROM seq_1_to_6000;\n"
            "INSERT INTO latin SELECT seq, seq FROM seq_1_to_6000;\n"
            f"GRANT SELECT ON db.* TO reader@'{HOST}' IDENTIFIED BY '{PASSWORD}';\n"
            f"GRANT SELECT ON db.t TO secure@'{HOST}' IDENTIFIED BY '{PASSWORD}' REQUIRE SSL;\n"
        )

    def prepare(self, *command: str) -> None:
        subprocess.run(command, cwd=self.folder, env=ENVIRONMENT, check=True, capture_output=True)

    def command(self) -> Sequence[str]:
        return [
            "mariadbd",
            *self.common,
            f"--bind-address={HOST}",
            f"--port={self.port}",
            "--socket=mariadb.sock",
            "--userstat",
            f"--init-file={self.folder / 'set_up.sql'}",
            f"--ssl-cert={self.folder / 'server.pem'}",
            f"--ssl-key={self.folder / 'server.key'}",
        ]

    def options(self) -> dict[str, object]:
        return {
            "connector": "jdbc",
            "url": f"jdbc:mysql://{HOST}:{self.port}/db?connectTimeout=2000&socketTimeout=1000",
            "table-name": "t",
            "username": "reader",
            "password": PASSWORD,
        }

    def execute(self, statement: str) -> list[tuple[Any, ...]]:
        login = pymysql.connect(host=HOST, port=self.port, user="reader", password=PASSWORD)
        with login as connection, connection.cursor() as cursor:
            cursor.execute(statement)
            return list(cursor.fetchall())

    def drop_connections(self) -> None:
        ((victim,),) = self.execute("SELECT id FROM information_schema.processlist WHERE db = 'db'")
        self.execute(f"KILL {victim}")

    def has_client(self) -> bool:
        return bool(self.execute("SELECT id FROM information_schema.processlist WHERE db = 'db'"))


def has_unread_request(port: int) -> bool:
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    return any(
        local.endswith(f":{port:04X}") and int(queues.split(":")[1], 16) > 0
        for _, local, _, _, queues, *_ in sockets
    )


@pytest.fixture(scope="module")
def servers(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Callable[[type[Server]], Server]]:
    """Gives the running server of a kind, whatever an earlier test did to it."""
    made: dict[type[Server], Server] = {}

    def running(kind: type[Server]) -> Server:
        if kind not in made:
            made[kind] = kind(tmp_path_factory.mktemp(kind.__name__))
        made[kind].start()
        made[kind].send_signal(signal.SIGCONT)
        return made[kind]

    yield running
    for server in made.values():
        server.kill()


@pytest.fixture(params=[Redis, Mariadb])
def server(request: pytest.FixtureRequest, servers: Callable[[type[Server]], Server]) -> Server:
    return servers(request.param)


def test_a_dropped_connection_is_made_again(weir: Weir, server: Server) -> None:
    lookup = Lookup(weir, COLUMNS, server.options() | {"lookup.max-retries": 1})
    for _ in range(3):
        assert lookup.ask("a", "b") == ["A", None]
        server.drop_connections()


def test_a_connection_that_the_server_finds_idle_is_made_again(weir: Weir, server: Server) -> None:
    server.kill()
    server.start(*server.impatience)
    lookup = Lookup(weir, COLUMNS, server.options())
    process = lookup.start()
    assert lookup.ask("a") == ["A"]
    process.wait_until(lambda: not server.has_client())
    assert lookup.ask("a", "b") == ["A", None]
    server.kill()


def test_a_restart_under_load_pads_no_row(weir: Weir, server: Server) -> None:
    """The outage outlasts the retries of a request, so the job goes back to its checkpoint."""
    count = 3000
    numbers = {"connector": "datagen", "rows-per-second": 3000, "fields.n.kind": "sequence"}
    numbers |= {"fields.n.start": 1, "fields.n.end": count}
    files = {"connector": "filesystem", "path": "out", "format": "csv"}
    sql = table("s", "n INT, k AS IF(n > 0, 'a', 'b'), pt AS PROCTIME()", numbers)
    sql += table("d", COLUMNS, server.options() | {"lookup.max-retries": 1})
    sql += table("o", "n INT, v STRING", files)
    sql += "INSERT INTO o SELECT n, v FROM s LEFT JOIN d FOR SYSTEM_TIME AS OF pt ON s.k = d.k;"
    settings = {
        "execution.checkpointing.interval": "50 ms",
        "restart-strategy.exponential-delay.initial-backoff": "50 ms",
    }
    process = weir.start(sql, settings=settings)
    process.wait_until((weir.folder / ".weir/job/weir-state/2.delta").exists)
    server.kill()
    process.wait_until(lambda: "; restarting" in process.stderr)
    server.start()
    process.wait()
    lines = [line for part in weir.folder.glob("out/part-*") for line in part.read_text().split()]
    assert sorted(lines) == sorted(f"{n},A" for n in range(1, count + 1))


def test_redis_that_is_still_loading_its_keys_pads_no_row(
    weir: Weir, servers: Callable[[type[Server]], Server]
) -> None:
    server = servers(Redis)
    assert isinstance(server, Redis)
    lookup = Lookup(weir, COLUMNS, server.options() | {"lookup.max-retries": 8})
    process = lookup.start()
    assert lookup.ask("a") == ["A"]
    with server.client() as client:
        client.mset({f"filler{n}": os.urandom(1100) for n in range(100)})
        client.save()
    server.kill()
    server.start("--key-load-delay", "8000", "--loading-process-events-interval-bytes", "1024")
    assert lookup.ask("a") == ["A"]
    assert "LOADING" in process.stop().stderr
    with server.client() as client:
        client.delete(*client.keys("filler*"))
        client.save()


@pytest.mark.parametrize("outage", ["gone", pytest.param("silent", marks=pytest.mark.slow)])
def test_a_stop_does_not_wait_for_the_retries(weir: Weir, server: Server, outage: str) -> None:
    options = server.options() | {"lookup.max-retries": 1000}
    if "url" in options:
        options["url"] = str(options["url"]).replace("socketTimeout=1000", "socketTimeout=900000")
    else:
        options["command-timeout"] = "15 min"
    lookup = Lookup(weir, COLUMNS, options)
    process = lookup.start()
    assert lookup.ask("a") == ["A"]
    if outage == "silent":
        server.send_signal(signal.SIGSTOP)
        lookup.send([{"k": "a"}])
        process.wait_until(lambda: has_unread_request(server.port))
    else:
        server.kill()
        lookup.send([{"k": "a"}])
        process.wait_until(lambda: "trying again" in process.stderr)
    process.popen.terminate()
    assert "stopped without a last checkpoint" in process.wait(1, timeout_s=30).stderr
    assert len(process.changes()) == 1


def test_a_stop_does_not_wait_for_a_missing_key(
    weir: Weir, servers: Callable[[type[Server]], Server]
) -> None:
    server = servers(Redis)
    assert isinstance(server, Redis)
    hint = """/*+ LOOKUP('table' = 'd', 'retry-predicate' = 'lookup_miss', 'max-attempts' = '3',
        'retry-strategy' = 'fixed_delay', 'fixed-delay' = '1 h') */"""
    lookup = Lookup(weir, COLUMNS, server.options(), select=f"{hint} s.k, d.v")
    process = lookup.start()
    with server.client() as client:
        client.config_resetstat()
        lookup.send([{"k": "b"}])
        process.wait_until(lambda: client.info("stats")["keyspace_misses"])
    process.popen.terminate()
    assert "a key has no row yet" in process.wait(1, timeout_s=30).stderr
    assert process.changes() == []


def test_a_short_outage_is_waited_out(weir: Weir, server: Server) -> None:
    lookup = Lookup(weir, COLUMNS, server.options() | {"lookup.max-retries": 8})
    process = lookup.start()
    assert lookup.ask("a") == ["A"]
    server.kill()
    lookup.send([{"k": "a"}])
    process.wait_until(lambda: process.stderr.count("trying again") >= 2)
    server.start()
    assert lookup.ask("a") == ["A"]
    assert [change["row"]["v"] for change in process.stop().changes()] == ["A"] * 3
    assert PASSWORD not in process.stderr


@pytest.mark.parametrize("outage", ["silent", "gone"])
def test_a_long_outage_fails_the_job_and_gives_no_null(
    weir: Weir, server: Server, outage: str
) -> None:
    lookup = Lookup(weir, COLUMNS, server.options() | {"lookup.max-retries": 1})
    process = lookup.start()
    assert lookup.ask("a") == ["A"]
    if outage == "silent":
        server.send_signal(signal.SIGSTOP)
    else:
        server.kill()
    lookup.send([{"k": "a"}])
    process.wait(1, timeout_s=15)
    assert "lookup table d, attempt 2 of 2" in process.stderr
    assert f"at {HOST}:{server.port}" in process.stderr
    assert len(process.changes()) == 1


def test_an_unreachable_server_is_named_at_the_start(weir: Weir, server: Server) -> None:
    server.kill()
    assert f"at {HOST}:{server.port}" in Lookup(weir, COLUMNS, server.options()).failure([])


def test_a_refused_login_is_named_at_the_start(weir: Weir, server: Server) -> None:
    said = Lookup(weir, COLUMNS, server.options() | {"password": "hunter3"}).failure([])
    assert "login was refused" in said or "Access denied" in said
    assert "hunter" not in said


def test_an_error_reply_is_not_a_missing_key(
    weir: Weir, servers: Callable[[type[Server]], Server]
) -> None:
    options = servers(Redis).options() | {"format": "raw", "lookup.max-retries": 0}
    assert "NOPERM" in Lookup(weir, COLUMNS, options).failure()


@pytest.mark.parametrize("name", ["unicode", "latin"])
def test_many_keys_probe_the_index(
    weir: Weir, servers: Callable[[type[Server]], Server], name: str
) -> None:
    server = servers(Mariadb)
    assert isinstance(server, Mariadb)
    lookup = Lookup(weir, "k STRING, v INT", server.options() | {"table-name": name}, select="d.v")
    asked = range(1, 6000, 5)
    assert lookup.results({"k": str(n)} for n in asked) == [(n,) for n in asked]
    assert server.execute(
        f"SELECT rows_read FROM information_schema.table_statistics WHERE table_name = '{name}'"
    ) == [(len(asked),)]


def test_the_next_host_of_a_url_is_tried(
    weir: Weir, servers: Callable[[type[Server]], Server]
) -> None:
    options = servers(Mariadb).options()
    with socket.socket() as closed:
        closed.bind((HOST, 0))
        url = str(options["url"]).replace("//", f"//{HOST}:{closed.getsockname()[1]},")
        assert Lookup(weir, COLUMNS, options | {"url": url}).ask("a") == ["A"]


@pytest.mark.parametrize(
    ("host", "parameters", "refusal"),
    [
        (HOST, "", None),
        (HOST, "sslMode=REQUIRED&tlsVersions=TLSv1.2,TLSv1.3", None),
        (HOST, "sslMode=VERIFY_IDENTITY&serverSslCert=FOLDER/server.pem", None),
        (HOST, "useSSL=false", "Access denied"),
        (HOST, "sslMode=VERIFY_IDENTITY", "certificate"),
        (HOST, "useSSL=true&verifyServerCertificate=true", "certificate"),
        (HOST, "sslMode=VERIFY_CA&serverSslCert=FOLDER/stranger.pem", "certificate"),
        ("localhost", "sslMode=VERIFY_IDENTITY&serverSslCert=FOLDER/server.pem", "certificate"),
    ],
)
def test_tls(
    weir: Weir,
    servers: Callable[[type[Server]], Server],
    host: str,
    parameters: str,
    refusal: str | None,
) -> None:
    server = servers(Mariadb)
    url = f"jdbc:mysql://{host}:{server.port}/db?{parameters.replace('FOLDER', str(server.folder))}"
    lookup = Lookup(weir, COLUMNS, server.options() | {"url": url, "username": "secure"})
    if refusal is None:
        assert lookup.results([{"k": "a"}]) == [("a", "A")]
    else:
        assert refusal in lookup.failure()


@pytest.mark.parametrize("parameters", ["sslMode=REQUIRED", "useSSL=true", "sslMode=VERIFY_CA"])
def test_tls_never_falls_back_to_plain_text(
    weir: Weir, mysql: MysqlSandbox, parameters: str
) -> None:
    options = jdbc_options(mysql, mysql.table("k CHAR(1), v TEXT"))
    assert "TLS" in Lookup(weir, COLUMNS, options | {"url": f"{mysql.url}?{parameters}"}).failure()
