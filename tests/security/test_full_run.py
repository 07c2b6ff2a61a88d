"""What one run through every feature shows about the roles, the logs and the chats."""

import json
from contextlib import contextmanager

import pytest

from tests.security import grants
from tests.security.deployment import FUNCTIONS, NAME
from tests.security.full_run import MARKER

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("security")]

NEVER_CALLED = {
    (
        "RecoveryRole",
        "dynamodb:ListStreams",
    ): "Lambda asks for it in the role of a function that reads a stream.",
    ("ApiRole", "s3:ListBucket"): "With it, S3 says that a file is missing, and not that access is denied.",
    ("LifecycleRole", "s3:ListBucket"): "The same.",
    ("ConversationRole", "s3:ListBucket"): "The same.",
    ("ApiRole", "s3:PutObjectTagging"): "S3 checks it on a PutObject with tags, which the emulator does not.",
    ("LifecycleRole", "s3:PutObjectTagging"): "The same.",
    ("ConversationRole", "s3:PutObjectTagging"): "The same.",
    (
        "LifecycleRole",
        "dynamodb:BatchGetItem",
    ): "Only for a full chat in which a crash has left entries behind.",
}
ON_ANY_RESOURCE = {
    "dynamodb:ListStreams": "IAM has no resource for it.",
    "states:SendTaskSuccess": "IAM has no resource for it. The token is what grants the call.",
    "states:SendTaskFailure": "The same.",
    "lambda:SendDurableExecutionCallbackSuccess": "A caller's function can have any name.",
    "lambda:SendDurableExecutionCallbackFailure": "The same.",
}


def leaks(texts, needles):
    """Where each kind of needle was found, with a line that holds it."""
    return {
        (place, kind): line[:500]
        for place, text in texts.items()
        for kind, values in needles.items()
        for value in values
        if value in text
        for line in text.splitlines()
        if value in line
    }


def private(evidence):
    return {**evidence.tokens, "someone's words": {MARKER}}


def denied(deployment, calls):
    roles = {deployment.id_of(role): role for role in deployment.of_type("AWS::IAM::Role")}
    return [
        (roles[call.principal], call.action) for call in calls if call.principal in roles and not call.allowed
    ]


@contextmanager
def with_statement(deployment, role, **statement):
    iam, names = deployment.stack.client("iam"), {"RoleName": deployment.id_of(role), "PolicyName": "extra"}
    iam.put_role_policy(
        **names, PolicyDocument=json.dumps({"Version": "2012-10-17", "Statement": [statement]})
    )
    try:
        yield
    finally:
        iam.delete_role_policy(**names)


def test_no_role_holds_a_permission_that_it_never_uses(deployment, evidence):
    spare = grants.unused(deployment, grants.grants_of(deployment), evidence.iam_calls)

    assert {(grant.role, grant.action) for grant in spare} == NEVER_CALLED.keys(), spare


def test_every_permission_is_on_the_stacks_own_resources(deployment):
    # A bucket's name has no room for all of the longest stack name.
    own = (NAME, deployment.id_of("FilesBucket"))
    held = grants.grants_of(deployment)
    wide = {grant.action for grant in held if not any(name in grant.resource for name in own)}

    # The operator names the models, in a parameter.
    assert wide == {*ON_ANY_RESOURCE, "bedrock:InvokeModel"}


def test_only_the_router_can_read_a_models_key(deployment):
    secrets = [grant for grant in grants.grants_of(deployment) if grant.action == "ssm:GetParameter"]

    wide = {(grant.role, grant.resource.rpartition("/")[2]) for grant in secrets if "*" in grant.resource}
    assert wide == {("ConversationRole", "model-*")}


def test_nothing_was_denied(deployment, evidence):
    assert denied(deployment, evidence.iam_calls) == []


def test_no_log_or_dead_letter_holds_a_secret_a_token_an_id_or_anyones_words(evidence):
    assert all(len(min(values, key=len)) >= 16 for values in evidence.tokens.values())
    for function in FUNCTIONS:
        assert '"level":"INFO"' in evidence.logs[function]
        assert '"level":"ERROR"' in evidence.logs[function]

    assert leaks({**evidence.logs, "dead letters": evidence.dead_letters}, private(evidence)) == {}


def test_no_chat_holds_a_token(evidence):
    assert all(MARKER in text for text in evidence.sent_to_chats.values())

    assert leaks(evidence.sent_to_chats, evidence.tokens) == {}


@pytest.mark.parametrize(
    ("action", "resource"),
    [
        ("dynamodb:Scan", "StateTable"),
        ("dynamodb:*", "StateTable"),
        # The role uses this action, but on the other table.
        ("dynamodb:GetItem", "OutcomeTable"),
    ],
)
def test_a_spare_permission_would_be_found(deployment, evidence, action, resource):
    arn = f"arn:aws:dynamodb:us-east-1:000000000000:table/{deployment.id_of(resource)}"

    with with_statement(deployment, "WebhookRole", Effect="Allow", Action=action, Resource=arn):
        spare = grants.unused(deployment, grants.grants_of(deployment), evidence.iam_calls)

    assert ("WebhookRole", action, arn) in spare


def test_a_denial_would_be_found(deployment, evidence):
    with with_statement(deployment, "ApiRole", Effect="Deny", Action="dynamodb:GetItem", Resource="*"):
        deployment.invoke("api", {"op": "get", "id": "0" * 32})

    assert denied(deployment, deployment.emulator.iam_calls()) == [("ApiRole", "dynamodb:GetItem")]


def test_a_leak_would_be_found(deployment, evidence):
    """The run's agent logs its turn's secret and the person's words, and the table holds the rest."""
    careless = {"agent": "\n".join(deployment.emulator.logs(deployment.agent))}
    table = {"table": "\n".join(map(json.dumps, deployment.history()))}

    assert {kind for _, kind in leaks(careless, private(evidence))} == {"a turn's secret", "someone's words"}
    # Keys, codes and turns' secrets are stored only as hashes, and credentials not at all.
    assert {kind for _, kind in leaks(table, evidence.tokens)} == {
        "an ask's id",
        "an execution's token",
        "a caller's token",
    }
