"""Invoking the Lambda functions of agents."""

import json

from botocore.exceptions import ClientError

from askwire._aws.clients import Clients

_PERMANENT = {
    "AccessDeniedException": "the stack may not invoke its function: see the AgentFunctionArns parameter",
    "ResourceNotFoundException": "its function does not exist",
}


class NotInvoked(Exception):
    """Lambda refused the invocation. The message is for the operator."""

    def __init__(self, code: str) -> None:
        super().__init__(_PERMANENT.get(code, f"Lambda refused to invoke its function ({code})"))
        self.retryable = code not in _PERMANENT


class AgentFunctions:
    def __init__(self, aws: Clients, stack: str) -> None:
        self._aws = aws
        self._stack = stack

    def invoke(self, function: str, secret: str) -> None:
        """Invoke asynchronously. The event holds no message text, since it may be queued or logged."""
        event = {"stack": self._stack, "turn": secret}
        try:
            self._aws("lambda").invoke(
                FunctionName=function, InvocationType="Event", Payload=json.dumps(event)
            )
        except ClientError as error:
            raise NotInvoked(error.response["Error"]["Code"]) from None
