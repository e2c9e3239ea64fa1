"""Starts and stops the servers together, and tells where they listen."""

import os
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from types import ModuleType

from tools import project
from tools.services import kafka_server, mysql_server, redis_server, s3_server
from tools.services.daemon import ServiceError

SERVERS = (kafka_server, redis_server, mysql_server)
ENV_FILE = project.DEV_DIR / "env"
SETTING_PREFIXES = ("KAFKA_", "REDIS_", "MYSQL_", "S3_")


def is_up() -> bool:
    return ENV_FILE.exists() and all(server.DAEMON.pid() for server in SERVERS)


def stored_settings() -> dict[str, str]:
    return dict(line.split("=", 1) for line in shlex.split(ENV_FILE.read_text()))


def discard(server: ModuleType) -> None:
    server.DAEMON.kill()
    if server.DAEMON.folder.exists():
        shutil.rmtree(server.DAEMON.folder)


def start(servers: list[ModuleType], found: dict[str, str]) -> None:
    """Adds their settings to those found before."""
    try:
        for server in servers:
            discard(server)
            server.DAEMON.folder.mkdir(parents=True, mode=0o700)
            found |= server.start()
        for server in servers:
            server.DAEMON.wait_until(partial(server.answers, found))
    except BaseException:
        for server in servers:
            discard(server)
        raise
    lines = [f"{name}={shlex.quote(value)}\n" for name, value in found.items()]
    ENV_FILE.write_text("".join(lines))


def up() -> None:
    if not is_up():
        down()
        project.install("java", "services")
        project.say("Starting Kafka, Redis and MariaDB")
        start(list(SERVERS), {})
    if not s3_server.can_be_had():
        project.say("SeaweedFS needs micromamba, which is missing, so the tests of S3 will fail")
    elif not s3_server.DAEMON.pid():
        project.say("Starting SeaweedFS")
        start([s3_server], stored_settings())


def down() -> None:
    ENV_FILE.unlink(missing_ok=True)
    for server in (*SERVERS, s3_server):
        discard(server)


def settings() -> dict[str, str]:
    """KAFKA_BOOTSTRAP and the like: the environment's if it names a broker, else .dev/env's."""
    if "KAFKA_BOOTSTRAP" in os.environ:
        return {k: v for k, v in os.environ.items() if k.startswith(SETTING_PREFIXES)}
    if not is_up():
        raise ServiceError("the services are not running; start them with ./dev up")
    return stored_settings()


@contextmanager
def running() -> Iterator[dict[str, str]]:
    """The services' settings. Services that have to be started for the block end with it."""
    if "KAFKA_BOOTSTRAP" in os.environ or is_up():
        yield settings()
        return
    try:
        up()
        yield settings()
    finally:
        project.say("Stopping the services")
        down()
