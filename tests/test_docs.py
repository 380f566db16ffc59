"""The manual is held to the product."""

import argparse
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sourcegate.doors.cli.parser import build_parser
from sourcegate.settings import Settings

ROOT = Path(__file__).parents[1]
REFERENCE = (ROOT / "docs/reference.md").read_text()
PAGES = [*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md"), ROOT / "client/README.md"]


def commands(parser, prefix=()):
    nested = [action for action in parser._actions if isinstance(action, argparse._SubParsersAction)]
    if not nested:
        yield " ".join(prefix), parser
    for action in nested:
        for name, inner in action.choices.items():
            yield from commands(inner, (*prefix, name))


def test_every_command_and_flag_is_in_the_reference():
    for name, parser in commands(build_parser()):
        (row,) = re.findall(rf"^\| `{name}(?:`| [^a-z]).*", REFERENCE, re.MULTILINE)
        flags = {flag for action in parser._actions for flag in action.option_strings}
        assert set(re.findall(r"--[a-z-]+", row.split("` |")[0])) == flags - {
            "-h",
            "--help",
            "--store",
            "--tenant",
            "--json",
        }, name


def test_every_route_is_in_the_reference(site):
    with site.serving_here() as server:
        paths = server.get("/openapi.json").json()["paths"]
    routes = {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods}
    assert routes <= set(re.findall(r"`((?:GET|PUT|POST|DELETE) /\S+)`", REFERENCE))


def test_the_settings_in_the_manual_are_the_real_ones():
    real = {f"SOURCEGATE_{name.upper()}" for name in Settings.model_fields}
    assert real <= set(re.findall(r"SOURCEGATE_\w+", REFERENCE))
    for page in PAGES:
        assert set(re.findall(r"SOURCEGATE_(?!TEST_)\w+", page.read_text())) <= real, page


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), (page, target)
            if anchor:
                assert re.search(
                    rf"^#+ {anchor.replace('-', '.')}$", linked.read_text(), re.MULTILINE | re.IGNORECASE
                ), (page, anchor)


@pytest.mark.parametrize("readme", ["README.md", "README.zh.md"])
def test_the_readmes_commands_run(readme, tmp_path):
    lines = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / readme).read_text(), re.DOTALL)).splitlines()
    for line in lines:
        if line.startswith("make"):  # One is this very run, and the other's command has a test of its own.
            subprocess.run(["make", "--dry-run", line.split()[1]], cwd=ROOT, check=True, capture_output=True)
    (tmp_path / "handbook").mkdir()
    (tmp_path / "handbook/loans.md").write_text("You may borrow 3 books.\n\n# 借书\n一次可以借3本书。")
    script = "\n".join(line for line in lines if not line.startswith("make"))
    path = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    printed = subprocess.check_output(["sh", "-ec", script], cwd=tmp_path, env=os.environ | path, text=True)
    assert re.search(r"3 ?(books|本书).*The log is sound", printed, re.DOTALL)


def test_the_demo_runs_from_the_wheel_outside_the_checkout(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT], check=True, capture_output=True
    )
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), tmp_path / "installed", "zip")
    program = (
        "import sourcegate, runpy; print(sourcegate.__file__); runpy.run_module('sourcegate', run_name='__main__')"
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "installed")}
    printed = subprocess.check_output([sys.executable, "-c", program, "demo"], cwd=tmp_path, env=environment, text=True)
    assert printed.startswith(str(tmp_path / "installed"))
    assert "The log is sound" in printed
    assert list(tmp_path.glob("installed/sourcegate/doors/console/**/*.html"))
