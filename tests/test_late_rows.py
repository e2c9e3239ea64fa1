"""What becomes of rows far behind the watermark does not depend on where batches and steps end."""

import json
import random
import shutil

import pytest

from tests.test_aggregates import final_rows

ROW_COUNT = 150
TABLES = """
CREATE TABLE t (id INT, side INT, k INT, s BIGINT, ts AS TO_TIMESTAMP_LTZ(s, 0),
    WATERMARK FOR ts AS ts - INTERVAL '1' SECOND)
WITH ('connector' = 'filesystem', 'path' = 't.json', 'format' = 'json');
CREATE VIEW a AS SELECT * FROM t WHERE side = 0;
CREATE VIEW b AS SELECT * FROM t WHERE side = 1;
CREATE VIEW versions AS SELECT * FROM b
    QUALIFY ROW_NUMBER() OVER (PARTITION BY k ORDER BY ts DESC) = 1;
"""
SOON = "a.k = b.k AND b.ts BETWEEN a.ts AND a.ts + INTERVAL '12' SECOND"
AS_OF = "versions FOR SYSTEM_TIME AS OF a.ts AS b ON a.k = b.k"
QUERIES = {
    "range": """SELECT id, SUM(id) OVER w, COUNT(DISTINCT side) OVER w FROM t
        WINDOW w AS (PARTITION BY k ORDER BY ts RANGE INTERVAL '6' SECOND PRECEDING)""",
    "inner_interval": f"SELECT a.id, b.id FROM a JOIN b ON {SOON}",
    "full_interval": f"SELECT a.id, b.id FROM a FULL JOIN b ON {SOON}",
    "inner_temporal": f"SELECT a.id, b.id FROM a JOIN {AS_OF}",
    "left_temporal": f"SELECT a.id, b.id FROM a LEFT JOIN {AS_OF}",
}


def disordered_rows(seed):
    """From before 1970 on. Two in five are up to 20 s old, and no key has a time twice."""
    draw = random.Random(seed)
    now = -100
    rows = {}
    while len(rows) < ROW_COUNT:
        now += draw.choice((0, 1, 2, 8))
        key, time = draw.randrange(3), now - (draw.randrange(20) if draw.random() < 0.4 else 0)
        rows.setdefault(
            (key, time), {"id": len(rows), "side": draw.randrange(2), "k": key, "s": time}
        )
    return rows.values()


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("query", QUERIES.values(), ids=QUERIES)
def test_short_steps_give_what_one_step_gives(weir, query, seed):
    lines = [json.dumps(row) + "\n" for row in disordered_rows(seed)]
    (weir.folder / "t.json").write_text("".join(lines))
    at_once = final_rows(weir, TABLES + query)
    assert at_once.total() > 10

    shutil.rmtree(weir.folder / "state")
    stops = [
        {
            "execution.stop-after-records": 1 + stop % 9,
            "execution.batch-rows": 1 + stop % 4,
            "parallelism.default": 1 + stop % 3,
        }
        for stop in range(ROW_COUNT // 6)
    ]
    assert final_rows(weir, TABLES + query, [*stops, {}]) == at_once
