from pathlib import Path

import boto3
import pytest

from askwire._operator import live_checks


def test_a_healthy_stack_passes_and_nothing_is_posted(askwire, box, chats):
    ran = askwire("doctor", "--json")

    statuses = {check["subject"]: check["status"] for check in ran.json["checks"]}
    assert ran.code == 0
    for subject in (
        "stack",
        "alarms",
        "slack scopes",
        "slack webhook",
        "telegram delivery",
        "home telegram",
        "discord command",
    ):
        assert statuses[subject] == "ok"
    assert not any(chat.messages for chat in chats.chats())


def test_each_fault_comes_with_its_fix(askwire, box, chats):
    lonely = chats.add_chat("slack", name="lonely")
    chats.remove_bot(lonely)
    aliases = {"lonely": lonely, "typo": "slack:#opps", "boss": "slack:#exec", "forum": "telegram:-1002000:7"}
    aliases |= {"helper": f"agent:{box.client().register('Helper').name}", "ghost": "agent:ghost"}
    box.configure({"aliases": aliases, "groups": {"oncall": ["slack:gone@example.com"]}})
    chats.slack.revoke_scopes("im:write")
    chats.telegram.webhook_url = None
    sqs, queue = box.session.client("sqs"), box.outputs["DeadLetterQueueUrl"]
    sqs.send_message(QueueUrl=queue, MessageBody="{}")
    dimensions = [{"Name": "stack", "Value": "askwire"}, {"Name": "platform", "Value": "slack"}]
    refusal = {"MetricName": "RefusedWebhooks", "Dimensions": dimensions, "Value": 3}
    box.session.client("cloudwatch").put_metric_data(Namespace="askwire", MetricData=[refusal])

    ran, listed = askwire("doctor", "--json"), askwire("targets", "--json").json
    sqs.purge_queue(QueueUrl=queue)

    found = {check["subject"]: " ".join(check.values()) for check in ran.json["checks"]}
    assert (ran.code, ran.json["ok"]) == (1, False)
    for subject, status, words in [
        ("slack scopes", "fault", "im:write"),
        ("slack refusals", "warning", "askwire connect slack"),
        ("telegram delivery", "fault", "askwire connect telegram"),
        ("alias lonely", "fault", "/invite"),
        ("alias typo", "fault", "no channel #opps"),
        ("alias boss", "warning", "[policy]"),
        ("alias forum", "ok", "telegram:-1002000:7"),
        ("alias helper", "ok", "agent:helper"),
        ("alias ghost", "fault", "No agent is called 'ghost'"),
        ("group oncall", "fault", "gone@example.com"),
        ("dead letters", "warning", "receive-message"),
    ]:
        assert found[subject].startswith(status)
        assert words in found[subject]
    statuses = {each["target"]: each["status"] for each in listed}
    assert {
        "slack": "ok",
        "slack:#ops": "ok",
        "slack:#exec": "denied",
        "typo": "unreachable",
    }.items() <= statuses.items()
    assert "slack:#lonely" not in statuses

    chats.rotate("slack")
    assert "Fix: Run `askwire connect slack`." in askwire("doctor").out


def test_a_wrong_stack_or_too_little_iam_is_explained(askwire, box, monkeypatch):
    assert (
        "docs/reference/template.md lists what an operator needs" in askwire("list", "--stack", "other").err
    )

    monkeypatch.setattr(boto3, "DEFAULT_SESSION", box.session)

    assert "There is no stack 'other'" in askwire("doctor", "--stack", "other").out
    assert "no such askwire stack" in askwire("list", "--stack", "other").err


def stored(box):
    dynamodb = box.session.client("dynamodb")
    state, outcomes = (dynamodb.scan(TableName=f"askwire-{name}")["Items"] for name in ("state", "outcomes"))
    # The directory's log of changes is shared by all agents, and expires by itself.
    keys = {(item["pk"]["S"], item["sk"]["S"]) for item in state if not item["pk"]["S"].startswith("agents#")}
    return keys, {item["id"]["S"] for item in outcomes}


@pytest.fixture
def live(askwire, monkeypatch):
    """Run `doctor --live`, and return its exit code and each check as a line. No limit depends on speed."""
    monkeypatch.setattr(live_checks, "WEBHOOK_LIMIT_S", 60)

    def run():
        ran = askwire("doctor", "--live", "--json")
        return ran.code, {check["subject"]: " ".join(check.values()) for check in ran.json["checks"]}

    return run


def test_live_proves_the_stack_in_no_chat_and_leaves_nothing(live, box, chats):
    before = stored(box)

    code, found = live()

    assert code == 0, found
    for subject in (
        "webhook URL",
        "concurrency",
        "live answer",
        "live timeout",
        "live cancel",
        "live clean-up",
    ):
        assert found[subject].startswith("ok")
    assert stored(box) == before
    assert not any(chat.messages for chat in chats.chats())


def test_each_live_fault_comes_with_its_fix(live, box, client, monkeypatch):
    box.configure({"policy": {"default": "deny", "allow": ["slack:*"]}})
    monkeypatch.setenv("ASKWIRE_WEBHOOK_ENDPOINT_URL", "http://127.0.0.1:9")
    monkeypatch.setattr(live_checks, "ENOUGH_CONCURRENCY", 10**6)

    code, found = live()

    assert code == 1
    for subject, status, words in [
        ("webhook URL", "fault", "could not be reached"),
        ("concurrency", "warning", "Service Quotas"),
        ("live answer", "fault", '"agent:doctor-*"'),
    ]:
        assert found[subject].startswith(status)
        assert words in found[subject]
    assert client.list_agents().agents == ()


def test_a_parameter_that_the_next_deployment_would_change_is_named(askwire):
    Path("samconfig.toml").write_text(
        '[default.deploy.parameters]\nstack_name = "askwire"\n'
        'parameter_overrides = ["MaxTimeoutSeconds=7200", "LogRetentionDays=30"]'
    )

    checks = askwire("doctor", "--json").json["checks"]

    assert [check["detail"] for check in checks if check["subject"] == "parameters"] == [
        "The next `sam deploy` changes MaxTimeoutSeconds from '3600' to '7200'."
    ]


def test_a_slack_app_without_the_file_scopes_gets_a_warning_and_the_fix(askwire, box):
    box._chats.slack.revoke_scopes("files:read", "files:write")

    ran = askwire("doctor")

    assert "The app lacks files:read and files:write" in ran.out
    assert "reinstall the app" in ran.out
