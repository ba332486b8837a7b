"""Sphinx settings. ``sphinx-build -t offline`` omits the links into other projects' documentation."""

from pykeen_gnn import __version__

project = "pykeen-gnn"
author = "The pykeen-gnn developers"
release = __version__
extensions = [f"sphinx.ext.{name}" for name in ("autodoc", "doctest", "intersphinx", "mathjax", "viewcode")]
autodoc_member_order = "bysource"
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented_params"
autodoc_inherit_docstrings = False
# PyKEEN collects garbage in every epoch, and would walk all imported modules each time.
doctest_global_setup = "import gc, pykeen.pipeline, pykeen_gnn; gc.freeze()"

if "offline" not in tags:  # noqa: F821
    intersphinx_mapping = {
        "pandas": ("https://pandas.pydata.org/docs", None),
        "pykeen": ("https://pykeen.readthedocs.io/en/stable", None),
        "python": ("https://docs.python.org/3", None),
        "torch": ("https://docs.pytorch.org/docs/stable", None),
    }
