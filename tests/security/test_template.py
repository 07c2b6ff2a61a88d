"""What AWS would hold against the template, and the emulator lets pass."""

import json
import re

import pytest
from samtranslator.parser.parser import Parser
from samtranslator.translator.translator import Translator
from samtranslator.yaml_helper import yaml_parse

from askwire import _app
from tests.security import grants
from tests.security.deployment import NAME

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("security")]

MACHINES = ("Machine", "ConversationMachine")
LONGEST_NAMES = {
    "FunctionName": 64,
    "Name": 80,
    "QueueName": 80,
    "LayerName": 64,
    "TableName": 255,
    "LogGroupName": 512,
}


@pytest.fixture(scope="module")
def written():
    return yaml_parse(_app.TEMPLATE.read_text())["Resources"]


@pytest.fixture(scope="module")
def resources():
    """As CloudFormation gets them, after SAM's transform."""
    text = re.sub(
        r"(CodeUri|ContentUri|DefinitionUri): \S+", r"\1: s3://bucket/key", _app.TEMPLATE.read_text()
    )
    return Translator({}, Parser()).translate(yaml_parse(text), {})["Resources"]


def of_type(resources, kind):
    return {name: each["Properties"] for name, each in resources.items() if each["Type"] == f"AWS::{kind}"}


def needs(resources, name):
    """Everything that CloudFormation creates before this resource, and deletes after it."""
    text = json.dumps(resources[name]["Properties"])
    direct = set(re.findall(r'(?:"Ref": "|"Fn::GetAtt": \["|\$\{)(\w+)', text)) & resources.keys()
    return direct.union(*(needs(resources, each) for each in direct))


def metrics(alarm):
    """The name of each metric that an alarm watches, and the resource that it is about."""
    queries = [each["Fn::If"][1] if "Fn::If" in each else each for each in alarm.get("Metrics", ())]
    watched = [each["MetricStat"]["Metric"] for each in queries if "MetricStat" in each]
    return [(each["MetricName"], each["Dimensions"][0]["Value"]) for each in watched or [alarm]]


def when(condition, value):
    return {"Fn::If": [condition, value, {"Ref": "AWS::NoValue"}]}


def exits(state):
    branches = (state, *state.get("Catch", ()), *state.get("Choices", ()))
    return {branch[field] for branch in branches for field in ("Next", "Default") if field in branch}


@pytest.mark.parametrize("machine", MACHINES)
def test_a_machines_role_covers_its_definition_and_no_more(deployment, machine):
    aws = deployment.stack.client("stepfunctions")
    described = aws.describe_state_machine(stateMachineArn=deployment.id_of(machine))
    tasks = [state for state in json.loads(described["definition"])["States"].values() if "Resource" in state]
    statements = grants.statements_of_role(
        deployment.stack.client("iam"), described["roleArn"].split("/")[-1]
    )

    assert all(":states:::lambda:invoke" in task["Resource"] for task in tasks)
    assert grants.grants_in(machine, statements) == {
        (machine, "lambda:InvokeFunction", task["Parameters"]["FunctionName"]) for task in tasks
    }


@pytest.mark.parametrize("machine", MACHINES)
def test_every_state_is_reached_and_leads_somewhere(written, machine):
    definition = json.loads(
        (_app.TEMPLATE.parent / written[machine]["Properties"]["DefinitionUri"]).read_text()
    )
    states, reached = definition["States"], {definition["StartAt"]}

    for _ in states:
        reached = reached.union(*(exits(states[name]) for name in reached & states.keys()))

    assert reached == states.keys()
    ends = {name for name, state in states.items() if state.get("End") or state["Type"] == "Succeed"}
    assert all(("Next" in state or "Default" in state) != (name in ends) for name, state in states.items())


def test_each_function_url_has_both_permissions_and_nothing_else_is_public(resources):
    public = [each for each in of_type(resources, "Lambda::Permission").values() if each["Principal"] == "*"]

    assert sorted(public, key=lambda each: (each["FunctionName"]["Ref"], each["Action"])) == [
        {"FunctionName": {"Ref": function}, "Principal": "*", **permission}
        for function in ("Http", "Webhook")
        for permission in (
            {"Action": "lambda:InvokeFunction", "InvokedViaFunctionUrl": True},
            {"Action": "lambda:InvokeFunctionUrl", "FunctionUrlAuthType": "NONE"},
        )
    ]


def test_the_https_api_exists_only_when_it_is_turned_on(resources, deployment):
    conditions = {name: each.get("Condition") for name, each in resources.items() if name.startswith("Http")}

    assert len(conditions) == 4
    assert set(conditions.values()) == {"HasHttpApi"}
    assert "HttpApiUrl" not in deployment.outputs
    assert not conditions.keys() & deployment.resources.keys()


def test_only_its_own_rule_may_invoke_the_recovery_function(resources):
    (rule,) = of_type(resources, "Events::Rule")

    assert [
        each for each in of_type(resources, "Lambda::Permission").values() if each["Principal"] != "*"
    ] == [
        {
            "Action": "lambda:InvokeFunction",
            "FunctionName": {"Ref": "Recovery"},
            "Principal": "events.amazonaws.com",
            "SourceArn": {"Fn::GetAtt": [rule, "Arn"]},
        }
    ]


def test_sam_adds_no_permission_and_a_deploy_needs_only_capability_iam(written, resources):
    """A role or a policy with a name of its own would need CAPABILITY_NAMED_IAM."""
    made = {name: each["Properties"] for name, each in resources.items() if "::IAM::" in each["Type"]}

    assert made == {name: each["Properties"] for name, each in written.items() if "::IAM::" in each["Type"]}
    assert not any({"RoleName", "ManagedPolicyName"} & properties.keys() for properties in made.values())


def test_nothing_runs_before_its_role_and_its_log_group_exist(resources):
    (mapping,) = of_type(resources, "Lambda::EventSourceMapping")

    for function in of_type(resources, "Lambda::Function"):
        owner = "Api" if function == "Http" else function
        assert {f"{owner}Role", f"{owner}Logs"} <= needs(resources, function)
    assert {"RecoveryRole", "DeadLetters"} <= needs(resources, mapping)
    # A policy that is a resource of its own could be attached after the mapping was made.
    assert not of_type(resources, "IAM::Policy")


def test_every_name_fits_with_the_longest_stack_name(written):
    spare = [
        LONGEST_NAMES[field] - len(NAME) - len(re.sub(r"\$\{.*?\}", "", value.get("Fn::Sub", "")))
        for each in written.values()
        for field, value in each["Properties"].items()
        if field in LONGEST_NAMES and each["Type"] != "AWS::SSM::Parameter"
    ]

    assert min(spare) == 0


def test_every_machine_has_an_alarm_and_is_recovered(resources):
    machines = [{"Ref": name} for name in of_type(resources, "StepFunctions::StateMachine")]
    alarms = of_type(resources, "CloudWatch::Alarm").values()
    (rule,) = of_type(resources, "Events::Rule").values()

    watched = [resource for each in alarms for name, resource in metrics(each) if name == "ExecutionsFailed"]
    assert sorted(watched, key=str) == sorted(machines, key=str)
    assert sorted(rule["EventPattern"]["detail"]["stateMachineArn"], key=str) == sorted(machines, key=str)


def test_throttles_webhook_failures_and_stream_lag_raise_an_alarm(resources):
    alarms = of_type(resources, "CloudWatch::Alarm").values()

    watched = {(name, resource.get("Ref")) for each in alarms for name, resource in metrics(each)}

    assert {("Throttles", function) for function in of_type(resources, "Lambda::Function")} <= watched
    assert {("Url5xxCount", "Webhook"), ("Errors", "Webhook"), ("IteratorAge", "Recovery")} <= watched
    assert all(each["AlarmActions"] == when("HasAlarmTopic", [{"Ref": "AlarmTopicArn"}]) for each in alarms)


def test_the_dashboard_is_json_and_shows_every_alarm(resources):
    (dashboard,) = of_type(resources, "CloudWatch::Dashboard").values()

    widgets = json.loads(dashboard["DashboardBody"]["Fn::Sub"])["widgets"]

    alarms = {f"${{{name}.Arn}}" for name in of_type(resources, "CloudWatch::Alarm")}
    assert set(widgets[0]["properties"]["alarms"]) == alarms


@pytest.mark.parametrize(
    ("kind", "field", "value"),
    [
        ("IAM::Role", "PermissionsBoundary", when("HasBoundary", {"Ref": "PermissionsBoundaryArn"})),
        (
            "Lambda::Function",
            "ReservedConcurrentExecutions",
            when("HasReservedConcurrency", {"Ref": "ReservedConcurrency"}),
        ),
        (
            "DynamoDB::Table",
            "SSESpecification",
            when("HasKmsKey", {"SSEEnabled": True, "SSEType": "KMS", "KMSMasterKeyId": {"Ref": "KmsKeyArn"}}),
        ),
        ("DynamoDB::Table", "DeletionProtectionEnabled", {"Fn::If": ["HasDeletionProtection", True, False]}),
        (
            "DynamoDB::Table",
            "PointInTimeRecoverySpecification",
            {"PointInTimeRecoveryEnabled": {"Fn::If": ["HasBackups", True, False]}},
        ),
    ],
)
def test_a_production_setting_reaches_every_resource_of_its_kind(resources, kind, field, value):
    found = {name: each.get(field) for name, each in of_type(resources, kind).items()}

    assert len(found) > 1
    assert found == dict.fromkeys(found, value)


def test_whoever_uses_a_table_may_use_its_key(resources):
    roles = {name: each for name, each in of_type(resources, "IAM::Role").items() if "dynamodb:" in str(each)}

    assert len(roles) >= 5
    for name, role in roles.items():
        assert when("HasKmsKey", {"Ref": "KeyUsePolicy"}) in role["ManagedPolicyArns"], name
    assert "kms:Decrypt" in str(resources["CallerPolicy"])
