"""What the callers' policy allows, and what two stacks in one account can see of each other."""

import pytest
from botocore.exceptions import ClientError

from askwire import Client, RequestError, Unavailable
from askwire._rules.asks.ask import ref_of
from askwire._service.entry.api import OPERATIONS
from tests.security import grants
from tests.security.deployment import FUNCTIONS, NAME

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("security")]

STATE, OUTCOMES = f"{NAME}-state", f"{NAME}-outcomes"
CONFIG = {"pk": {"S": "config"}, "sk": {"S": "-"}}
OUTCOME = {"id": {"S": "0" * 32}}
SECRET = f"/askwire/{NAME}/secrets/slack"
MACHINE = f"arn:aws:states:us-east-1:000000000000:stateMachine:{NAME}-ask"
EXECUTION = f"{MACHINE.replace('stateMachine', 'execution')}:one"
EVENT = {"EventBusName": OUTCOMES, "Source": "askwire", "DetailType": "Ask Outcome", "Detail": "{}"}


def partition(name, key):
    return {"KeyConditionExpression": f"{name} = :key", "ExpressionAttributeValues": {":key": {"S": key}}}


FORBIDDEN = {
    "list asks": ("dynamodb", "scan", {"TableName": STATE}),
    "list outcomes": ("dynamodb", "scan", {"TableName": OUTCOMES}),
    "query outcomes": ("dynamodb", "query", {"TableName": OUTCOMES, **partition("id", "0")}),
    "list executions": ("stepfunctions", "list_executions", {"stateMachineArn": MACHINE}),
    "read an item": ("dynamodb", "get_item", {"TableName": STATE, "Key": CONFIG}),
    "read items": ("dynamodb", "batch_get_item", {"RequestItems": {STATE: {"Keys": [CONFIG]}}}),
    "read an inbox": ("dynamodb", "query", {"TableName": STATE, **partition("pk", "inbox#0")}),
    "read an execution's tokens": ("stepfunctions", "get_execution_history", {"executionArn": EXECUTION}),
    "read a secret": ("ssm", "get_parameter", {"Name": SECRET, "WithDecryption": True}),
    "replace a secret": ("ssm", "put_parameter", {"Name": SECRET, "Value": "{}", "Overwrite": True}),
    "read logs": ("logs", "filter_log_events", {"logGroupName": f"/aws/lambda/{NAME}-api"}),
    "write an outcome": ("dynamodb", "put_item", {"TableName": OUTCOMES, "Item": OUTCOME}),
    "delete an outcome": ("dynamodb", "delete_item", {"TableName": OUTCOMES, "Key": OUTCOME}),
    "write an outcome in a transaction": (
        "dynamodb",
        "transact_write_items",
        {"TransactItems": [{"Put": {"TableName": OUTCOMES, "Item": OUTCOME}}]},
    ),
    "announce an outcome": ("events", "put_events", {"Entries": [EVENT]}),
    "wake an execution": ("stepfunctions", "send_task_success", {"taskToken": "token", "output": "{}"}),
    "stop an execution": ("stepfunctions", "stop_execution", {"executionArn": EXECUTION}),
    "replace the config": ("dynamodb", "put_item", {"TableName": STATE, "Item": CONFIG}),
    "change the config": (
        "dynamodb",
        "update_item",
        {"TableName": STATE, "Key": CONFIG, "UpdateExpression": "REMOVE config"},
    ),
    "change a function": ("lambda", "update_function_configuration", {"FunctionName": f"{NAME}-api"}),
    **{
        f"invoke {function}": ("lambda", "invoke", {"FunctionName": f"{NAME}-{function}"})
        for function in (*FUNCTIONS, "agent-helper")
        if function != "api"
    },
}
# Any caller can use every operation, so each must act only on what the caller makes or holds.
GRANTED_BY = {
    "id": {"get", "wait", "cancel", "redeem"},
    "agent_key": {
        "whoami",
        "unregister",
        "read_inbox",
        "wait_for_mail",
        "read_conversation",
        "message_status",
        "open_questions",
    },
    "turn": {"begin_turn", "finish_turn", "show_progress"},
    "file": {"download"},
}
FOR_ANYONE = {
    "ask",
    "start",
    "approve",
    "send",
    "register",
    "get_agent",
    "list_agents",
    "search_agents",
    "list_targets",
}


def test_the_callers_policy_is_one_function_and_one_item_at_a_time(deployment):
    statements = grants.statements_of_policy(deployment.stack.client("iam"), deployment.id_of("CallerPolicy"))

    held = {(grant.action, grant.resource.split(":", 5)[5]) for grant in grants.grants_in("", statements)}

    assert held == {
        ("lambda:InvokeFunction", f"function:{NAME}-api"),
        ("dynamodb:GetItem", f"table/{OUTCOMES}"),
    }


def test_a_caller_is_denied_all_that_is_not_asking(deployment):
    clients = {service: deployment.caller.client(service) for service, _, _ in FORBIDDEN.values()}
    errors = {}

    for what, (service, method, arguments) in FORBIDDEN.items():
        try:
            getattr(clients[service], method)(**arguments)
        except ClientError as error:
            errors[what] = error.response["Error"]["Code"].removesuffix("Exception")

    assert errors == dict.fromkeys(FORBIDDEN, "AccessDenied")
    assert "Item" not in clients["dynamodb"].get_item(TableName=OUTCOMES, Key=OUTCOME)


def test_no_operation_is_the_operators():
    assert OPERATIONS.keys() == FOR_ANYONE.union(*GRANTED_BY.values())
    for field, operations in GRANTED_BY.items():
        for op in operations:
            assert OPERATIONS[op][0].model_fields[field].is_required(), op


def test_two_stacks_share_an_account_without_seeing_each_other(box, client, chats, deployment):
    box.configure({"aliases": {"first": "slack:#ops"}})
    other, target = deployment.client, chats.add_chat("slack")
    ours = client.start(target, "Deploy?", approval=True, key="same")
    chats.chat(target).next_message(60)
    theirs = other.start(target, "Deploy?", approval=True, key="same")
    their_question = chats.chat(target).next_message(60)
    client.register("only-here")

    # The stand-in sends its webhooks to the first stack.
    their_question.press("Approve")

    assert ours.id != theirs.id
    assert (client.get(ours.id).status, other.get(theirs.id).status) == ("pending", "pending")
    assert other.get_agent("only-here") is None
    assert other.send("first", "Hello").status == "no_route"
    assert deployment.asks.get(ref_of(ours.id)) is None
    with pytest.raises(RequestError, match="another stack"):
        other.get(ours.id)
    with pytest.raises(Unavailable, match="CallerPolicyArn"):
        Client("askwire", session=deployment.caller).get(ours.id)
    assert other.cancel(theirs.id).status == "cancelled"
