"""A MariaDB server. It stands in for TiDB, whose protocol it speaks."""

import getpass
import secrets
from pathlib import Path

import pymysql

from tools.services.daemon import HOST, Daemon, free_ports

DAEMON = Daemon("mariadb")
USER = "weir"
DATABASE = "weir"

SET_UP = """\
CREATE DATABASE {database} CHARACTER SET utf8mb4;
CREATE USER '{user}'@'{host}' IDENTIFIED BY '{password}';
GRANT ALL ON *.* TO '{user}'@'{host}' WITH GRANT OPTION;
"""


def write_set_up(folder: Path, password: str) -> Path:
    set_up = folder / "set_up.sql"
    set_up.write_text(SET_UP.format(database=DATABASE, user=USER, host=HOST, password=password))
    return set_up


def options_for(folder: Path) -> list[str]:
    """For a server that has all its files there, and for what installs it."""
    return [
        "--no-defaults",
        f"--datadir={folder / 'data'}",
        f"--tmpdir={folder}",  # One that starts deletes the temporary tables that it finds.
        f"--user={getpass.getuser()}",
        "--skip-name-resolve",
    ]


def start() -> dict[str, str]:
    port = free_ports(1)[0]
    password = secrets.token_hex(12)
    set_up = write_set_up(DAEMON.folder, password)
    options = [*options_for(DAEMON.folder), "--innodb-log-file-size=16M"]
    DAEMON.prepare("mariadb-install-db", *options, "--skip-test-db")
    DAEMON.start(
        "mariadbd",
        *options,
        f"--bind-address={HOST}",
        f"--port={port}",
        f"--init-file={set_up}",
        "--socket=mariadb.sock",  # Relative, since a socket's path may not exceed 107 bytes.
        "--character-set-server=utf8mb4",
        "--innodb-flush-log-at-trx-commit=0",
    )
    return settings_for(port, password)


def settings_for(port: int, password: str) -> dict[str, str]:
    return {
        "MYSQL_HOST": HOST,
        "MYSQL_PORT": str(port),
        "MYSQL_USER": USER,
        "MYSQL_PASSWORD": password,
        "MYSQL_DATABASE": DATABASE,
        "MYSQL_URL": f"jdbc:mysql://{HOST}:{port}/{DATABASE}",
    }


def connect(settings: dict[str, str]) -> "pymysql.Connection[pymysql.cursors.Cursor]":
    return pymysql.connect(
        host=settings["MYSQL_HOST"],
        port=int(settings["MYSQL_PORT"]),
        user=settings["MYSQL_USER"],
        password=settings["MYSQL_PASSWORD"],
        database=settings["MYSQL_DATABASE"],
        autocommit=True,
    )


def answers(settings: dict[str, str]) -> bool:
    try:
        connect(settings).close()
    except pymysql.OperationalError:
        return False
    return True
