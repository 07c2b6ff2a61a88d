"""Starting and waking the executions of one of the stack's state machines."""

import json

from askwire._aws.clients import Clients
from askwire._aws.errors import NOBODY_WAITS, ignoring


class Scheduler:
    def __init__(self, aws: Clients, machine_arn: str) -> None:
        self._aws = aws
        self._machine_arn = machine_arn

    def start(self, ref: str, run: int | str = 1) -> None:
        """Start an execution. Its name comes from `ref` and `run`, which makes this safe to repeat."""
        with ignoring({"ExecutionAlreadyExists"}):
            self._aws("stepfunctions").start_execution(
                stateMachineArn=self._machine_arn,
                name=ref if run == 1 else f"{ref}-{run}",
                input=json.dumps({"ref": ref}),
            )

    def wake(self, token: str | None, *, finished: bool) -> None:
        """Send a waiting execution on to Close if its work is finished, and back to Advance if not."""
        with ignoring(NOBODY_WAITS):
            if finished:
                self._aws("stepfunctions").send_task_success(taskToken=token, output="{}")
            else:
                self._aws("stepfunctions").send_task_failure(taskToken=token, error="Askwire.Changed")
