"""The saved format: writing, validating and reading a model's directory, and the checkpoint beside it."""
