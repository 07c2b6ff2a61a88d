"""`samconfig.toml`, which holds the stack's name and parameters.

`sam deploy` sets each parameter that the file lists, and leaves every other at its deployed value.
"""

import re
import tomllib
from collections.abc import Iterator, Mapping
from typing import Any

from askwire._rules.model import did_you_mean

FILE = "samconfig.toml"

_NEW = """version = 0.1

[default.global.parameters]
stack_name = "{stack}"

[default.deploy.parameters]
capabilities = "CAPABILITY_IAM"
resolve_s3 = true
confirm_changeset = false
fail_on_empty_changeset = false
# Set the template's parameters here, then run `sam deploy`.
# One that is not listed keeps its deployed value, or its default in a new stack.
parameter_overrides = [
    # "MaxTimeoutSeconds=86400",
    # "AlarmTopicArn=arn:aws:sns:eu-west-1:123456789012:alerts",
    # "DeletionProtection=true",
    # "Dashboard=true",
]
"""
# `Name=value` or `Name="value"`, as SAM reads them.
_OVERRIDE = re.compile(r'(\w+)=(?:"([^"]*)"|(\S*))')
# How `sam deploy --guided` saves them: one string with every parameter, in which every value is quoted.
_GUIDED_LINE = re.compile(
    r'^parameter_overrides = "(?=.*MaxTimeoutSeconds=)(?: ?\w+=\\"[^"\\]*\\")+"', re.MULTILINE
)
_GUIDED_PAIR = re.compile(r'(\w+)=\\"([^"\\]*)\\"')
_SWITCH = ("true", "false")


def new(stack: str) -> str:
    return _NEW.format(stack=stack)


def stack_name(text: str) -> str | None:
    """Return the name of the stack that `sam deploy` deploys."""
    return _settings(text).get("stack_name")


def parameters(text: str) -> dict[str, str]:
    """Return the parameters that `sam deploy` sets."""
    found: dict[str, str] = {}
    for entry in _overrides(text):
        if isinstance(entry, dict):
            found |= {name: str(value) for name, value in entry.items()}
        else:
            found |= {name: quoted or bare for name, quoted, bare in _OVERRIDE.findall(str(entry))}
    return found


def mistakes(text: str, defaults: Mapping[str, str]) -> Iterator[str]:
    """Yield a line for each parameter that `sam deploy` would ignore or refuse."""
    for entry in _overrides(text):
        if isinstance(entry, str) and re.search(r"\s=", _OVERRIDE.sub("", entry)):
            yield f"{entry!r} has a space before its =. Write Name=value."
    for name, value in parameters(text).items():
        if name not in defaults:
            yield f"The template has no parameter {name}.{did_you_mean(name, defaults)}"
        elif defaults[name] in _SWITCH and value not in _SWITCH:
            yield f"{name} must be the text true or false, in lower case."


def without_saved_defaults(text: str, defaults: Mapping[str, str]) -> str:
    """Remove the defaults that `sam deploy --guided` saved, which would reset values that were set later."""

    def keep_chosen(line: re.Match[str]) -> str:
        pairs = _GUIDED_PAIR.finditer(line[0])
        chosen = " ".join(pair[0] for pair in pairs if defaults.get(pair[1]) != pair[2])
        return f'parameter_overrides = "{chosen}"' if chosen else "parameter_overrides = []"

    return _GUIDED_LINE.sub(keep_chosen, text)


def with_one_stack_name(text: str) -> str:
    """Make every SAM command use the name that `sam deploy` does."""
    shared, deployed = _section(text, "global").get("stack_name"), stack_name(text)
    return text.replace(f'stack_name = "{shared}"', f'stack_name = "{deployed}"', 1) if shared else text


def _overrides(text: str) -> list[Any]:
    given = _settings(text).get("parameter_overrides", [])
    return given if isinstance(given, list) else [given]


def _settings(text: str) -> dict[str, Any]:
    return _section(text, "global") | _section(text, "deploy")


def _section(text: str, command: str) -> dict[str, Any]:
    return dict(tomllib.loads(text).get("default", {}).get(command, {}).get("parameters", {}))
