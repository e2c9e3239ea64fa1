"""What a workload is, and those of the main job."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path

from bench.generating import CHUNK_RECORDS
from tools import answers, project
from tools.domain_sla import deployment, recount, traffic
from tools.domain_sla.lookups import Lookups

SEED = 1


@dataclass(frozen=True)
class Dataset:
    table: str  # The table through which a workload reads it.
    # Given the numbers of records and of splits: chunks, each a block of JSON lines per split.
    generate: Callable[[int, int], Iterable[list[bytes]]]
    schema: Path | None = None  # SQL that creates the table, unless each workload does.
    records: int = 30_000_000  # In a timed run, which must outlast a checkpoint interval.
    fits_in_memory: bool = True  # The state that its workloads keep.

    def lines(self, records: int) -> Iterator[bytes]:
        """What every source holds, without reading it back."""
        for (block,) in self.generate(records, 1):
            yield from block.splitlines()


class Output(Enum):
    ROWS = auto()
    CHANGES = auto()  # Written as debezium-json, and folded when read.
    PARTITIONS = auto()  # Always written to files, since writing them is the work.


@dataclass(frozen=True)
class Workload:
    name: str
    sql: Path
    dataset: Dataset
    sink_table: str
    # The true answer. Without one, the engines are only compared with each other.
    recount: Callable[[Iterable[bytes], Lookups | None], list[answers.Row]] | None = None
    has_lookups: bool = False  # Then Flink cannot run it, and weir is timed alone.
    output: Output = Output.ROWS
    # Given an answer and the number of records, leaves out what two right answers may differ in.
    settle: Callable[[list[answers.Row], int], list[answers.Row]] | None = None
    # It has windows in processing time, and a table `ticks` that keeps it going until they close.
    reads_clock: bool = False

    def text(self) -> str:
        return "\n".join(path.read_text() for path in (self.dataset.schema, self.sql) if path)


def access_logs(records: int, splits: int) -> Iterator[list[bytes]]:
    logs = traffic.Traffic(traffic.BUSY_SITE, SEED)
    for done in range(0, records, CHUNK_RECORDS):
        yield logs.take(min(CHUNK_RECORDS, records - done), splits)


ACCESS_LOGS = Dataset("access_logs", access_logs)

MAIN_JOB = Workload(
    name="domain_sla",
    sql=project.ROOT / "bench/sql/domain_sla_without_lookups.sql",
    dataset=ACCESS_LOGS,
    sink_table="domain_sla",
    recount=recount.recount,
)
MAIN_JOB_WITH_LOOKUPS = replace(
    MAIN_JOB, name="domain_sla+lookups", sql=deployment.JOB, has_lookups=True
)
