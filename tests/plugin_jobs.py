"""What the tests of plug-ins share: JSON files in, JSON files out."""

import json
from datetime import datetime, timedelta

from tools.endpoints import Folder

START = datetime(2025, 1, 1)
UTC = {"table.local-time-zone": "UTC"}
DEAD_LETTERS = """
CREATE TABLE dead (reason STRING, record STRING)
WITH ('connector' = 'filesystem', 'path' = 'dead', 'format' = 'json');
SET 'dead-letter.table' = 'dead';
"""


def timestamp(ms):
    return (START + timedelta(milliseconds=ms)).isoformat(" ", "milliseconds")


def millis(text):
    return round((datetime.fromisoformat(text) - START).total_seconds() * 1000)


def table(name, columns, options=""):
    """Its rows are in the folder of the same name."""
    return (
        f"CREATE TABLE {name} ({columns}) "
        f"WITH ('connector' = 'filesystem', 'path' = '{name}', 'format' = 'json'{options});\n"
    )


def write_rows(folder, rows, file_count=1):
    lines = [json.dumps(row).encode() + b"\n" for row in rows]
    Folder(folder).write([b"".join(lines[first::file_count]) for first in range(file_count)])


def read_rows(folder):
    paths = sorted(folder.glob("part-*"))
    return [json.loads(line) for path in paths for line in path.read_bytes().splitlines()]


def run_in_pieces(weir, job, rng, most_records, settings):
    """Stops the job again and again, and resumes it with other workers and batches."""
    while True:
        changing = {
            "parallelism.default": rng.randint(1, 3),
            "execution.batch-rows": rng.choice([1, 7, 1024]),
            "execution.stop-after-records": rng.randint(most_records // 2, most_records),
        }
        if ": finished" in weir.run(job, settings=settings | changing).stderr:
            return
