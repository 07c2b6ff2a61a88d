"""`askwire local` from the outside: a bot token goes in, and an approved tool call comes out."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from askwire import Client, Unavailable
from askwire.sandbox._chats import Chats
from tests.local.process import ASKWIRE, local, slack_tokens, without_aws
from tests.manual.pages import askwire_arguments, snippet
from tests.support import PATIENT_S, WAIT_S

AMOUNT = {"type": "object", "properties": {"amount": {"type": "number", "maximum": 500}}}
PERMISSION_REQUEST = {
    "hook_event_name": "PermissionRequest",
    "session_id": "one",
    "tool_name": "Bash",
    "tool_input": {"command": "make release"},
}


def hook_decision(running, target, chat):
    """Run the hook with nothing but the two printed variables, and approve its question."""
    with ThreadPoolExecutor() as threads:
        hook = threads.submit(
            subprocess.run,
            [*ASKWIRE, "hook", "claude-code", "--target", target, "--timeout", str(WAIT_S)],
            input=json.dumps(PERMISSION_REQUEST),
            env=without_aws(**running.env),
            capture_output=True,
            text=True,
        )
        question = chat.next_message(WAIT_S)
        assert "make release" in question.text
        question.press("Approve")
    return json.loads(hook.result().stdout)["hookSpecificOutput"]["decision"]


@pytest.mark.long
def test_a_bot_token_leads_to_an_approved_tool_call_and_the_next_run_remembers(tmp_path):
    # The first run below is the one that these pages show.
    for script in (
        snippet("README.md", "make local"),
        snippet("docs/tutorial.md", "askwire local"),
        snippet("docs/guides/run-without-aws.md", "make local"),
    ):
        assert askwire_arguments(script) == ["local"]

    with Chats() as chats:
        token = chats.credentials("telegram")["token"]
        on_telegram, on_slack = (chats.chat(chats.person("ben", each)) for each in ("telegram", "slack"))

        with local(chats, tmp_path, typed=f"{token}\n") as first:
            on_telegram.say(f"/start {first.ready['pairing']['telegram']['link'].partition('?start=')[2]}")
            first.wait_for("Paired")
            assert "Paired" in on_telegram.next_message().text

            assert hook_decision(first, "telegram", on_telegram) == {"behavior": "allow"}
            assert set(first.env) == {"ASKWIRE_URL", "ASKWIRE_TOKEN"}
            with pytest.raises(Unavailable, match="refused the token"):
                Client(url=first.env["ASKWIRE_URL"], token=first.env["ASKWIRE_TOKEN"][:-1] + "x").get(
                    "a" * 32
                )
            assert first.interrupt() == 0
            assert token not in first.said

        chats.slack.use_socket_mode()
        with local(chats, tmp_path, env=slack_tokens(chats)) as second, ThreadPoolExecutor() as threads:
            assert second.env == first.env
            assert list(second.ready["pairing"]) == ["slack"]
            on_slack.say(second.ready["pairing"]["slack"]["code"])
            second.wait_for("Paired")
            assert "Paired" in on_slack.next_message().text

            assert hook_decision(second, "slack", on_slack) == {"behavior": "allow"}

            refund = second.client.start("slack", "How much?", form=AMOUNT, timeout_s=PATIENT_S)
            form = on_slack.next_message(WAIT_S)
            assert "500" in form.submit({"amount": "900"}).problem
            form.submit({"amount": "80"})
            assert second.client.wait(refund.id).data == {"amount": 80}

            waiting = threads.submit(second.client.approve, "telegram", "Still there?", timeout_s=PATIENT_S)
            second.client.start("slack", "And here?", choices=["Yes"], timeout_s=PATIENT_S)
            questions = [chat.next_message(WAIT_S) for chat in (on_telegram, on_slack)]
            assert all(question.buttons for question in questions)
            assert second.interrupt() == 0
            assert waiting.result().status == "cancelled"
            assert not any(question.buttons for question in questions)
            assert "cancelled: 2" in second.said
