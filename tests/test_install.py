"""What an install brings with it, and what reaches the container."""

import tomllib
from importlib.metadata import requires
from pathlib import Path

import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from sourcegate.settings import Settings

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def brought_by(lines, extra="", found=None):
    """Follows the installed packages' own requirements."""
    found = set() if found is None else found
    for requirement in map(Requirement, lines):
        if not requirement.marker or requirement.marker.evaluate({"extra": extra}):
            name = canonicalize_name(requirement.name)
            for wanted in "", *requirement.extras:
                if (name, wanted) not in found:
                    found.add((name, wanted))
                    brought_by(requires(name) or [], wanted, found)
    return {name for name, _ in found}


def test_only_the_extra_models_brings_the_heavy_packages():
    heavy = {"torch", "transformers", "scipy"}
    assert not (heavy | {"ir-measures"}) & brought_by(PROJECT["dependencies"])
    assert heavy <= brought_by(PROJECT["optional-dependencies"]["models"])


def test_compose_passes_on_every_setting_that_the_image_does_not_fix():
    passed = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]["gateway"]["environment"]
    settings = {f"SOURCEGATE_{name.upper()}" for name in Settings.model_fields.keys() - {"store", "cache"}}
    assert passed.keys() - {"PGPASSWORD"} == settings
