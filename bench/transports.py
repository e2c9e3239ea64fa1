"""Where a workload's input comes from, and where its output goes."""

import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bench.workloads import Dataset, Output, Workload
from tools import answers, endpoints, project
from tools.sandbox import KafkaSandbox, unique_name

CORES = 2
PARTITIONS = 4
MOST_KAFKA_RECORDS = 10_000_000  # They last for several checkpoints.
# A job that reads the clock goes on for longer than Flink takes to read, and then a window more.
SLOWEST_RECORDS_PER_SECOND = 25_000
LAST_WINDOW_S = 15

Endpoint = endpoints.Folder | endpoints.Topic


@dataclass(frozen=True)
class Job:
    workload: Workload
    records: int
    tables: Mapping[str, Mapping[str, str]]  # The options of each.
    sink: Endpoint | None  # None stands for blackhole.

    def sql(self, kafka_sink_options: Mapping[str, str] | None = None) -> str:
        tables = dict(self.tables)
        if kafka_sink_options and isinstance(self.sink, endpoints.Topic):
            name = self.workload.sink_table
            tables[name] = {**tables[name], **kafka_sink_options}
        return endpoints.with_options(self.workload.text(), tables)

    def answer(self) -> list[answers.Row]:
        """Reads the output of the finished job."""
        assert self.sink
        if self.workload.output is Output.CHANGES:
            rows = answers.fold_debezium(self.sink.lines())
        elif self.workload.output is Output.PARTITIONS:
            assert isinstance(self.sink, endpoints.Folder)
            partitions = self.sink.partitions()
            rows = [row | values for values, lines in partitions for row in answers.parse(lines)]
        else:
            rows = answers.parse(self.sink.lines())
        return self.workload.settle(rows, self.records) if self.workload.settle else rows

    def delete_output(self) -> None:
        if self.sink:
            self.sink.delete()


def tick_options(seconds: int) -> dict[str, str]:
    return {
        "connector": "datagen",
        "rows-per-second": "1",
        "scan.parallelism": "1",
        "number-of-rows": str(seconds),
        "fields.tick.min": "0",
    }


def read_through(folder: Path) -> None:
    """Brings the files into the page cache, so that no engine pays for being their first reader."""
    for path in folder.iterdir():
        with path.open("rb") as file, Path(os.devnull).open("wb") as nowhere:
            shutil.copyfileobj(file, nowhere)


class Transport(ABC):
    name: str
    times_the_sink: bool  # Otherwise the timed run writes to blackhole.

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self._sources: dict[tuple[Dataset, int, int], Endpoint] = {}

    @abstractmethod
    def new_endpoint(self) -> Endpoint: ...

    @abstractmethod
    def splits(self, *, is_timed: bool) -> int: ...

    def timed_records(self, dataset: Dataset) -> int:
        return dataset.records

    def new_folder(self) -> endpoints.Folder:
        return endpoints.Folder(self.scratch / unique_name("folder"))

    def source(self, dataset: Dataset, records: int, splits: int) -> Endpoint:
        if (dataset, records, splits) not in self._sources:
            project.say(f"Generating {records:,} records of {dataset.table} into {self.name}")
            source = self._sources[dataset, records, splits] = self.new_endpoint()
            for blocks in dataset.generate(records, splits):
                source.write(blocks)
            os.sync()  # Or the first run would share the cores with the writing of its input.
        return self._sources[dataset, records, splits]

    def delete_sources(self) -> None:
        """They take gigabytes of disk, and push the next ones out of the page cache."""
        while self._sources:
            self._sources.popitem()[1].delete()

    def job(self, workload: Workload, records: int, *, is_timed: bool) -> Job:
        """The workload with a sink of its own."""
        sink: Endpoint | None = None
        if workload.output is Output.PARTITIONS:
            sink = self.new_folder()
        elif self.times_the_sink or not is_timed:
            sink = self.new_endpoint()
        source = self.source(workload.dataset, records, self.splits(is_timed=is_timed))
        if isinstance(source, endpoints.Folder):
            read_through(source.path)
        tables = {
            workload.dataset.table: source.source_options(),
            workload.sink_table: sink.sink_options() if sink else {"connector": "blackhole"},
        }
        if sink and workload.output is Output.CHANGES:
            tables[workload.sink_table]["format"] = "debezium-json"
        if workload.reads_clock:
            lasting_s = records // SLOWEST_RECORDS_PER_SECOND + LAST_WINDOW_S
            tables["ticks"] = tick_options(1 if is_timed else lasting_s)
        return Job(workload, records, tables, sink)


class Files(Transport):
    name = "files"
    times_the_sink = False

    def __init__(self, scratch: Path, timed_splits: int = CORES) -> None:
        super().__init__(scratch)
        self._timed_splits = timed_splits

    def new_endpoint(self) -> Endpoint:
        return self.new_folder()

    def splits(self, *, is_timed: bool) -> int:
        # A Flink task reads its files one after another under one watermark, and drops the rows of
        # its second as late. So there is a file per task, or, where the input is so small that one
        # task could finish before the other starts, a single file.
        return self._timed_splits if is_timed else 1


class Kafka(Transport):
    name = "kafka"
    times_the_sink = True

    def __init__(self, scratch: Path, kafka: KafkaSandbox) -> None:
        super().__init__(scratch)
        self.kafka = kafka

    def new_endpoint(self) -> Endpoint:
        return endpoints.Topic(self.kafka, PARTITIONS)

    def splits(self, *, is_timed: bool) -> int:
        return PARTITIONS

    def timed_records(self, dataset: Dataset) -> int:
        return min(dataset.records, MOST_KAFKA_RECORDS)
