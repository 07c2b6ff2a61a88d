"""PraisonAI's own tools, unmodified, through the gateway."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from askwire import AsyncClient
from askwire.integrations.praisonai import gateway
from tests.support import timed_out

pytestmark = pytest.mark.xdist_group("praisonai")


@pytest.fixture
def praison():
    # Imported late, once DO_NOT_TRACK is set.
    from praisonaiagents.tools import messaging_tools

    return messaging_tools


def test_all_four_statuses_and_messages(box, client, praison):
    def ask(*arguments):
        with gateway(client):
            return json.loads(praison.ask_conversation(*arguments))

    with ThreadPoolExecutor() as threads:
        ignored = threads.submit(
            timed_out,
            partial(ask, "telegram", "May I drop it?"),
            lambda report: report["status"] == "undelivered",
        )
        answered = threads.submit(ask, "slack:#ops", "Is staging green?")
        box.chat("slack:#ops").next_message(timeout_s=30).reply("yes")
        assert ask("slack:#exec", "Raise?")["status"] == "undelivered"
        assert ask("slack:#nowhere", "Anyone?")["status"] == "no_route"
        with gateway(client, targets=["telegram", "slack:#ops"]):
            assert praison.send_message("slack:#ops", "Done.") == "Sent to slack:#ops."
            assert "not permitted by the current send policy" in praison.send_message("slack:#exec", "Done.")
            assert "Files cannot be attached" in praison.send_message("slack", "See MEDIA:report.pdf")
            assert json.loads(praison.send_message("slack", "+1", action="react"))["status"] == "unsupported"
            listed = json.loads(praison.send_message(action="list"))

    assert answered.result() == {"status": "reply", "from": "slack:#ops", "text": "yes"}
    assert ignored.result()["status"] == "timeout"
    assert "No permission was given" in ignored.result()["detail"]
    assert [(each["target"], each["kind"]) for each in listed] == [
        ("telegram", "home"),
        ("slack:#ops", "alias"),
    ]
    assert box.chat("slack:#ops").next_message().text == "Done."
    assert len(box.calls("slack", "chat.postMessage")) == 2
    assert praison.ask_conversation("slack", "Still there?").startswith("No active gateway")
    assert praison.send_message("slack", "Still there?").startswith("No active gateway")


def test_concurrent_tasks_each_get_their_own_chat_and_answer(box, praison):
    origins = ["slack:#ops", "telegram", "slack:#ops", "telegram:-1002000:7"]

    async def task(number, origin):
        client = (
            AsyncClient(session=box._caller_session, origin=origin)
            if number % 2
            else box.client(origin=origin)
        )
        with gateway(client):
            await asyncio.sleep(0)
            return json.loads(await asyncio.to_thread(praison.ask_conversation, "origin", f"Task {number}?"))

    async def all_tasks():
        return await asyncio.gather(*(task(*each) for each in enumerate(origins)))

    with ThreadPoolExecutor() as threads:
        running = threads.submit(asyncio.run, all_tasks())
        questions = [box.chat(origin).next_message(timeout_s=30) for origin in origins]
        for question in reversed(questions):
            question.reply(question.text.partition("?")[0].split()[-1])

    assert [reply["text"] for reply in running.result()] == ["0", "1", "2", "3"]


def test_media_is_attached_from_the_allowed_folders_and_no_others(box, client, praison, tmp_path):
    allowed, secret = tmp_path / "reports", tmp_path / "reports-private.txt"
    allowed.mkdir()
    secret.write_text("private")
    (allowed / "q3.pdf").write_bytes(b"%PDF-1.7")
    (allowed / "link.txt").symlink_to(secret)
    outside = (secret, allowed / "link.txt", allowed / ".." / secret.name, allowed, allowed / "missing.pdf")

    with gateway(client, media_folders=[allowed]):
        refusals = [praison.send_message("telegram", f"See MEDIA:{path}") for path in outside]
        sent = praison.send_message("telegram", f"MEDIA:{allowed / 'q3.pdf'}")

    assert all(f"is not a file in {allowed}" in refusal for refusal in refusals)
    assert sent == "Sent to telegram."
    upload, text = box.chat("telegram").messages
    assert [(file.name, file.content) for file in upload.files] == [("q3.pdf", b"%PDF-1.7")]
    assert text.text == "q3.pdf"
