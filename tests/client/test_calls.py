"""Both clients' methods, against the stack."""

import asyncio
import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from askwire import (
    Cancelled,
    Client,
    NoRoute,
    Pending,
    Reply,
    RequestError,
    Timeout,
    Undelivered,
    parse_outcome,
)
from tests.support import eventually


def test_a_question_from_start_to_finish(box, either):
    chat = box.chat("slack:#ops")
    with ThreadPoolExecutor() as threads:
        asked = threads.submit(either.ask, "slack:#ops", "Is staging green?")
        chat.next_message().reply("yes", user="ben")
        approved = threads.submit(either.approve, "slack:#ops", "Deploy?")
        chat.next_message().press("Approve")
    reply = asked.result()
    assert isinstance(reply, Reply)
    assert (reply.from_, reply.text, reply.by.id) == ("slack:#ops", "yes", box.person("ben", "slack"))
    assert (reply.approved, approved.result().approved) == (False, True)
    assert either.get(reply.id) == either.wait(reply.id) == either.cancel(reply.id) == reply
    assert parse_outcome(reply.to_dict()) == reply

    pending = either.start("slack:#ops", "Still needed?")
    assert isinstance(pending, Pending)
    assert either.get(pending.id) == either.wait(pending.id, 0) == either.wait(pending.id, 0.1) == pending
    cancelled = either.cancel(pending.id)
    assert isinstance(cancelled, Cancelled)
    assert either.wait(pending.id) == cancelled

    assert isinstance(either.ask("slack:#nowhere", "Anyone?"), NoRoute)
    assert isinstance(either.start("slack:#exec", "Raise?"), Undelivered)
    receipts = [either.send(target, "Done.") for target in ("telegram", "slack:#exec", "nowhere")]
    assert [receipt.status for receipt in receipts] == ["sent", "undelivered", "no_route"]
    assert box.chat("telegram").next_message().text == "Done."
    for result in (reply, pending, receipts[0]):
        with pytest.raises(TypeError, match="neither true nor false"):
            bool(result)
    with pytest.raises(RequestError, match="id: no ask has this id"):
        either.wait("0" * 32)


def test_the_timeout_rules(box, client):
    ignored = client.start("slack:#ops", "Anyone?", timeout_s=2)
    rounding = timedelta(milliseconds=1)

    def assert_open_for(seconds, given):
        before = datetime.now(UTC)
        deadline = client.start("nowhere", "When?", timeout_s=given).deadline
        assert before - rounding <= deadline - timedelta(seconds=seconds) <= datetime.now(UTC) + rounding

    for given in (None, True, math.nan, math.inf, 0, -5):
        assert_open_for(120, given)
    with pytest.warns(UserWarning, match="not a number"):
        assert_open_for(120, "soon")
    assert_open_for(3600, 3600)
    for given in (3601, 10**400):
        with pytest.warns(UserWarning, match="it means 3600.*MaxTimeoutSeconds"):
            assert_open_for(3600, given)

    outcome = client.wait(ignored.id)
    # On a slow enough machine the deadline comes before the post does.
    assert isinstance(outcome, Timeout | Undelivered)
    assert datetime.now(UTC) >= outcome.deadline == ignored.deadline


def test_a_client_has_an_origin_and_can_only_narrow_the_policy(box):
    client = box.client(origin="telegram", policy={"allow": ["slack:#exec"], "deny": ["slack:#ops"]})

    assert client.send("origin", "Hello.").status == "sent"
    assert box.chat("telegram").next_message().text == "Hello."
    assert [client.ask(target, "May I?").reason for target in ("slack", "slack:#exec")] == ["policy"] * 2


def test_cancelling_a_task_withdraws_its_ask_unless_others_may_share_it(box, client, async_client):
    chat = box.chat("slack:#ops")

    async def ask_and_cancel(**options):
        task = asyncio.create_task(async_client.ask("slack:#ops", "Ready?", choices=["Yes"], **options))
        question = await asyncio.to_thread(chat.next_message)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        return question

    private, shared = asyncio.run(ask_and_cancel()), asyncio.run(ask_and_cancel(key="shared"))

    eventually(lambda: private.buttons == [])
    shared.press("Yes")
    assert client.ask("slack:#ops", "Ready?", choices=["Yes"], key="shared").choice == "Yes"

    async def cancel_while_it_starts():
        task = asyncio.create_task(async_client.ask("slack:#ops", "Ready?"))
        await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(cancel_while_it_starts())
    assert list(box._stack.open_ask_ids()) == []


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda client: client.ask("slack", " "), "text: is empty"),
        (lambda client: client.ask("slack", "x" * 4001), "text: .*4,?000"),
        (lambda client: client.ask(None, "Hi?"), "target: is required"),
        (lambda client: client.ask("slack", "Hi?", responders=[]), "responders: is empty"),
        (lambda client: client.ask("slack", "Hi?", timeout=5), "timeout: .*Did you mean 'timeout_s'"),
        (lambda client: client.ask("slack", "Hi?", origin="slack"), "origin: is an argument of the client"),
        (lambda client: client.ask("slack", "Hi?", lambda_context="ctx"), "lambda_context: must be"),
        (lambda client: client.start("slack", "Hi?", context={"at": object()}), "context: must be JSON"),
        (lambda client: client.approve("slack", "Hi?", choices=["a"]), "choices: an approval has its own"),
        (lambda client: client.send("slack", "Hi", choices=["a"]), "choices: is not a known field"),
        (lambda client: client.get("deploy-42"), "id: must be the 32 hexadecimal digits"),
        (lambda client: client.get({"id": "0" * 32}), "id: is the whole result. Pass its `id`"),
        (lambda client: client.wait("0" * 32, math.nan), "max_wait_s: must be a number"),
        (lambda client: Client(policy={"denny": ["slack"]}), "Did you mean 'deny'"),
    ],
)
def test_a_mistake_is_named_without_reaching_any_stack(mistake, message):
    with pytest.raises(RequestError, match=message):
        mistake(Client())


@pytest.mark.slow
def test_the_client_loads_nothing_that_only_others_need():
    script = (
        "import sys, askwire.integrations.tools; askwire.Client, askwire.AsyncClient; print(*sys.modules)"
    )

    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())

    assert "boto3" in loaded
    assert not {"httpx", "typer", "rich", "aws_lambda_powertools", "ministack", "praisonaiagents"} & loaded
