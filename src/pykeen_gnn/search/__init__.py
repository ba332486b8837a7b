"""Spending a time budget on the choice of a model and of its settings, by validation data."""
