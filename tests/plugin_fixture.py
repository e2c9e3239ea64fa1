"""The job of tests/fixtures/plugins, which has each part of a plug-in's stored state."""

from tests import stateful_job
from tools.project import ROOT

LIBRARIES = {"machine": "operators", "flusher": "operators", "products": "aggregates"}
DECLARATIONS = "".join(
    f"CREATE FUNCTION {name} AS '{name}' LANGUAGE C "
    f"USING ARTIFACT '{stateful_job.HERE}/lib{library}.so';\n"
    for name, library in LIBRARIES.items()
)
JOB = f"""{DECLARATIONS}{stateful_job.TABLES}
CREATE VIEW orders AS
SELECT k, MOD(id * id / 3, 11) AS op, MOD(n, 7) AS n, REPEAT('x', MOD(id, 5) * 100) AS word, ts
FROM events;
INSERT INTO totals SELECT name, COUNT(*), SUM(v) FROM (
    SELECT 'slots and timers' AS name, CAST(CHAR_LENGTH(shown) AS BIGINT) AS v
    FROM machine(TABLE orders PARTITION BY k, DESCRIPTOR(ts))
    UNION ALL SELECT 'clock', flushed FROM flusher(TABLE events PARTITION BY id, 9000000000000)
    UNION ALL SELECT 'aggregate', CARDINALITY(products(n, 1)) FROM events GROUP BY k
) GROUP BY name;
"""


def build_libraries(toolkit, folder):
    for library in set(LIBRARIES.values()):
        toolkit.build(ROOT / "tests/plugins" / f"{library}.c", folder)
