"""Where ministack differs from AWS, the emulator does as AWS does.

One module, so that its tests share one emulator.
"""

import json
import socket
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import httpx
import pytest
from botocore.exceptions import ClientError

from askwire.sandbox._emulator import Emulator, deploy
from tests.sandbox.probe import Probe
from tests.support import eventually

pytestmark = pytest.mark.xdist_group("emulator")

INVOKE = "arn:aws:states:::lambda:invoke"


@pytest.fixture(scope="module")
def probe():
    with Emulator({"CHAT_URL": "http://127.0.0.1:1"}) as emulator:
        yield Probe(emulator)


@pytest.fixture
def states(probe):
    return probe.client("stepfunctions")


def invoke_task(probe, payload, function="Function", **settings):
    parameters = {"FunctionName": probe.outputs[function], "Payload": payload}
    return {"Resource": INVOKE, "Parameters": parameters, **settings}


def callback_task(probe, payload=None, **settings):
    payload = {
        "token.$": "$$.Task.Token",
        "print.$": "States.Format('{} {}', $$.Execution.Name, $$.Task.Token)",
        **(payload or {}),
    }
    return {**invoke_task(probe, payload, **settings), "Resource": f"{INVOKE}.waitForTaskToken"}


def tokens(probe, execution):
    return eventually(lambda: probe.logs(execution.rpartition(":")[2] + " "))


def put(probe, key, **attributes):
    return {
        "TableName": probe.outputs["Table"],
        "Item": {"pk": {"S": key}, "quiet": {"S": "y"}, **attributes},
    }


def stored(probe, key):
    return "Item" in probe.client("dynamodb").get_item(
        TableName=probe.outputs["Table"], Key={"pk": {"S": key}}
    )


class TestFunctions:
    def test_an_error_carries_the_exceptions_name_and_leaves_the_worker_warm(self, probe):
        probe.emulator.retire_workers(probe.outputs["HastyFunction"])
        before = probe.invoke({}, "HastyFunction")["pid"]

        error = probe.invoke({"raise": True}, "HastyFunction")

        assert (error["errorType"], error["errorMessage"]) == ("OutOfStock", "none left")
        assert probe.invoke({}, "HastyFunction")["pid"] == before

    @pytest.mark.parametrize(
        ("event", "error"), [({"sleep": 60}, "Sandbox.Timedout"), ({"exit": True}, "Runtime.ExitError")]
    )
    def test_a_dead_worker_is_replaced(self, probe, event, error):
        assert probe.invoke(event, "HastyFunction")["errorType"] == error
        assert probe.invoke({"n": 1}, "HastyFunction")["event"] == {"n": 1}

    def test_a_handler_that_cannot_load_says_why(self, probe):
        error = probe.invoke({}, "BrokenFunction")

        assert error["errorType"] == "Runtime.ImportModuleError"
        assert "missing" in error["errorMessage"]

    def test_a_burst_shares_a_few_workers(self, probe):
        with ThreadPoolExecutor(50) as threads:
            results = list(threads.map(lambda n: probe.invoke({"n": n, "sleep": 0.01}), range(50)))

        assert [result["event"]["n"] for result in results] == list(range(50))
        assert len({result["pid"] for result in results}) <= 10

    def test_blocked_workers_do_not_starve_the_call_that_frees_them(self, probe):
        assert probe.invoke({"depth": 3})["event"] == {"depth": 0}

    def test_logs_are_whole_when_an_invocation_returns(self, probe):
        probe.invoke({"print": "\n".join(f"counted {n}" for n in range(3000))})

        assert probe.logs("counted ") == [str(n) for n in range(3000)]

    def test_a_function_sees_its_own_variables_and_none_of_the_users(self, probe):
        env = probe.invoke({})["env"]

        assert (env["GREETING"], env["CHAT_URL"]) == ("hello", "http://127.0.0.1:1")
        assert "PYTEST_VERSION" not in env

    def test_a_function_url_is_served_on_loopback(self, probe):
        url = probe.emulator.local_url(probe.outputs["Url"] + "slack")

        assert httpx.post(url, trust_env=False, timeout=60).text == "/slack"

    def test_a_connection_that_its_client_has_closed_is_not_kept(self, probe):
        address = httpx.URL(probe.emulator.url)
        with closing(HTTPConnection(address.host, address.port, timeout=30)) as connection:
            connection.request("POST", "/_sandbox/ping", "{}")
            assert connection.getresponse().read() == b"null"

            connection.sock.shutdown(socket.SHUT_WR)

            assert connection.sock.recv(1) == b""

    def test_a_web_page_cannot_reach_the_emulator(self, probe):
        url = probe.emulator.local_url(probe.outputs["Url"])

        assert httpx.post(url, headers={"Origin": "https://example.com"}, trust_env=False).status_code == 403

    def test_a_durable_function_resumes_on_its_callback(self, probe):
        function, aws_lambda = probe.outputs["DurableFunction"], probe.client("lambda")

        def printed(prefix):
            lines = probe.emulator.logs(function)
            return [line.removeprefix(prefix) for line in lines if line.startswith(prefix)]

        aws_lambda.invoke(FunctionName=function, Qualifier="$LATEST", InvocationType="Event", Payload="{}")
        callback_id = eventually(lambda: printed("callback "))[0]
        aws_lambda.send_durable_execution_callback_success(CallbackId=callback_id, Result=b"yes")

        assert eventually(lambda: printed("result ")) == ["yes"]

    def test_a_role_is_enforced_and_its_calls_are_listed(self, probe):
        probe.invoke({"call": ["dynamodb", "put_item", put(probe, "allowed")]})
        error = probe.invoke({"call": ["dynamodb", "scan", {"TableName": probe.outputs["Table"]}]})

        assert "AccessDenied" in error["errorMessage"]
        role = probe.outputs["FunctionRole"]
        calls = {(call.action, call.allowed) for call in probe.emulator.iam_calls() if call.principal == role}
        assert {("dynamodb:PutItem", True), ("dynamodb:Scan", False), ("logs:PutLogEvents", True)} <= calls

    @pytest.mark.parametrize(
        ("after", "crash", "error"),
        [(False, False, "ClientError"), (True, False, "ClientError"), (True, True, "Runtime.ExitError")],
    )
    def test_a_call_can_be_failed_before_or_after_it_takes_effect(self, probe, after, crash, error):
        key = uuid.uuid4().hex
        probe.emulator.reset_faults()
        probe.emulator.fail(probe.function, "PutItem", after=after, crash=crash, code="Broken", status=400)

        result = probe.invoke({"call": ["dynamodb", "put_item", put(probe, key)]})

        assert result["errorType"] == error
        assert stored(probe, key) == after
        assert probe.emulator.aws_calls() == [(probe.function, "PutItem", True)]


class TestStateMachines:
    @pytest.mark.parametrize("limit", [{"TimeoutSecondsPath": "$.wait"}, {"HeartbeatSeconds": 1}])
    def test_a_wait_times_out_and_spends_its_token(self, probe, states, limit):
        catch = [{"ErrorEquals": ["States.Timeout"], "Next": "Caught"}]
        execution = probe.start(probe.machine(callback_task(probe, Catch=catch, **limit)), {"wait": 1})

        assert json.loads(probe.ending(execution)["output"])["Error"] == "States.Timeout"
        with pytest.raises(states.exceptions.TaskTimedOut):
            states.send_task_success(taskToken=tokens(probe, execution)[0], output="{}")

    def test_a_timeout_that_is_not_a_positive_integer_cannot_be_caught(self, probe):
        catch = [{"ErrorEquals": ["States.ALL"], "Next": "Caught"}]
        machine = probe.machine(callback_task(probe, Catch=catch, TimeoutSecondsPath="$.wait"))

        errors = [probe.ending(probe.start(machine, {"wait": wait})).get("error") for wait in (0, 1.5, "1")]

        assert errors == ["States.Runtime"] * 3

    def test_the_first_callback_wins(self, probe, states):
        execution = probe.start(probe.machine(callback_task(probe)))
        (token,) = tokens(probe, execution)

        with pytest.raises(states.exceptions.InvalidOutput):
            states.send_task_success(taskToken=token, output="not JSON")
        states.send_task_success(taskToken=token, output='"first"')
        with pytest.raises(states.exceptions.TaskTimedOut):
            states.send_task_failure(taskToken=token, error="Second")

        assert probe.ending(execution)["output"] == '"first"'
        assert len(token) > 500

    def test_a_made_up_token_is_invalid(self, states):
        with pytest.raises(states.exceptions.InvalidToken):
            states.send_task_success(taskToken="made-up", output="{}")

    def test_a_function_may_answer_its_own_token(self, probe):
        execution = probe.start(probe.machine(callback_task(probe, {"answer": True})))

        assert probe.ending(execution)["output"] == '"answered"'

    def test_a_failed_callback_task_is_retried_by_name_with_a_new_token(self, probe):
        retry = {"ErrorEquals": ["OutOfStock"], "MaxAttempts": 2, "IntervalSeconds": 600}
        retry |= {"MaxDelaySeconds": 1, "JitterStrategy": "FULL"}
        execution = probe.start(probe.machine(callback_task(probe, {"raise": True}, Retry=[retry])))

        assert probe.ending(execution)["error"] == "OutOfStock"
        assert len(set(tokens(probe, execution))) == 3

    def test_draining_hurries_a_retry(self, probe):
        retry = [{"ErrorEquals": ["States.ALL"], "MaxAttempts": 1, "IntervalSeconds": 600}]
        execution = probe.start(probe.machine(invoke_task(probe, {"raise": True}, Retry=retry)))

        probe.emulator.drain(timeout_s=60)

        assert probe.ending(execution)["status"] == "FAILED"

    def test_starting_again_joins_a_running_execution_with_the_same_input(self, probe, states):
        machine = probe.machine(callback_task(probe))
        execution = probe.start(machine, {"n": 1}, name="once")

        assert probe.start(machine, {"n": 1}, name="once") == execution
        with pytest.raises(states.exceptions.ExecutionAlreadyExists):
            probe.start(machine, {"n": 2}, name="once")
        with pytest.raises(states.exceptions.InvalidName):
            probe.start(machine, name="slack:#ops")
        states.stop_execution(executionArn=execution)

    def test_a_machine_invokes_only_what_its_role_allows(self, probe):
        ending = probe.ending(probe.start(probe.machine(invoke_task(probe, {}, "HastyFunction"))))

        assert "not authorized to perform: lambda:InvokeFunction" in ending["cause"]

    def test_a_stopped_execution_stays_stopped_and_spends_its_token(self, probe, states):
        execution = probe.start(probe.machine(callback_task(probe)))
        (token,) = tokens(probe, execution)

        states.stop_execution(executionArn=execution)

        with pytest.raises(states.exceptions.TaskTimedOut):
            states.send_task_success(taskToken=token, output="{}")
        assert probe.ending(execution)["status"] == "ABORTED"

    def test_hundreds_of_executions_wait_at_once(self, probe, states):
        machine = probe.machine(callback_task(probe))
        for n in range(250):
            probe.start(machine, name=f"crowd-{n}")
        eventually(lambda: len(probe.logs("crowd-")) == 250)

        for line in probe.logs("crowd-"):
            states.send_task_success(taskToken=line.split()[1], output="{}")

        ended = {"stateMachineArn": machine, "statusFilter": "SUCCEEDED", "maxResults": 1000}
        eventually(lambda: len(states.list_executions(**ended)["executions"]) == 250)


class TestTriggers:
    def test_a_timed_out_execution_triggers_a_rule_whose_failure_reaches_its_queue(self, probe):
        probe.start(probe.machine(callback_task(probe), TimeoutSeconds=1), name="watched")

        (failure,) = eventually(lambda: probe.messages("EventFailures"))

        assert failure["requestPayload"]["detail"]["status"] == "TIMED_OUT"

    def test_a_batch_gathers_and_is_retried_from_its_poison_record_until_set_aside(self, probe):
        def write(key):
            probe.client("dynamodb").put_item(TableName=probe.outputs["Table"], Item={"pk": {"S": key}})

        write("good")
        probe.client("dynamodb").put_item(**put(probe, "filtered out"))
        write("poison")
        probe.emulator.drain(timeout_s=60)
        write("later")
        probe.emulator.drain(timeout_s=60)

        assert probe.logs("batch ") == ["good poison", "poison", "poison", "later"]
        (failure,) = probe.messages("StreamFailures")
        assert failure["requestContext"]["condition"] == "RetryAttemptsExhausted"


class TestTables:
    def test_time_to_live_is_applied(self, probe):
        description = probe.client("dynamodb").describe_time_to_live(TableName=probe.outputs["Table"])

        assert description["TimeToLiveDescription"] == {
            "TimeToLiveStatus": "ENABLED",
            "AttributeName": "expires",
        }

    def test_a_condition_on_a_set_guards_it_and_returns_what_it_saw(self, probe):
        dynamodb, item = (
            probe.client("dynamodb"),
            {"TableName": probe.outputs["Table"], "Key": {"pk": {"S": "set"}}},
        )
        dynamodb.put_item(**put(probe, "set"))

        def add(member):
            dynamodb.update_item(
                **item,
                UpdateExpression="ADD ids :ids",
                ConditionExpression="attribute_not_exists(ids) OR size(ids) < :most OR contains(ids, :id)",
                ExpressionAttributeValues={
                    ":ids": {"SS": [member]},
                    ":id": {"S": member},
                    ":most": {"N": "2"},
                },
                ReturnValuesOnConditionCheckFailure="ALL_OLD",
            )

        for member in "aba":
            add(member)
        with pytest.raises(ClientError) as refusal:
            add("c")
        emptied = dynamodb.update_item(
            **item,
            UpdateExpression="DELETE ids :ids",
            ExpressionAttributeValues={":ids": {"SS": ["a", "b"]}},
            ReturnValues="ALL_NEW",
        )

        assert sorted(refusal.value.response["Item"]["ids"]["SS"]) == ["a", "b"]
        assert "ids" not in emptied["Attributes"]


class TestDeploy:
    def test_missing_code_is_named(self, probe, tmp_path):
        template = tmp_path / "template.yaml"
        template.write_text(
            "Resources: {Fn: {Type: AWS::Serverless::Function, Properties: {CodeUri: gone/}}}"
        )

        with pytest.raises(FileNotFoundError, match=r"CodeUri of Fn .*gone"):
            deploy(probe.emulator.session, template, "missing-code")

    def test_a_library_built_for_another_machine_gives_way_to_the_installed_one(self, probe, tmp_path):
        files = {
            "nacl/__init__.py": "raise ImportError('built for another processor')",
            "nacl/_sodium.abi3.so": "",
            "pynacl-1.dist-info/METADATA": "Name: PyNaCl",
            "pynacl-1.dist-info/RECORD": "nacl/__init__.py,,\nnacl/_sodium.abi3.so,,",
            "app.py": "import nacl.signing\nhandler = lambda *_: 'loaded'",
            "template.yaml": "Transform: AWS::Serverless-2016-10-31\n"
            "Globals: {Function: {CodeUri: ., Handler: app.handler, Runtime: python3.13}}\n"
            "Resources: {Fn: {Type: AWS::Serverless::Function, Properties: {FunctionName: native}}}",
        }
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)

        deploy(probe.emulator.session, tmp_path / "template.yaml", "native")

        assert json.load(probe.client("lambda").invoke(FunctionName="native")["Payload"]) == "loaded"

    def test_a_resource_that_fails_is_named(self, probe, tmp_path):
        template = tmp_path / "template.yaml"
        template.write_text(
            "Resources: {Hook: {Type: AWS::Lambda::Url, Properties: {TargetFunctionArn: gone}}}"
        )

        with pytest.raises(RuntimeError, match=r"Hook: .*gone"):
            deploy(probe.emulator.session, template, "failing")


class TestSizeLimits:
    """An emoji is 4 bytes in UTF-8, and 12 when escaped."""

    @staticmethod
    def echo(probe, **settings):
        payload = {"text.$": "$.text"}
        return invoke_task(probe, payload, **{"OutputPath": "$.Payload.event", **settings})

    def test_non_ascii_text_is_not_escaped(self, probe):
        text = "😀" * 50_000

        ending = probe.ending(probe.start(probe.machine(self.echo(probe)), {"text": text}))

        assert text in ending["output"]

    @pytest.mark.parametrize("too_large", ["arguments", "result", "output"])
    def test_a_task_with_over_256_kib_of_data_ends_its_execution(self, probe, too_large):
        twice = {"text.$": "$.text", "again.$": "$.text"}
        task, size = {
            # The function fails if it runs, so only a check before the call gives the expected error.
            "arguments": (invoke_task(probe, {**twice, "raise": True}), 140_000),
            # The arguments fit, but not together with the rest of the function's result.
            "result": (self.echo(probe), 261_900),
            "output": (self.echo(probe, ResultPath="$.result", OutputPath="$"), 140_000),
        }[too_large]
        task["Catch"] = [{"ErrorEquals": ["States.ALL"], "Next": "Caught"}]

        ending = probe.ending(probe.start(probe.machine(task), {"text": "x" * size}))

        assert (ending["status"], ending["error"]) == ("FAILED", "States.DataLimitExceeded")

    def test_an_input_over_256_kib_is_refused(self, probe):
        with pytest.raises(ClientError, match=r"ValidationException.*'input'"):
            probe.start(probe.machine(self.echo(probe)), {"text": "😀" * 66_000})

    @pytest.mark.parametrize(
        ("operation", "field", "value"),
        [
            ("send_task_success", "output", f'"{"😀" * 66_000}"'),
            ("send_task_failure", "cause", "x" * 32_769),
            ("send_task_failure", "error", "x" * 257),
        ],
        ids=["output", "cause", "error"],
    )
    def test_a_callback_over_its_limit_is_refused_and_the_task_waits_on(
        self, probe, states, operation, field, value
    ):
        execution = probe.start(probe.machine(callback_task(probe)))
        [token] = tokens(probe, execution)

        with pytest.raises(ClientError, match=f"ValidationException.*'{field}'"):
            getattr(states, operation)(taskToken=token, **{field: value})

        states.send_task_success(taskToken=token, output="1")
        assert probe.ending(execution)["output"] == "1"

    def test_the_events_of_one_request_must_be_under_1_mb_together(self, probe):
        entry = {"Source": "x", "DetailType": "y", "Detail": f'{{"a": "{"😀" * 140_000}"}}'}

        assert probe.client("events").put_events(Entries=[entry])["FailedEntryCount"] == 0
        with pytest.raises(ClientError, match="ValidationException"):
            probe.client("events").put_events(Entries=[entry, entry])
