"""MariaDB and MySQL servers that a test or the benchmark starts for itself, and may kill."""

import os
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from tools import project
from tools.services import mysql_server
from tools.services.daemon import HOST, START_TIMEOUT_S, ServiceError, free_ports

PASSWORD = "hunter2"
# Debian keeps mariadbd in /usr/sbin, which only root has on its path.
ENVIRONMENT = os.environ | {"PATH": os.environ["PATH"] + ":/usr/sbin"}


def make_certificate(folder: Path, name: str) -> None:
    """NAME.pem and NAME.key, signed by themselves, for the loopback address."""
    command = [
        *("openssl", "req", "-x509", "-newkey", "ec", "-nodes", "-subj", f"/CN={name}"),
        *("-pkeyopt", "ec_paramgen_curve:P-256", "-addext", f"subjectAltName=IP:{HOST}"),
        *("-keyout", f"{name}.key", "-out", f"{name}.pem"),
    ]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


class Database:
    """It offers TLS with server.pem. Its defaults are lax, so that a client must set its own."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        (self.port,) = free_ports(1)
        self.settings = mysql_server.settings_for(self.port, PASSWORD)
        self._process: subprocess.Popen[bytes] | None = None
        self._common = mysql_server.options_for(folder)

    def __enter__(self) -> Self:
        make_certificate(self.folder, "server")
        command = self.install_command()
        subprocess.run(command, cwd=self.folder, env=ENVIRONMENT, check=True, capture_output=True)
        self.start(f"--init-file={mysql_server.write_set_up(self.folder, PASSWORD)}")
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def install_command(self) -> Sequence[str]:
        raise NotImplementedError

    def command(self) -> Sequence[str]:
        raise NotImplementedError

    def start(self, *more: str) -> None:
        """Does nothing if it runs."""
        if self._process is not None:
            return
        command = [
            *self.command(),
            *(f"--bind-address={HOST}", f"--port={self.port}", "--socket=server.sock"),
            *(f"--ssl-cert={self.folder}/server.pem", f"--ssl-key={self.folder}/server.key"),
            *("--sql-mode=", "--default-time-zone=+03:00", "--max-allowed-packet=4M"),
            "--innodb-flush-log-at-trx-commit=2",  # A commit outlasts the process.
            *more,
        ]
        with (self.folder / "log").open("ab") as log:
            self._process = subprocess.Popen(
                command, cwd=self.folder, env=ENVIRONMENT, stdout=log, stderr=log
            )
        self.pid = self._process.pid
        deadline = time.monotonic() + START_TIMEOUT_S
        while not mysql_server.answers(self.settings):
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise ServiceError((self.folder / "log").read_text(errors="replace")[-4000:])
            time.sleep(0.05)

    def kill(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.wait()
            self._process = None


class Mariadb(Database):
    def install_command(self) -> Sequence[str]:
        return ["mariadb-install-db", *self._common, "--skip-test-db"]

    def command(self) -> Sequence[str]:
        return ["mariadbd", *self._common]


class Mysql(Database):
    def install_command(self) -> Sequence[str]:
        return [*self.command(), "--initialize-insecure"]

    def command(self) -> Sequence[str]:
        program = project.download("mysql") / "bin/mysqld"
        return [str(program), *self._common, "--loose-mysqlx=OFF", "--sync-binlog=0"]
