"""The fixtures of the end-to-end tests. docs/development.md shows how to use them."""

import functools
import os
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Browser

from tests.browser import Console, chromium
from tests.file_tables import LocalPlace, S3Place
from tools.plugins import Toolkit
from tools.sandbox import KafkaSandbox, MysqlSandbox, RedisSandbox, S3Sandbox
from tools.schema_registry import SchemaRegistry, running_registry
from tools.server import Server
from tools.services import control
from tools.services.databases import Database, Mariadb, Mysql
from tools.weir import Weir


@pytest.fixture
def weir(tmp_path: Path) -> Iterator[Weir]:
    """Runs $WEIR, or else build/weir, in tmp_path. A sanitizer's report fails the test."""
    with Weir(tmp_path) as runner:
        yield runner


@pytest.fixture
def idle_server(weir: Weir) -> Iterator[Server]:
    """`weir serve`, for the test to start with flags of its own."""
    with Server(weir) as server:
        yield server


@pytest.fixture
def server(idle_server: Server, services: dict[str, str]) -> Server:
    """`weir serve`, running, with the tests' Kafka as its cluster and as KAFKA_BOOTSTRAP."""
    return idle_server.start("--var", f"KAFKA_BOOTSTRAP={services['KAFKA_BOOTSTRAP']}")


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    with chromium() as running:
        yield running


@pytest.fixture
def console(browser: Browser, server: Server) -> Iterator[Console]:
    """A tab that is signed in. An error in it, or a call to another origin, fails the test."""
    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        tab = Console(context.new_page(), server.url)
        tab.sign_in(server.token)
        yield tab
    assert tab.faults == []


@pytest.fixture(scope="session")
def shim(tmp_path_factory: pytest.TempPathFactory) -> dict[str, str]:
    """What makes weir load disk_faults.c."""
    library = tmp_path_factory.mktemp("shim") / "disk_faults.so"
    source = Path(__file__).with_name("disk_faults.c")
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library, source], check=True)
    return {"LD_PRELOAD": str(library), "ASAN_OPTIONS": "verify_asan_link_order=0"}


@pytest.fixture
def numbers(tmp_path: Path) -> None:
    """The folder `in` has a JSON file in which n runs from 0 to 99."""
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.json").write_text("".join(f'{{"n":{n}}}\n' for n in range(100)))


@pytest.fixture(scope="session")
def toolkit(tmp_path_factory: pytest.TempPathFactory) -> Toolkit:
    """Builds plug-ins against an installed copy of the header."""
    return Toolkit(tmp_path_factory.mktemp("installed"))


@pytest.fixture(scope="session")
def declare(toolkit: Toolkit, tmp_path_factory: pytest.TempPathFactory) -> Callable[..., str]:
    """declare("values", "echo") is CREATE FUNCTION for that symbol of tests/plugins/values.c."""
    folder = tmp_path_factory.mktemp("plugins")

    @functools.cache
    def library(name: str) -> Path:
        return toolkit.build(Path(__file__).parent / "plugins" / f"{name}.c", folder)

    def statements(name: str, *symbols: str) -> str:
        return "".join(
            f"CREATE FUNCTION {symbol} AS '{symbol}' LANGUAGE C USING ARTIFACT '{library(name)}';\n"
            for symbol in symbols
        )

    return statements


@pytest.fixture(scope="session")
def services() -> dict[str, str]:
    """KAFKA_BOOTSTRAP and the like. Without services a test fails; it is never skipped."""
    return control.settings()


@pytest.fixture
def kafka(services: dict[str, str]) -> Iterator[KafkaSandbox]:
    with KafkaSandbox(services) as sandbox:
        yield sandbox


@pytest.fixture(scope="session")
def registry(tmp_path_factory: pytest.TempPathFactory) -> Iterator[SchemaRegistry]:
    with running_registry(tmp_path_factory.mktemp("registry")) as running:
        yield running


@pytest.fixture
def redis(services: dict[str, str]) -> Iterator[RedisSandbox]:
    with RedisSandbox(services) as sandbox:
        yield sandbox


@pytest.fixture
def mysql(services: dict[str, str]) -> Iterator[MysqlSandbox]:
    with MysqlSandbox(services) as sandbox:
        yield sandbox


@pytest.fixture(scope="session", params=[Mariadb, pytest.param(Mysql, marks=pytest.mark.slow)])
def database_server(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Database]:
    """A server of this test process's own, which a test may kill or reconfigure."""
    with request.param(tmp_path_factory.mktemp("database")) as running:
        yield running


@pytest.fixture
def database(database_server: Database) -> Iterator[MysqlSandbox]:
    """Like `mysql`, on that server."""
    database_server.start()
    with MysqlSandbox(database_server.settings) as sandbox:
        yield sandbox


@pytest.fixture
def s3(services: dict[str, str], monkeypatch: pytest.MonkeyPatch) -> Iterator[S3Sandbox]:
    """Hides the user's own AWS account and proxy from weir."""
    for name in list(os.environ):
        if name.startswith("AWS_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    with S3Sandbox(services) as sandbox:
        yield sandbox


@pytest.fixture(params=["local", "s3"])
def place(request: pytest.FixtureRequest, tmp_path: Path) -> LocalPlace | S3Place:
    """The folder of a table of files: once on the disk, and once in S3."""
    if request.param == "local":
        return LocalPlace(tmp_path)
    return S3Place(request.getfixturevalue("s3"))
