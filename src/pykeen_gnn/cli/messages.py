"""Translating the library's messages, which name Python parameters, into the command line's terms."""

import re
from collections.abc import Iterator

import click

from ..labels import escape_text

_SETTING = re.compile(r"`settings=\{'(\w+)': ([^`]*)\}`")
_PARAMETER = re.compile(r"`(\w+)(?:=True|='([^`]*)')?`")


def _iterate_options(command: click.Command) -> Iterator[click.Option]:
    yield from (parameter for parameter in command.params if isinstance(parameter, click.Option))
    for subcommand in getattr(command, "commands", {}).values():
        yield from _iterate_options(subcommand)


def translate_message(message: str, root: click.Command) -> str:
    """Replace each parameter in backticks by its option in ``root``'s commands, and escape control characters."""
    flags = {option.name: option.opts[0] for option in _iterate_options(root)}

    def format_option(match: re.Match[str]) -> str:
        name, value = match.groups()
        if name not in flags:
            return match[0]
        return flags[name] if value is None else f"{flags[name]} {value}"

    message = _PARAMETER.sub(format_option, _SETTING.sub(r"--set \1=\2", message))
    return "\n".join(map(escape_text, message.split("\n")))
