"""Named callers in IAM: the API function's aliases, and the policy that grants one of them."""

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


def synchronize(functions: Any, stack: str, callers: Collection[str]) -> None:
    """Give each caller an alias, and delete those of removed callers with the permissions on them."""
    function, found = _names.api_function(stack), existing(functions, stack)
    for name in callers:
        if not follows_deploys(found.get(name)):
            write = functions.update_alias if name in found else functions.create_alias
            write(FunctionName=function, Name=name, FunctionVersion="$LATEST", Description=_DESCRIPTION)
    for name, alias in found.items():
        if name not in callers and alias.get("Description") == _DESCRIPTION:
            functions.delete_alias(FunctionName=function, Name=name)


def iam_policy(stack: str, api_arn: str, caller: str, *, kms_key_arn: str | None = None) -> dict[str, Any]:
    """Return the IAM policy of one named caller: its own alias, and outcomes by their ids."""
    _, partition, _, region, account, *_ = api_arn.split(":")
    table = f"arn:{partition}:dynamodb:{region}:{account}:table/{_names.outcome_table(stack)}"
    statements: list[dict[str, Any]] = [
        {"Effect": "Allow", "Action": "lambda:InvokeFunction", "Resource": f"{api_arn}:{caller}"},
        {"Effect": "Allow", "Action": "dynamodb:GetItem", "Resource": table},
    ]
    if kms_key_arn:
        through_dynamodb = {"StringLike": {"kms:ViaService": "dynamodb.*.amazonaws.com"}}
        statements.append(
            {
                "Effect": "Allow",
                "Action": "kms:Decrypt",
                "Resource": kms_key_arn,
                "Condition": through_dynamodb,
            }
        )
    return {"Version": "2012-10-17", "Statement": statements}
