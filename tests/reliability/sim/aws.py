"""The AWS services that the functions call."""

import io
import json
import re
import uuid
from collections import defaultdict
from types import SimpleNamespace

import yaml
from botocore.exceptions import ClientError

from tests.reliability.sim import tables
from tests.reliability.sim.faults import Call
from tests.reliability.sim.machine import ROOT, TaskFailed

STACK = "askwire"
_IAM_PREFIX = {"stepfunctions": "states"}
# A transaction needs the permissions of its parts.
_IAM_ACTION = {"TransactWriteItems": "PutItem", "Invoke": "InvokeFunction"}
RESOURCES = yaml.load((ROOT / "template.yaml").read_text(), yaml.BaseLoader)["Resources"]
[STREAM] = [
    event["Properties"]
    for event in RESOURCES["Recovery"]["Properties"]["Events"].values()
    if event["Type"] == "DynamoDB"
]
_FILTERS = [json.loads(each["Pattern"]) for each in STREAM["FilterCriteria"]["Filters"]]


class Aws:
    """A method named `<service>_<operation>` is that call."""

    def __init__(self, timeline, door, machine, on_record):
        self._timeline, self._door, self._machine, self._on_record = timeline, door, machine, on_record
        self._position = 0
        self.parameters = {}
        self.objects = {}
        self.events = []
        # What callers' own workflows were told, and when, by token.
        self.told = defaultdict(list)
        self.published_at = {}
        self.denied = set()
        tables.reset()
        for resource in RESOURCES.values():
            if resource["Type"] == "AWS::DynamoDB::Table":
                table = json.loads(json.dumps(resource["Properties"]).replace("${AWS::StackName}", STACK))
                table.get("StreamSpecification", {})["StreamEnabled"] = True
                table.pop("SSESpecification", None)  # it depends on a condition, which is not evaluated here
                self._dynamodb("create_table", table)

    def client(self, service, function=None):
        """A function's calls take time, can fail, and need its role's leave. Anyone else's just happen."""
        return _Client(lambda operation, request: self._call(function, service, operation, request))

    def _call(self, function, service, operation, request):
        if operation == "transact_write_items":
            request.setdefault("ClientRequestToken", str(uuid.uuid4()))

        def effect():
            if service == "dynamodb":
                return self._dynamodb(operation, request)
            return getattr(self, f"{service}_{operation}")(**request)

        if function is None:
            return effect()
        name = operation.title().replace("_", "")
        action = f"{_IAM_PREFIX.get(service, service)}:{_IAM_ACTION.get(name, name)}"
        if action not in _ROLES[function]:
            self.denied.add((function, action))
        call = Call(function, service, f"{name} {_subject(request)}".strip())
        return self._door.through(call, effect, lambda _: _error("InternalFailure"))

    def _dynamodb(self, operation, request):
        succeeded, response = tables.call(operation, request)
        if not succeeded:
            raise _error(response.pop("__type").rpartition("#")[2], **response)
        if operation == "put_item" and request["TableName"] == f"{STACK}-outcomes":
            self.published_at.setdefault(request["Item"]["id"]["S"], self._timeline.now)
        for record in tables.stream_records_since(f"{STACK}-state", self._position, 1000):
            self._position += 1
            self._on_record(record, any(_matches(record, pattern) for pattern in _FILTERS))
        return response

    def ssm_get_parameter(self, Name, **_):
        if Name not in self.parameters:
            raise _error("ParameterNotFound")
        return {"Parameter": {"Value": self.parameters[Name]}}

    def ssm_put_parameter(self, Name, Value, **_):
        self.parameters[Name] = Value

    def s3_put_object(self, Key, Body, Metadata, **_):
        self.objects[Key] = Body, Metadata

    def s3_get_object(self, Key, Range=None, **_):
        if Key not in self.objects:
            raise _error("NoSuchKey")
        data, metadata = self.objects[Key]
        if Range is None:
            return {"Body": io.BytesIO(data), "Metadata": metadata}
        first, last = map(int, Range.removeprefix("bytes=").split("-"))
        if first >= len(data):
            raise _error("InvalidRange")
        content_range = f"bytes {first}-{min(last, len(data) - 1)}/{len(data)}"
        return {
            "Body": io.BytesIO(data[first : last + 1]),
            "Metadata": metadata,
            "ContentRange": content_range,
        }

    def events_put_events(self, Entries):
        self.events += [json.loads(entry["Detail"]) for entry in Entries]
        return {"FailedEntryCount": 0}

    def stepfunctions_start_execution(self, name, input, **_):
        if name not in self._machine.executions:
            self._machine.start(name, json.loads(input))
        elif self._machine.executions[name].status != "RUNNING":
            raise _error("ExecutionAlreadyExists")

    def stepfunctions_send_task_success(self, taskToken, output):
        self._send(taskToken, json.loads(output), output)

    def stepfunctions_send_task_failure(self, taskToken, error, cause=None):
        self._send(taskToken, TaskFailed(error), cause)

    def _send(self, token, result, text):
        if token in self._machine.tokens:
            taken = self._machine.tokens[token].keep(result)
        else:
            taken = not self.told[token]
            self.told[token].append((self._timeline.now, not isinstance(result, TaskFailed), text))
        if not taken:
            raise _error("TaskTimedOut")


class _Client:
    def __init__(self, call):
        self._call = call

    def __getattr__(self, operation):
        return lambda **request: self._call(operation, request)

    def get_paginator(self, operation):
        def paginate(PaginationConfig=None, **request):
            request |= {"Limit": PaginationConfig["PageSize"]} if PaginationConfig else {}
            yield (page := self._call(operation, request))
            while last := page.get("LastEvaluatedKey"):
                yield (page := self._call(operation, {**request, "ExclusiveStartKey": last}))

        return SimpleNamespace(paginate=paginate)


def _error(code, **fields):
    return ClientError({"Error": {"Code": code}, **fields}, "call")


def _subject(request):
    """The kind of item that a request is about, such as "ask" or "outcome"."""
    if "Bucket" in request:
        return ""
    item = request.get("Item") or request.get("Key") or {}
    return "outcome" if "id" in item and "pk" not in item else item.get("pk", {"S": ""})["S"].split("#")[0]


def _matches(value, pattern):
    if isinstance(pattern, list):
        return value in pattern
    return all(name in value and _matches(value[name], part) for name, part in pattern.items())


def _actions(role):
    # A policy under a condition is a list here, and is off by default.
    names = [name for name in role["Properties"].get("ManagedPolicyArns", ()) if isinstance(name, str)]
    managed = [RESOURCES[name] for name in names]
    return set(re.findall(r'"(\w+:\w+)"', json.dumps([role, *managed])))


_ROLES = {
    name.removesuffix("Role").lower(): _actions(resource)
    for name, resource in RESOURCES.items()
    if resource["Type"] == "AWS::IAM::Role"
}
