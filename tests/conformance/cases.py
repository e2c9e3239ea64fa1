"""Reads and writes .case files, and folds a changelog into its final rows. See README.md."""

import json
import math
import re
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).with_name("cases")
OUTCOMES = ("append", "updating", "error")


@dataclass
class Case:
    name: str
    note: str = ""
    files: dict[str, str] = field(default_factory=dict)
    sql: str = ""
    outcome: str = ""  # one of OUTCOMES; empty until recorded
    detail: str = ""  # the result's columns, or the text that the error must contain
    rows: list[str] = field(default_factory=list)

    @property
    def is_from_duckdb(self) -> bool:
        """Whether Flink's answer is wrong, so that the case holds another."""
        return "The result is DuckDB's." in self.note

    def write_job(self, folder: Path) -> Path:
        for name, text in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")
        job = folder / "job.sql"
        job.write_text(self.sql.replace("${DIR}", str(folder)), encoding="utf-8")
        return job

    def __str__(self) -> str:
        files = "".join(f"--- file {name}\n{text}" for name, text in self.files.items())
        result = f"--- {self.outcome} {self.detail}\n" if self.outcome else ""
        rows = "".join(row + "\n" for row in self.rows)
        return f"=== {self.name}\n{self.note}{files}--- sql\n{self.sql}{result}{rows}"


def load(path: Path) -> list[Case]:
    cases = []
    for block in re.split(r"(?m)^=== ", path.read_text(encoding="utf-8"))[1:]:
        head, *sections = re.split(r"(?m)^--- ", block.rstrip("\n") + "\n")
        name, _, note = head.partition("\n")
        case = Case(name.strip(), note)
        for section in sections:
            title, _, text = section.partition("\n")
            kind, _, detail = title.partition(" ")
            if kind == "file":
                case.files[detail.strip()] = text
            elif kind == "sql":
                case.sql = text
            elif kind in OUTCOMES:
                case.outcome, case.detail = kind, detail.strip()
                case.rows = [row for row in text.split("\n") if row]
            else:
                raise ValueError(f"{path}: {case.name}: unknown section {kind!r}")
        cases.append(case)
    return cases


def save(path: Path, cases: list[Case]) -> None:
    path.write_text("\n".join(map(str, cases)), encoding="utf-8")


def parse(text: str) -> Any:
    return json.loads(text, parse_float=Decimal)


def fold(changelog: list[str]) -> tuple[list[str], bool]:
    """The rows left after every change, as JSON text, and whether any row was retracted."""
    rows: list[tuple[object, str]] = []
    retracted = False
    for line in filter(None, changelog):
        change = re.fullmatch(r'\{"op":"(\+I|\+U|-U|-D)","row":(\{.*\})\}', line)
        if not change:
            raise ValueError(f"not a changelog line: {line[:200]}")
        op, text = change.groups()
        value = parse(text)
        if op.startswith("+"):
            rows.append((value, text))
            continue
        retracted = True
        at = next((i for i, (held, _) in enumerate(rows) if held == value), None)
        if at is None:
            raise ValueError(f"retracts a row that is not there: {text[:200]}")
        del rows[at]
    return [text for _, text in rows], retracted


def same_value(want: Any, got: Any, tolerance: float) -> bool:
    if isinstance(want, dict) and isinstance(got, dict):
        return want.keys() == got.keys() and all(
            same_value(want[k], got[k], tolerance) for k in want
        )
    if isinstance(want, list) and isinstance(got, list):
        pairs = zip(want, got, strict=True)
        return len(want) == len(got) and all(same_value(w, g, tolerance) for w, g in pairs)
    if tolerance and {type(want), type(got)} <= {int, Decimal}:
        return math.isclose(want, got, rel_tol=tolerance, abs_tol=1e-12)
    return isinstance(want, bool) == isinstance(got, bool) and bool(want == got)


def difference(case: Case, rows: list[str]) -> str:
    """Empty if `rows` are the case's rows in any order. Only FLOAT and DOUBLE are inexact."""
    tolerances = [
        1e-6 if "FLOAT" in column else 1e-9 if "DOUBLE" in column else 0
        for column in case.detail.split("; ")
    ]

    def same_row(want: dict[str, Any], got: dict[str, Any]) -> bool:
        return list(want) == list(got) and all(
            map(same_value, want.values(), got.values(), tolerances)
        )

    extra = [(parse(text), text) for text in rows]
    missing = []
    for text in case.rows:
        want = parse(text)
        at = next((i for i, (got, _) in enumerate(extra) if same_row(want, got)), None)
        if at is None:
            missing.append(text)
        else:
            del extra[at]
    return "\n".join(
        [f"missing {text}" for text in missing[:3]] + [f"extra   {text}" for _, text in extra[:3]]
    )
