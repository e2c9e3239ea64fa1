"""Measures folders in which a running job makes and removes files."""

from contextlib import suppress


def folder_bytes(folder, pattern="*"):
    total = 0
    for path in folder.rglob(pattern):
        with suppress(FileNotFoundError):
            total += path.stat().st_size
    return total
