"""Compiles and starts FlinkRun.java, which runs SQL scripts one after another in one JVM."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from tools import project


def command(scripts: Sequence[Path], scratch: Path, jvm_options: Sequence[str]) -> list[str]:
    """The command that runs the scripts. FLINK_LIB may name another Flink's lib folder."""
    project.install("java")
    jars = f"{os.environ.get('FLINK_LIB') or project.download('flink')}/*"
    source = Path(__file__).with_name("FlinkRun.java")
    subprocess.run(
        ["javac", "-proc:none", "-nowarn", "-cp", jars, "-d", scratch, source], check=True
    )
    opens = [f"--add-opens=java.base/java.{name}=ALL-UNNAMED" for name in ("util", "lang", "time")]
    return [
        *(
            "java",
            *jvm_options,
            "-Duser.timezone=UTC",
            "-Duser.language=en",
            "-Dfile.encoding=UTF-8",
            *opens,
        ),
        *("-cp", f"{scratch}:{jars}", "FlinkRun", *map(str, scripts)),
    ]


def error_of(script: Path) -> str | None:
    """Why Flink refused or failed a script that it has run, if it did."""
    report = Path(f"{script}.err")
    return report.read_text(encoding="utf-8") if report.exists() else None


def output_of(script: Path) -> tuple[str, list[str]]:
    """The columns and the changelog of the script's query."""
    columns, *changelog = Path(f"{script}.out").read_text(encoding="utf-8").split("\n")
    return columns, changelog
