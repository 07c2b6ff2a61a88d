"""What one ask costs, and what it leaves in logs and metrics."""

import json

from tests.reliability.deployed import Deployed
from tests.support import eventually

FUNCTIONS = ("api", "webhook", "lifecycle", "recovery")


def logged(emulator):
    """Every line that a function has written, but for Lambda's own."""
    return {
        (function, line)
        for function in FUNCTIONS
        for line in emulator.logs(f"askwire-{function}")
        if line.strip() and not line.startswith(("START ", "END ", "REPORT "))
    }


def metrics(entries):
    """Each metric's value and dimensions, as CloudWatch would read them from the embedded format."""
    return {
        metric["Name"]: (
            entry[metric["Name"]][0],
            {name: entry[name] for name in directive["Dimensions"][0]},
            directive["Namespace"],
        )
        for entry in entries
        for directive in entry.get("_aws", {}).get("CloudWatchMetrics", ())
        for metric in directive["Metrics"]
    }


def test_a_plain_ask_makes_five_transitions_and_leaves_a_trail(box, client, chats, emulator):
    before = logged(emulator)
    ask = client.start("slack", "Is staging green?", 3600)
    deployed, question = Deployed(box, ask.id), box.chat("slack").next_message(60)
    deployed.wait_until_idle()

    question.reply("It is")
    chats.deliver("slack", {}, signature="wrong")
    outcome = deployed.output()

    # Step Functions bills Start and End too.
    assert ["Start", *deployed.states(), "End"] == ["Start", "Advance", "Wait", "Close", "End"]
    # An execution's history outlives the ask, so it has neither the reply nor the id that would fetch it.
    assert outcome == {"status": client.get(ask.id).status, "approved": False}

    def trail():
        new = {key: json.loads(key[1]) for key in logged(emulator) - before}
        steps = {
            (key[0], each["message"])
            for key, each in new.items()
            if each.get("correlation_id") == deployed.ref
        }
        assert steps >= {
            ("api", "started"),
            ("lifecycle", "posted"),
            ("webhook", "answered"),
            ("lifecycle", "closed"),
        }
        return new

    entries = eventually(trail).values()
    assert not any(private in str(entries) for private in (ask.id, "staging", "It is"))
    counted = metrics(entries)
    assert counted["Outcomes"] == (1, {"stack": "askwire", "status": "reply"}, "askwire")
    assert counted["RefusedWebhooks"] == (1, {"stack": "askwire", "platform": "slack"}, "askwire")
    assert 0 < counted["TimeToAnswer"][0] < 3600
