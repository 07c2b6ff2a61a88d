"""Reads one ask's execution and record in the sandbox."""

import json

from askwire._operator.stack import Stack
from askwire._rules.asks.ask import ref_of
from askwire._store.asks import Asks
from tests.support import eventually


class Deployed:
    def __init__(self, box, ask_id):
        self.ref = ref_of(ask_id)
        self._asks = Asks(Stack("askwire", box.session).table)
        self._states = box.session.client("stepfunctions")
        machines = self._states.list_state_machines()["stateMachines"]
        [self._machine] = [each["stateMachineArn"] for each in machines if each["name"] == "askwire-ask"]

    def wait_until_idle(self):
        """Return once the execution's token is stored, after which no function has anything to do."""
        eventually(lambda: self._asks.get(self.ref).token)

    def start_one_that_fails(self):
        self._states.start_execution(stateMachineArn=self._machine, name=self.ref, input="{}")

    def stop(self, run=1):
        eventually(lambda: self.execution(run))
        self._states.stop_execution(executionArn=self._arn(run))

    def execution(self, run=1):
        try:
            return self._states.describe_execution(executionArn=self._arn(run))
        except self._states.exceptions.ExecutionDoesNotExist:
            return {}

    def output(self, run=1):
        """Return the execution's output."""
        return json.loads(eventually(lambda: self.execution(run).get("output"), timeout_s=60))

    def states(self):
        events = self._states.get_execution_history(executionArn=self._arn(1))["events"]
        return [each["stateEnteredEventDetails"]["name"] for each in events if "StateEntered" in each["type"]]

    def _arn(self, run):
        name = self.ref if run == 1 else f"{self.ref}-{run}"
        return f"{self._machine.replace(':stateMachine:', ':execution:')}:{name}"
