"""Messages name options as Python keywords in backticks. The command shows them as its flags."""

import ast
import re
import shlex

import click

# The second form is that of `invalid_parameter`.
_KEYWORD = re.compile(r"`(\w+)=([^`]*)`|^(\w+)=(.*?)(?= is not valid\.)")


def with_flags(message: object, commands: click.Group) -> str:
    """Any command's flag will do, as a message of `merge` may advise on how to `score`."""
    options = {
        option.name: option
        for command in commands.commands.values()
        for option in command.params
        if isinstance(option, click.Option)
    }

    def rewrite(match: re.Match[str]) -> str:
        keyword, value = (group for group in match.groups() if group is not None)
        return _as_typed(options[keyword], value) if keyword in options else match[0]

    return _KEYWORD.sub(rewrite, str(message))


def _as_typed(option: click.Option, literal: str) -> str:
    flag = option.opts[0]
    if not literal:
        return flag
    if option.is_flag:
        return flag if literal == str(option.flag_value) else f"no {flag}"
    try:
        value = ast.literal_eval(literal)
    except (ValueError, SyntaxError):  # a placeholder, such as LABEL
        return f"{flag} {literal}"
    if value is None:
        return f"no {flag}"
    values = value if isinstance(value, list | tuple) and value else [value]
    return " ".join(f"{flag} {shlex.quote(str(each))}" for each in values)
