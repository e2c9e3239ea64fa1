"""docs/guarantees.md covers every connector, and the tests that it names exist."""

import re

import pytest

from tools.project import ROOT

pytestmark = pytest.mark.single_threaded

PAGE = (ROOT / "docs/guarantees.md").read_text()
NAMED_TEST = re.compile(r"\[`(test_\w+)`\]\(\.\./(tests/\w+\.py)\)")


def test_the_tests_that_are_named_exist():
    named = NAMED_TEST.findall(PAGE)
    assert len(named) == PAGE.count("`test_"), "a test is named without a link to its file"
    assert [name for name, file in named if f"def {name}(" not in (ROOT / file).read_text()] == []


def test_each_promise_names_a_test():
    tables = re.findall(r"\| Shown by \|\n\|[-|]+\n((?:\|.*\n)+)", PAGE)
    promises = [row for table in tables for row in table.splitlines()]
    assert promises
    assert [row for row in promises if not NAMED_TEST.search(row)] == []


def test_each_connector_is_covered():
    sources = "".join(path.read_text() for path in ROOT.glob("connectors/*/*.c"))
    names = re.findall(r'const Connector \w+ = \{\s*\.name = "([\w-]+)"', sources)
    assert "kafka" in names
    assert [name for name in names if f"`{name}`" not in PAGE] == []
