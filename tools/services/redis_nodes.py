"""Redis servers that a test or the benchmark starts for itself, and may kill."""

import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import redis
from redis.backoff import NoBackoff
from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot
from redis.retry import Retry

from tools.services.daemon import HOST, START_TIMEOUT_S, ServiceError, free_ports

PASSWORD = "of-the-default-user"


def wait_for(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + START_TIMEOUT_S
    while not condition():
        if time.monotonic() > deadline:
            raise ServiceError("Redis did not get there in time")
        time.sleep(0.02)


class RedisNode:
    """It asks for PASSWORD, and logs each write, so that it outlasts a kill."""

    def __init__(self, folder: Path, port: int | None = None, *arguments: str) -> None:
        self.port = port or free_ports(1)[0]
        self.folder = folder / f"redis-{self.port}"
        self.folder.mkdir()
        self.arguments = arguments
        self.client: Any = redis.Redis(
            HOST, self.port, password=PASSWORD, decode_responses=True, retry=Retry(NoBackoff(), 1)
        )

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def options(self) -> dict[str, object]:
        return {"connector": "redis", "host": HOST, "port": self.port, "password": PASSWORD}

    def start(self) -> None:
        address = ["--bind", HOST, "--port", str(self.port), "--logfile", "log"]
        storage = ["--save", "", "--appendonly", "yes", "--appendfsync", "no"]
        login = ["--requirepass", PASSWORD, "--masterauth", PASSWORD]
        command = ["redis-server", *address, *storage, *login, *self.arguments]
        self.process = subprocess.Popen(command, cwd=self.folder)
        wait_for(self._answers)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
        self.client.close()

    def cluster(self, *words: object) -> Any:
        return self.client.execute_command("CLUSTER", *words)

    def _answers(self) -> bool:
        if self.process.poll() is not None:
            raise ServiceError((self.folder / "log").read_text()[-4000:])
        try:
            return bool(self.client.ping())
        except redis.ConnectionError:
            return False


class RedisCluster:
    """Three masters, each with a third of the slots."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.nodes: list[RedisNode] = []
        self.owners: list[RedisNode] = []  # By slot.

    def __enter__(self) -> Self:
        try:
            self._form()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for node in self.nodes:
            node.kill()

    def add_node(self) -> RedisNode:
        port, bus_port = free_ports(2)
        node = RedisNode(
            self.folder,
            port,
            *("--cluster-enabled", "yes", "--cluster-port", str(bus_port)),
            *("--repl-diskless-sync-delay", "0"),
        )
        node.start()
        for other in self.nodes:
            other.cluster("MEET", HOST, port, bus_port)
        self.nodes.append(node)
        return node

    def add_replica(self, master: RedisNode) -> RedisNode:
        replica = self.add_node()
        self.await_agreement()
        replica.cluster("REPLICATE", master.cluster("MYID"))
        wait_for(lambda: replica.client.info("replication").get("master_link_status") == "up")
        return replica

    def await_agreement(self) -> None:
        def agrees(node: RedisNode) -> bool:
            known = node.cluster("NODES")
            is_whole = known.count("\n") == len(self.nodes) and "handshake" not in known
            return is_whole and "cluster_state:ok" in node.cluster("INFO")

        wait_for(lambda: all(map(agrees, self.nodes)))

    def owner(self, key: str) -> RedisNode:
        return self.owners[key_slot(key.encode())]

    def begin_move(self, slot: int, target: RedisNode) -> None:
        source = self.owners[slot]
        target.cluster("SETSLOT", slot, "IMPORTING", source.cluster("MYID"))
        source.cluster("SETSLOT", slot, "MIGRATING", target.cluster("MYID"))

    def move_keys(self, slot: int, target: RedisNode, most: int) -> int:
        source = self.owners[slot]
        keys = source.cluster("GETKEYSINSLOT", slot, most)
        if keys:
            source.client.migrate(HOST, target.port, keys, 0, 60_000, auth=PASSWORD)
        return len(keys)

    def end_move(self, slot: int, target: RedisNode) -> None:
        while self.move_keys(slot, target, 20) > 0:
            pass
        for node in sorted(self.nodes, key=lambda node: node is not target):
            node.cluster("SETSLOT", slot, "NODE", target.cluster("MYID"))
        self.owners[slot] = target

    def _form(self) -> None:
        for number in range(3):
            node = self.add_node()
            end = REDIS_CLUSTER_HASH_SLOTS * (number + 1) // 3
            node.cluster("ADDSLOTSRANGE", len(self.owners), end - 1)
            self.owners += [node] * (end - len(self.owners))
        self.await_agreement()
