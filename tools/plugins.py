"""Builds plug-ins as their authors do: outside the tree, against the installed header alone."""

import os
import shlex
import subprocess
from pathlib import Path

from tools import project

WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"]


class Toolkit:
    """Installs the header and the pkg-config file under `folder`."""

    def __init__(self, folder: Path) -> None:
        build = project.weir_binary().parent
        install = ["meson", "install", "--no-rebuild", "--quiet", "--tags", "devel"]
        subprocess.run([*install, "-C", str(build), "--destdir", str(folder)], check=True)
        (description,) = folder.rglob("weir.pc")
        self.env = {
            "PKG_CONFIG_LIBDIR": str(description.parent),
            "PKG_CONFIG_SYSROOT_DIR": str(folder),
        }
        query = ["pkg-config", "--cflags", "--libs", "weir"]
        self.flags = shlex.split(
            subprocess.check_output(query, env=os.environ | self.env, text=True)
        )

    def build(self, source: Path, folder: Path, *flags: str, compiler: str = "cc") -> Path:
        """Makes libNAME.so in `folder`, from a copy of NAME.c there."""
        copy = folder / source.name
        copy.write_bytes(source.read_bytes())
        library = folder / f"lib{source.stem}.so"
        command = [compiler, "-O2", "-shared", "-fPIC", "-Wl,--no-undefined", *WARNINGS, *flags]
        subprocess.run([*command, *self.flags, copy.name, "-o", library], cwd=folder, check=True)
        return library
