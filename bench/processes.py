"""What Linux says of a running process."""

import os
import re
from pathlib import Path


def cpu_s_in(stat_line: str) -> float:
    """User and system time so far, to a clock tick, from a process's or a thread's `stat`."""
    user_ticks, system_ticks = stat_line.rpartition(")")[2].split()[11:13]
    return (int(user_ticks) + int(system_ticks)) / os.sysconf("SC_CLK_TCK")


def cpu_s(pid: int) -> float:
    return cpu_s_in(Path(f"/proc/{pid}/stat").read_text())


def resident_bytes(pid: int) -> int:
    """The pages of shared libraries included. A process that has exited has none."""
    found = re.search(r"VmRSS:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 if found else 0
