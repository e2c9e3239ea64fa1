"""The queries w1 to w10 as workloads."""

from functools import partial

from bench.orders import events
from bench.workloads import SEED, Dataset, Output, Workload
from tools import project

SQL = project.ROOT / "bench/sql/orders"
EVENTS = Dataset("orders", partial(events.generate, SEED), SQL / "orders.sql", records=10_000_000)


def query(number: int) -> Workload:
    output = Output.CHANGES if number == 3 else Output.ROWS
    return Workload(f"w{number}", SQL / f"w{number}.sql", EVENTS, "answer", output=output)


ORDERS = [query(number) for number in range(1, 11)]
