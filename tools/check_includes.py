"""Checks that the includes of the given C files point down the layers only."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A layer may include itself and the layers of a lower rank, but no other layer of its own rank.
RANKS = {"include": 0, "runtime": 1, "operators": 2, "connectors": 2, "sql": 3, "app": 4}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def included_layer(source: Path, included: str) -> str:
    if included.startswith("."):
        included = os.path.normpath(source.parent / included)
    return included.split("/")[0]


def violations(source: Path) -> Iterator[str]:
    """`source` is relative to the root of the checkout."""
    layer = source.parts[0]
    if layer not in RANKS:
        return
    for number, line in enumerate(source.read_text(encoding="utf-8").split("\n"), 1):
        if include := INCLUDE.match(line):
            target = included_layer(source, include[1])
            if target != layer and RANKS.get(target, -1) >= RANKS[layer]:
                yield f"{source}:{number}: {layer}/ may not include {include[1]}"


def main() -> int:
    found = [violation for name in sys.argv[1:] for violation in violations(Path(name))]
    for violation in found:
        print(violation)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
