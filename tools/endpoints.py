"""Topics and folders of JSON lines, and the means to point a job's tables at them."""

import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from urllib.parse import unquote

from tools.sandbox import KafkaSandbox


def with_options(sql: str, options_by_table: Mapping[str, Mapping[str, str]]) -> str:
    """Replaces the WITH clauses of tables that are laid out as those in jobs/ are."""
    for table, options in options_by_table.items():
        pattern = rf"^CREATE TABLE {table} \(.*?^\)[^\n]* WITH \((.*?)\);$"
        found = re.search(pattern, sql, re.M | re.S)
        if not found:
            raise ValueError(f"the job does not create the table {table}")
        clause = ",".join(f"\n    '{key}' = '{value}'" for key, value in options.items())
        sql = f"{sql[: found.start(1)]}{clause}\n{sql[found.end(1) :]}"
    return sql


class Topic:
    def __init__(self, kafka: KafkaSandbox, partitions: int, **config: str) -> None:
        self.kafka = kafka
        self.name = kafka.topic(partitions, **config)

    def write(self, blocks: Sequence[bytes]) -> None:
        """Appends each block of lines to its partition."""
        for partition, block in enumerate(blocks):
            self.kafka.produce(self.name, block.splitlines(), partition=partition)

    def lines(self, settle_s: float = 5) -> Iterator[bytes]:
        """What a read_committed reader sees."""
        return (message.value() or b"" for message in self.kafka.read(self.name, settle_s))

    def delete(self) -> None:
        self.kafka.delete_topics([self.name])

    def source_options(self) -> dict[str, str]:
        """For reading what is in the topic now, and then ending."""
        return self._options() | {
            "properties.group.id": self.name,
            "scan.startup.mode": "earliest-offset",
            "scan.bounded.mode": "latest-offset",
        }

    def sink_options(self) -> dict[str, str]:
        return self._options() | {
            "sink.delivery-guarantee": "exactly-once",
            "sink.transactional-id-prefix": self.name,
            # Flink's default of an hour is more than a broker allows.
            "properties.transaction.timeout.ms": "600000",
        }

    def _options(self) -> dict[str, str]:
        return {
            "connector": "kafka",
            "topic": self.name,
            "properties.bootstrap.servers": self.kafka.bootstrap,
            "format": "json",
        }


class Folder:
    def __init__(self, path: Path) -> None:
        path.mkdir(parents=True)
        self.path = path
        self._files_added = 0

    def write(self, blocks: Sequence[bytes]) -> None:
        """Appends each block of lines to its file. No job may be watching the folder."""
        for number, block in enumerate(blocks):
            with (self.path / f"split-{number}.json").open("ab") as file:
                file.write(block)

    def add_file(self, block: bytes) -> None:
        """Adds a whole file at once, as a watched folder requires."""
        hidden = self.path / ".incoming"
        hidden.write_bytes(block)
        hidden.rename(self.path / f"added-{self._files_added:06}.json")
        self._files_added += 1

    def lines(self) -> Iterator[bytes]:
        """What a reader sees who passes over hidden files, as Flink and Hive do."""
        for _, lines in self.partitions():
            yield from lines

    def partitions(self) -> Iterator[tuple[dict[str, str], Iterator[bytes]]]:
        """The same file by file, each with the values that its name=value folders stand for."""
        for path in sorted(self.path.rglob("[!._]*")):
            if path.is_file():
                folders = (part.partition("=") for part in path.relative_to(self.path).parts[:-1])
                with path.open("rb") as file:
                    yield {name: unquote(value) for name, _, value in folders}, file

    def delete(self) -> None:
        shutil.rmtree(self.path)

    def source_options(self) -> dict[str, str]:
        return {"connector": "filesystem", "path": str(self.path), "format": "json"}

    def sink_options(self) -> dict[str, str]:
        return self.source_options()
