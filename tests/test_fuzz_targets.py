"""Runs the libFuzzer targets of fuzz/ under ASan and UBSan. docs/development.md says more."""

import os
import re
import subprocess

import pytest

from tests import avro_seeds
from tests.fuzz import seeds
from tools import project

SECONDS = int(os.environ.get("WEIR_FUZZ_SECONDS", "600"))
TARGETS = ["sql", "checkpoint", "idl", *seeds.OPTIONS]
LONGEST_INPUT_BYTES = 16_384
SLOWEST_INPUT_S = 30


def seeds_of(weir, registry, target):
    if "avro" in target:
        return list(avro_seeds.files(registry, target))
    if target == "sql":
        return list(seeds.scripts())
    if target == "idl":
        return [seeds.THRIFT_IDL.encode()]
    return list(seeds.checkpoints(weir) if target == "checkpoint" else seeds.files(weir, target))


@pytest.fixture(scope="module")
def programs():
    subprocess.run(["tools/build.sh", "build-fuzz"], cwd=project.ROOT, check=True)
    return project.ROOT / "build-fuzz" / "tests" / "fuzz"


@pytest.mark.soak
@pytest.mark.parametrize("target", TARGETS)
def test_it_finds_nothing(weir, registry, programs, target):
    first_inputs = weir.folder / "seeds"
    first_inputs.mkdir()
    for number, seed in enumerate(seeds_of(weir, registry, target)):
        (first_inputs / str(number)).write_bytes(seed)
    assert any(first_inputs.iterdir())

    # What a run learns is kept for the next, and so is any finding.
    kept = project.DEV_DIR / "fuzz" / target
    (kept / "corpus").mkdir(parents=True, exist_ok=True)
    command = [
        programs / ("fuzz_decoder" if target in seeds.OPTIONS else f"fuzz_{target}"),
        f"-max_total_time={SECONDS}",
        f"-max_len={LONGEST_INPUT_BYTES}",
        f"-timeout={SLOWEST_INPUT_S}",
        f"-artifact_prefix={kept}/",
        kept / "corpus",
        first_inputs,
    ]
    env = os.environ | {"WEIR_FUZZ_FORMAT": target, "UBSAN_OPTIONS": "print_stacktrace=1"}
    env["WEIR_FUZZ_REGISTRY"] = registry.url
    with (kept / "log").open("wb") as log:
        status = subprocess.call(command, cwd=weir.folder, env=env, stdout=log, stderr=log)
    if status != 0:
        pytest.fail((kept / "log").read_text(errors="replace")[-8000:], pytrace=False)


@pytest.mark.single_threaded
def test_each_format_is_a_target():
    sources = (path.read_text() for path in (project.ROOT / "connectors").rglob("*.c"))
    names = re.findall(r'^const Format \w+ = \{\s*\.name = "(.+?)"', "".join(sources), re.MULTILINE)
    assert sorted(names) == sorted(seeds.OPTIONS)
