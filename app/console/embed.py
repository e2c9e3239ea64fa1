"""usage: embed.py OUTPUT.c [URL_PATH FILE]...

Writes the C table of files.h, which holds each file under its path.
"""

import sys
from pathlib import Path

CONTENT_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
    ".yaml": "application/yaml",
}
BYTES_PER_LINE = 64


def string_literal(content: bytes) -> str:
    """Compilers read a string far faster than a list of numbers."""
    escapes = [f"\\{byte:03o}" for byte in content]
    starts = range(0, len(escapes), BYTES_PER_LINE)
    return "\n".join(f'"{"".join(escapes[at : at + BYTES_PER_LINE])}"' for at in starts)


def table_row(url_path: str, file: Path) -> str:
    content = string_literal(file.read_bytes())
    size = file.stat().st_size
    return f'{{"{url_path}", "{CONTENT_TYPES[file.suffix]}", {{""\n{content}, {size}}}}},\n'


def main(output: str, *pairs: str) -> None:
    files = zip(pairs[::2], pairs[1::2], strict=True)
    rows = "".join(table_row(url_path, Path(file)) for url_path, file in files)
    Path(output).write_text(
        f'#include "app/console/files.h"\nconst ConsoleFile console_files[] = {{\n{rows}{{0}}}};\n'
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
