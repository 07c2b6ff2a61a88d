"""The IAM policy that makes a role one named caller."""

from typing import Any

from askwire import _names
from askwire._operator.stack import Stack


def iam_policy(stack: Stack, caller: str) -> dict[str, Any]:
    """Return the IAM policy of one named caller: its own alias, and outcomes by their ids."""
    api_arn = stack.output("ApiFunctionArn")
    _, partition, _, region, account, *_ = api_arn.split(":")
    table = f"arn:{partition}:dynamodb:{region}:{account}:table/{_names.outcome_table(stack.name)}"
    statements: list[dict[str, Any]] = [
        {"Effect": "Allow", "Action": "lambda:InvokeFunction", "Resource": f"{api_arn}:{caller}"},
        {"Effect": "Allow", "Action": "dynamodb:GetItem", "Resource": table},
    ]
    if key_arn := stack.parameters.get("KmsKeyArn"):
        through_dynamodb = {"StringLike": {"kms:ViaService": "dynamodb.*.amazonaws.com"}}
        statements.append(
            {"Effect": "Allow", "Action": "kms:Decrypt", "Resource": key_arn, "Condition": through_dynamodb}
        )
    return {"Version": "2012-10-17", "Statement": statements}
