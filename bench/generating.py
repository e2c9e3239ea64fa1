"""What the generators of JSON lines share.

NumPy draws the values of many records at once, and texts come from pools, so a million records take
a few seconds.
"""

import json
import random
import string
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

START = np.datetime64("2025-01-01T00:00:00.000")
CHUNK_RECORDS = 50_000
POOL_SIZE = 4096

Numbers = NDArray[np.int64]
Texts = NDArray[np.object_]


def word(rng: random.Random, shortest: int, longest: int) -> str:
    return "".join(rng.choices(string.ascii_lowercase, k=rng.randint(shortest, longest)))


def pool(rng: random.Random, make: Callable[[random.Random], Mapping[str, object]]) -> Texts:
    """Members of JSON objects, without the braces."""
    members = (json.dumps(make(rng), separators=(",", ":"))[1:-1] for _ in range(POOL_SIZE))
    return np.array([text.encode() for text in members], dtype=object)


def timestamps(times_ms: Numbers) -> Texts:
    distinct, places = np.unique(times_ms, return_inverse=True)
    texts = np.datetime_as_string(START + distinct.astype("timedelta64[ms]")).tolist()
    return np.array([text.replace("T", " ").encode() for text in texts], dtype=object)[places]


def lines(template: bytes, columns: Iterable[NDArray[Any]]) -> Texts:
    rows = zip(*(column.tolist() for column in columns), strict=True)
    return np.array([template % row for row in rows], dtype=object)


def chunks(
    make_lines: Callable[[Numbers], Texts], count: int, splits: int
) -> Iterator[list[bytes]]:
    """Records numbered from 0. Each chunk is dealt out in turn to `splits` blocks of text."""
    for first in range(0, count, CHUNK_RECORDS):
        chunk = make_lines(np.arange(first, min(first + CHUNK_RECORDS, count)))
        yield [b"".join(chunk[split::splits].tolist()) for split in range(splits)]
