"""The API function's aliases. Each is one named caller, and IAM says who may invoke it."""

from collections.abc import Collection
from typing import Any

from askwire import _names

# Marks the aliases that `config apply` owns. Any other alias is left alone.
_DESCRIPTION = "An askwire caller, made by `askwire config apply`."


def existing(functions: Any, stack: str) -> dict[str, dict[str, Any]]:
    pages = functions.get_paginator("list_aliases").paginate(FunctionName=_names.api_function(stack))
    return {alias["Name"]: alias for alias in pages.search("Aliases")}


def follows_deploys(alias: dict[str, Any] | None) -> bool:
    """Return whether an alias runs the deployed code. A published version may not know of gates."""
    return alias is not None and alias["FunctionVersion"] == "$LATEST"


def synchronize(functions: Any, stack: str, names: Collection[str]) -> None:
    """Give each caller an alias, and delete those of removed callers with the permissions on them."""
    function, found = _names.api_function(stack), existing(functions, stack)
    for name in names:
        if not follows_deploys(found.get(name)):
            write = functions.update_alias if name in found else functions.create_alias
            write(FunctionName=function, Name=name, FunctionVersion="$LATEST", Description=_DESCRIPTION)
    for name, alias in found.items():
        if name not in names and alias.get("Description") == _DESCRIPTION:
            functions.delete_alias(FunctionName=function, Name=name)
