"""Runs `weir infer`, and then the statement that it has printed."""

import json
from decimal import Decimal

SELECT = "SELECT * FROM t;"


def infer(weir, *arguments, **options):
    return weir.spawn("infer", *arguments, "--name", "t", **options).wait().stdout


def infer_file(weir, contents, name="sample"):
    (weir.folder / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return infer(weir, name)


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def rows_of(weir, ddl, query=SELECT):
    """Fractions are Decimals, so that no digit is lost on the way."""
    stdout = weir.run(ddl + query, "--format", "json").stdout
    return [json.loads(line, parse_float=Decimal)["row"] for line in stdout.split("\n") if line]


def statement_of(ddl):
    """Without the comments, and on one line."""
    lines = [line.strip() for line in ddl.split("\n") if not line.startswith("--")]
    return " ".join(lines).replace("< ", "<").replace(" >", ">")


def notes_of(ddl):
    return " ".join(line[3:] for line in ddl.split("\n") if line.startswith("-- "))
