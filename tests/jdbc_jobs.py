"""What the tests of the jdbc connector's sink, scan and inserting lookups share."""

import json
import signal

from tests.lookup_jobs import jdbc_options, table
from tests.served_jobs import files

KEY = ", PRIMARY KEY (k) NOT ENFORCED"
# Each differs from the others in its bytes, and most could end a literal or a name.
ODD_TEXTS = [
    "",
    "a",
    "A",
    "a ",
    "a\0b",
    "it's",
    '"',
    "\\",
    "\\'",
    "' OR '1'='1",
    "`",
    "?",
    "😀",
    "é",
]


def jdbc_table(database, name, columns, more=None):
    return table("t", columns, jdbc_options(database, name) | (more or {}))


def input_table(folder, columns, rows):
    """`rows` are tuples, for columns such as "k STRING, n INT"."""
    names = [column.split()[0] for column in columns.split(", ")]
    lines = (json.dumps(dict(zip(names, row, strict=False))) + "\n" for row in rows)
    (folder / "rows.json").write_text("".join(lines))
    return files("input", "rows.json", columns)


def output_rows(folder):
    lines = [line for part in folder.glob("part-*") for line in part.read_text().splitlines()]
    return [tuple(json.loads(line).values()) for line in lines]


def crash(weir, job, point, **settings):
    weir.run(job, status=-signal.SIGKILL, env={"WEIR_CRASH_AT": point}, settings=settings)
