"""The queries as workloads. There is no q6, which Flink cannot run."""

from collections import Counter
from dataclasses import replace
from functools import cache, partial

import orjson

from bench.nexmark import events
from bench.workloads import SEED, Dataset, Output, Workload
from tools import project
from tools.answers import Row

SQL = project.ROOT / "bench/sql/nexmark"
EVENTS = Dataset("events", partial(events.generate, SEED), schema=SQL / "events.sql")
BID_COLUMNS = {"auction", "bidder", "price", "channel", "url", "date_time", "extra"}


@cache
def ties(ranked_by: tuple[str, ...], event_count: int) -> set[tuple[object, ...]]:
    """The values of those columns that several bids have."""
    bids = filter(None, (orjson.loads(line)["bid"] for line in EVENTS.lines(event_count)))
    contenders = Counter(tuple(bid[column] for column in ranked_by) for bid in bids)
    return {values for values, count in contenders.items() if count > 1}


def hide_ties(ranked_by: tuple[str, ...], rows: list[Row], event_count: int) -> list[Row]:
    """Where several bids of the input agree in the partition and the order, any of them may win.

    Such a row loses the bid's other columns. Every other row is compared whole.
    """
    tied = ties(ranked_by, event_count)
    hidden = BID_COLUMNS.difference(ranked_by)

    def settled(row: Row) -> Row:
        if tuple(padded(column, row[column]) for column in ranked_by) not in tied:
            return row
        return {column: value for column, value in row.items() if column not in hidden}

    return [settled(row) for row in rows]


def padded(column: str, value: object) -> object:
    """The json format leaves out the zeros that end a timestamp, and the input has them."""
    if column != "date_time":
        return value
    seconds, _, fraction = str(value).partition(".")
    return f"{seconds}.{fraction:0<3}"


def totals_by_bidder(rows: list[Row], _event_count: int) -> list[Row]:
    """Which window a bid falls into depends on the clock."""
    totals: Counter[int] = Counter()
    for row in rows:
        totals[row["bidder"]] += row["bid_count"]
    return [{"bidder": bidder, "bid_count": total} for bidder, total in totals.items()]


def query(number: int, output: Output = Output.ROWS) -> Workload:
    return Workload(f"q{number}", SQL / f"q{number}.sql", EVENTS, "answer", output=output)


def ranking(number: int, *ranked_by: str) -> Workload:
    return replace(query(number, Output.CHANGES), settle=partial(hide_ties, ranked_by))


NEXMARK = [
    query(0),
    query(1),
    query(2),
    query(3),
    query(4, Output.CHANGES),
    query(5),
    query(7),
    query(8),
    ranking(9, "auction", "price", "date_time"),
    query(10, Output.PARTITIONS),
    query(11),
    replace(query(12), settle=totals_by_bidder, reads_clock=True),
    query(13),
    query(14),
    query(15, Output.CHANGES),
    query(16, Output.CHANGES),
    query(17, Output.CHANGES),
    ranking(18, "auction", "bidder", "date_time"),
    ranking(19, "auction", "price"),
    query(20),
    query(21),
    query(22),
]
