"""The exception types that callers can handle.

A message names a Python parameter in backticks, alone or with a value, and the command line shows
the matching option instead. Any other exception than these and :class:`OSError` is a bug.
"""

from typing import Any


class InputError(ValueError):
    """The caller's input cannot be used. The message names the cause and, where there is one, the remedy."""


class ArgumentError(InputError):
    """An argument or a setting is invalid, or conflicts with another."""


class DataError(InputError):
    """A graph, a table or a label is invalid or ambiguous."""


class SavedModelError(InputError):
    """A saved model or a checkpoint is damaged, unsafe, or from another run."""


class TooLargeError(InputError):
    """A job needs more memory than is free."""


class WriteError(OSError):
    """An output file could not be written. The message names the file."""

    #: What the function would have returned, if its computation had finished.
    result: Any = None
