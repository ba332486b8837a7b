"""Recipes: PyKEEN experiment files with the papers' settings and our tuned defaults."""

from .catalog import MODELS, experiment, recipe
from .overrides import apply_settings

__all__ = ["MODELS", "apply_settings", "experiment", "recipe"]
