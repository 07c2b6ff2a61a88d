"""The probe app, deployed."""

import json
import uuid
from functools import cache
from pathlib import Path

from askwire.sandbox._emulator import deploy
from tests.support import eventually

TEMPLATE = Path(__file__).with_name("template.yaml")


class Probe:
    def __init__(self, emulator):
        self.emulator = emulator
        self.outputs = deploy(emulator.session, TEMPLATE, "probe")
        self.function = self.outputs["Function"]
        self.client = cache(emulator.session.client)

    def invoke(self, event, function="Function"):
        response = self.client("lambda").invoke(
            FunctionName=self.outputs[function], Payload=json.dumps(event)
        )
        return json.load(response["Payload"])

    def logs(self, prefix):
        """What follows `prefix` in each log line that starts with it."""
        lines = self.emulator.logs(self.function)
        return [line.removeprefix(prefix) for line in lines if line.startswith(prefix)]

    def messages(self, queue):
        response = self.client("sqs").receive_message(QueueUrl=self.outputs[queue], MaxNumberOfMessages=10)
        return [json.loads(message["Body"]) for message in response.get("Messages", [])]

    def machine(self, task, **settings):
        """A state machine of one task, which may catch its way to the state "Caught"."""
        states = {"Task": {"Type": "Task", "End": True, **task}, "Caught": {"Type": "Succeed"}}
        return self.client("stepfunctions").create_state_machine(
            name=uuid.uuid4().hex,
            roleArn=self.outputs["MachineRole"],
            definition=json.dumps({"StartAt": "Task", "States": states, **settings}),
        )["stateMachineArn"]

    def start(self, machine, data=None, name=None):
        return self.client("stepfunctions").start_execution(
            stateMachineArn=machine,
            name=name or uuid.uuid4().hex,
            input=json.dumps(data or {}, ensure_ascii=False),
        )["executionArn"]

    def ending(self, execution):
        def ended():
            description = self.client("stepfunctions").describe_execution(executionArn=execution)
            return description["status"] != "RUNNING" and description

        return eventually(ended)
