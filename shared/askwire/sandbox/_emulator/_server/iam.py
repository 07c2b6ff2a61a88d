"""Record each role's calls, and apply IAM to the calls that an AWS service makes with a role."""

import re
from typing import Any

from ministack.core import iam_actions, iam_evaluator
from ministack.core.responses import get_account_id, get_region

# ministack names an action for Converse that IAM does not have, and checks no durable callback.
_ACTIONS_BY_PATH = {
    r"/model/.+/converse": "bedrock:InvokeModel",
    r"/[\d-]+/durable-execution-callbacks/.+/succeed": "lambda:SendDurableExecutionCallbackSuccess",
    r"/[\d-]+/durable-execution-callbacks/.+/fail": "lambda:SendDurableExecutionCallbackFailure",
}

_calls: set[tuple[str, str, str, bool]] = set()


def install() -> None:
    enforce, extract_action = iam_evaluator.enforce, iam_actions.extract_iam_action
    value_of = iam_evaluator._resolve_condition_key

    def action_as_on_aws(service: str, method: str, path: str, *request: Any) -> Any:
        known = (action for pattern, action in _ACTIONS_BY_PATH.items() if re.fullmatch(pattern, path))
        return next(known, None) or extract_action(service, method, path, *request)

    def value_as_on_aws(key: str, *request: Any) -> Any:
        # The emulator has no TLS, but the SDK calls that it stands in for always use it.
        return "true" if key.lower() == "aws:securetransport" else value_of(key, *request)

    def enforce_and_record(
        key_id: str, action: str, service: str, region: str, resource_arn: str = "*", **context: Any
    ) -> Any:
        denial = enforce(key_id, action, service, region, resource_arn, **context)
        if principal := _principal(key_id):
            _calls.add((principal, action, resource_arn, denial is None))
        return denial

    iam_evaluator._resolve_condition_key = value_as_on_aws
    iam_evaluator.enforce = enforce_and_record
    iam_actions.extract_iam_action = action_as_on_aws


def calls() -> list[tuple[str, str, str, bool]]:
    return sorted(_calls.copy())


def allows(role_arn: str, action: str, resource: str) -> bool:
    """Return whether a service may do this with the role. ministack checks only signed requests."""
    account, role = get_account_id(), role_arn.rpartition("/")[2]
    request = iam_evaluator.EvalContext(role_arn, "AssumedRole", account, action, resource, get_region())
    result = iam_evaluator.evaluate(request, iam_evaluator._gather_role_policies(role, account))
    allowed = bool(result.decision == "Allow")
    _calls.add((role, action, resource, allowed))
    return allowed


def _principal(key_id: str) -> str | None:
    """Return the role or user that a key belongs to. The root and unknown keys have none."""
    credential = iam_evaluator.resolve_credential(key_id or "", get_account_id())
    kind, _, path = getattr(credential, "principal_arn", "").rpartition(":")[2].partition("/")
    return path.split("/")[0 if kind == "assumed-role" else -1] or None
