"""An interpreter for the parts of Step Functions that the real definition uses."""

import itertools
import json
import random
from dataclasses import dataclass, field
from pathlib import Path

from askwire._rules.conversations import conversation
from tests.reliability.sim.timeline import Promise

ROOT = Path(__file__).parents[3]
DEFINITION = json.loads((ROOT / "functions/machine.asl.json").read_text())
CONVERSATION = json.loads((ROOT / "functions/conversation.asl.json").read_text())


class TaskFailed(Exception):
    def __init__(self, name):
        self.name = name


@dataclass
class Execution:
    name: str
    status: str = "RUNNING"
    output: object = None
    states: list = field(default_factory=list)
    task: Promise = field(default_factory=Promise)


class Machine:
    """`invoke(payload)` runs the lifecycle function. `died(name)` is the status event."""

    def __init__(self, timeline, invoke, died):
        self._timeline, self._invoke, self._died = timeline, invoke, died
        self._numbers = itertools.count()
        self._random = random.Random(0)
        self.tokens = {}
        self.executions = {}

    def start(self, name, data):
        self.executions[name] = execution = Execution(name)
        self._timeline.spawn(self._run, execution, data)

    def stop(self, execution, status="ABORTED"):
        """Stop an execution. As on AWS, an invocation that has started keeps running."""
        if execution.status == "RUNNING":
            execution.status = status
            execution.task.keep(TaskFailed("stopped"))
            self._died(execution.name)

    def _run(self, execution, data):
        definition = CONVERSATION if conversation.is_ref(data["ref"]) else DEFINITION
        name = definition["StartAt"]
        while name and execution.status == "RUNNING":
            execution.states.append(name)
            state = definition["States"][name]
            name = state.get("Next")
            if state["Type"] == "Choice":
                present = (
                    rule for rule in state["Choices"] if (rule["Variable"][2:] in data) == rule["IsPresent"]
                )
                name = next((rule["Next"] for rule in present), state["Default"])
            if state["Type"] in ("Choice", "Succeed"):
                continue
            if state["Type"] == "Wait":
                self._timeline.sleep(state["Seconds"])
                continue
            try:
                result = self._with_retries(execution, state, data)
                data = result if state.get("ResultPath", "$") else data
            except TaskFailed as error:
                if (catcher := _rule_for(error, state.get("Catch", ()))) is None:
                    self.stop(execution, "FAILED")
                    return
                name = catcher["Next"]
        if execution.status == "RUNNING":
            execution.status, execution.output = "SUCCEEDED", data

    def _with_retries(self, execution, state, data):
        for retries in itertools.count():
            if execution.status != "RUNNING":
                break
            try:
                return self._attempt(execution, state, data)
            except TaskFailed as error:
                retry = _rule_for(error, state.get("Retry", ()))
                if retry is None or retries >= retry["MaxAttempts"]:
                    raise
                pause_s = retry["IntervalSeconds"] * retry["BackoffRate"] ** retries
                jitter = self._random.random() if retry.get("JitterStrategy") == "FULL" else 1
                self._timeline.sleep(min(pause_s, retry["MaxDelaySeconds"]) * jitter)
        raise TaskFailed("stopped")

    def _attempt(self, execution, state, data):
        token = f"token-{next(self._numbers)}"
        self.tokens[token] = execution.task = task = Promise()
        paths = {"$$.Task.Token": token} | {f"$.{name}": value for name, value in data.items()}
        payload = {
            name.removesuffix(".$"): paths[value] if name.endswith(".$") else value
            for name, value in state["Parameters"]["Payload"].items()
        }

        def work():
            try:
                result = self._invoke(payload)
            except TaskFailed as error:
                task.keep(error)
            else:
                if not state["Resource"].endswith(".waitForTaskToken"):
                    task.keep(result)

        self._timeline.spawn(work)
        self._timeline.wait(
            task, paths.get(state.get("TimeoutSecondsPath"), state.get("TimeoutSeconds", 3600))
        )
        task.keep(TaskFailed("States.Timeout"))
        if isinstance(task.result, TaskFailed):
            raise task.result
        return task.result


def _rule_for(error, rules):
    return next((rule for rule in rules if {error.name, "States.ALL"} & {*rule["ErrorEquals"]}), None)
