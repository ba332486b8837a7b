"""The requirements in ``setup.cfg``."""

import configparser
import re
import sys
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
DISTRIBUTION_NAMES = {"yaml": "pyyaml"}
#: torch's CUDA builds require their own version of Triton, and torch-scatter is an extra.
OPTIONAL_MODULES = {"triton", "torch_scatter"}


@pytest.fixture(scope="module")
def specifiers():
    config = configparser.ConfigParser()
    config.read(ROOT / "setup.cfg", encoding="utf-8")
    requirements = map(Requirement, config["options"]["install_requires"].strip().splitlines())
    return {canonicalize_name(requirement.name): requirement.specifier for requirement in requirements}


def test_every_imported_package_is_declared(specifiers):
    source = "\n".join(path.read_text(encoding="utf-8") for path in (ROOT / "src").rglob("*.py"))
    pattern = r"^ *(?:lazy )?(?:from (\w+)[\w.]* import |import (\w+)[\w.]*(?: as \w+)?(?:  #.*)?$)"
    modules = {"".join(groups) for groups in re.findall(pattern, source, re.MULTILINE)}
    modules -= {*sys.stdlib_module_names, *OPTIONAL_MODULES, "pykeen_gnn"}
    assert "llvmlite" in modules
    assert {canonicalize_name(DISTRIBUTION_NAMES.get(name, name)) for name in modules} <= specifiers.keys()


@pytest.mark.parametrize(("name", "version"), [("pykeen", "1.11.2.dev0"), ("numba", "0.69.0"), ("llvmlite", "0.51.0")])
def test_untested_versions_are_excluded(name, version, specifiers):
    assert not specifiers[name].contains(version, prereleases=True)
