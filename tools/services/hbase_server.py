"""A standalone HBase and its REST gateway, for the slow tests and the benchmark."""

import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from tools import project
from tools.services.daemon import HOST, free_ports
from tools.services.programs import HttpProgram

MOST_CELL_BYTES = 128 << 10
OPENED_PACKAGES = ("java.nio", "sun.nio.ch", "java.lang", "java.lang.reflect", "jdk.internal.misc")


class HBase(HttpProgram):
    """kill() and start() concern the gateway. On a local disk HBase does not sync its log, so a
    kill of HBase itself would lose rows that it had acknowledged."""

    ready_path = "/namespaces"

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.jars = project.download("hbase")
        zookeeper_port, master_port, region_port = free_ports(3)
        settings = {
            "hbase.tmp.dir": folder / "data",
            "hbase.unsafe.stream.capability.enforce": "false",
            "hbase.client.keyvalue.maxsize": MOST_CELL_BYTES,
            "hbase.wal.provider": "filesystem",
            "hbase.zookeeper.quorum": HOST,
            "hbase.zookeeper.property.clientPort": zookeeper_port,
            "hbase.zookeeper.property.clientPortAddress": HOST,
            "hbase.master.hostname": "localhost",
            "hbase.master.ipc.address": HOST,
            "hbase.master.port": master_port,
            "hbase.master.info.port": -1,
            "hbase.unsafe.regionserver.hostname": "localhost",
            "hbase.regionserver.ipc.address": HOST,
            "hbase.regionserver.port": region_port,
            "hbase.regionserver.info.port": -1,
            "hbase.rest.host": HOST,
            "hbase.rest.port": self.port,
            "hbase.rest.info.port": -1,
        }
        properties = "".join(
            f"<property><name>{name}</name><value>{value}</value></property>\n"
            for name, value in settings.items()
        )
        (folder / "hbase-site.xml").write_text(f"<configuration>\n{properties}</configuration>\n")

    def __enter__(self) -> Self:
        with (self.folder / "master.log").open("ab") as log:
            command = self._java("org.apache.hadoop.hbase.master.HMaster")
            self.master = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)
        try:
            return super().__enter__()
        except BaseException:
            self._kill_master()
            raise

    def __exit__(self, *_: object) -> None:
        self.kill()
        self._kill_master()

    def command(self) -> Sequence[str]:
        return self._java("org.apache.hadoop.hbase.rest.RESTServer")

    def _kill_master(self) -> None:
        self.master.kill()
        self.master.wait()

    def _java(self, main_class: str) -> list[str]:
        # In this order, the older servlet API that Hadoop brings does not hide that of HBase.
        jars = sorted(self.jars.glob("*.jar"))
        return [
            *("java", "-Xmx768m", "-XX:+UseSerialGC"),
            *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in OPENED_PACKAGES),
            *("-cp", ":".join(map(str, [self.folder, *jars])), main_class, "start"),
        ]
