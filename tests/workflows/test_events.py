"""The samples in events/, given to the functions that take them. The API's are in tests/client."""

import base64
import json
import time

import pytest
from jsonschema import Draft202012Validator

from askwire._rules.asks.ask import ref_of
from tests.support import eventually
from tests.workflows.rig import ROOT, invoke

pytestmark = pytest.mark.xdist_group("workflows")

EVENTS = ROOT / "events"
SAMPLE_REF = ref_of(json.loads((EVENTS / "api" / "get.json").read_text())["id"])


def samples(function, ref=SAMPLE_REF):
    paths = sorted((EVENTS / function).glob("*.json"))
    return {path.stem: json.loads(path.read_text().replace(SAMPLE_REF, ref)) for path in paths}


def test_the_webhook_samples_are_taken_once_they_are_signed(box, chats):
    for name, event in samples("webhook").items():
        standin = chats._standin(event["rawPath"].strip("/"))
        assert invoke(box.session, "askwire-webhook", event)["statusCode"] in (401, 403), name

        if "body" in event:
            body = base64.b64decode(event["body"]) if event["isBase64Encoded"] else event["body"].encode()
            signed = standin.sign(body, standin.secrets, int(time.time()))
            event["headers"] |= {header.lower(): value for header, value in signed.items()}
        else:
            event["queryStringParameters"]["hub.verify_token"] = standin.secrets["verify_token"]

        assert invoke(box.session, "askwire-webhook", event)["statusCode"] == 200, name


def test_the_lifecycle_and_recovery_samples_can_be_repeated_on_an_ask(box, client, emulator):
    outcome = client.ask("nowhere", "Anyone?")
    emulator.drain()
    ref = ref_of(outcome.id)

    steps, recoveries = (
        {
            name: invoke(box.session, f"askwire-{function}", event)
            for name, event in samples(function, ref).items()
        }
        for function in ("lifecycle", "recovery")
    )

    assert (steps["advance"]["ref"], steps["wait"]) == (ref, None)
    assert steps["close"] == {"status": outcome.status, "approved": False}
    assert recoveries == {"execution-died": None, "stream": {"batchItemFailures": []}}


def test_the_outcome_sample_looks_like_a_real_event_and_suits_the_listener(box, client, listener):
    sqs, events = box.session.client("sqs"), box.session.client("events")
    queue = sqs.create_queue(QueueName="outcomes-seen")["QueueUrl"]
    arn = sqs.get_queue_attributes(QueueUrl=queue, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
    statement = {
        "Effect": "Allow",
        "Principal": {"Service": "events.amazonaws.com"},
        "Action": "sqs:SendMessage",
    }
    policy = json.dumps({"Statement": [statement | {"Resource": arn}]})
    sqs.set_queue_attributes(QueueUrl=queue, Attributes={"Policy": policy})
    bus = {"EventBusName": box.outputs["EventBusName"]}
    events.put_rule(Name="seen", EventPattern='{"detail": {"context": {"app": ["seen"]}}}', **bus)
    events.put_targets(Rule="seen", Targets=[{"Id": "queue", "Arn": arn}], **bus)
    context = {"app": "seen", "text": 'naïve "quoted" 🚀', "nested": [{"none": None}, 0, False]}
    ask = client.start("slack:#ops", "Deploy?", approval=True, context=context)

    box.chat("slack:#ops").next_message().press("Approve")

    real = json.loads(eventually(lambda: sqs.receive_message(QueueUrl=queue).get("Messages"))[0]["Body"])
    assert real["detail"] == {"outcome": client.get(ask.id).to_dict(), "context": context}
    sample = json.loads((EVENTS / "outcome.json").read_text())
    schema = Draft202012Validator(json.loads((ROOT / "schemas" / "outcome-event.json").read_text()))
    schema.validate(real)
    schema.validate(sample)
    assert sample["detail"]["outcome"].keys() == real["detail"]["outcome"].keys()

    # The second delivery is a repeat, which must do no harm.
    assert [invoke(box.session, listener.outputs["RecordFunction"], sample) for _ in range(2)] == [None, None]
    assert (
        json.loads(listener.decision(sample["detail"]["outcome"]["id"])["outcome"])
        == sample["detail"]["outcome"]
    )


def test_the_conversation_samples_find_nothing_to_do_in_an_idle_conversation(box):
    for name, event in samples("conversation").items():
        assert "errorType" not in (invoke(box.session, "askwire-conversation", event) or {}), name


def test_the_https_sample_has_no_token_and_is_refused(box):
    assert invoke(box.session, "askwire-http", samples("http_api")["no-token"])["statusCode"] == 401


def test_every_function_has_samples():
    functions = {path.stem for path in (ROOT / "functions").glob("*.py") if "def handler" in path.read_text()}

    assert {path.name for path in EVENTS.iterdir() if path.is_dir()} == functions
