"""Files that people send in reply."""

import pytest

from askwire import File, RequestError
from askwire._rules.limits import MAX_INBOUND_FILE_BYTES
from tests.content.plans import bot_messages
from tests.reliability.sim import Fault
from tests.reliability.stories import PLATFORMS

everywhere = pytest.mark.parametrize("target", PLATFORMS)
# On Discord, only the form of an ask with accept_files takes a file.
TYPED = ("slack", "telegram", "whatsapp")
RECEIPT = File("receipt.pdf", b"%PDF-1.7\x00\xff")


def last_hint(question):
    return bot_messages(question.chat)[-1].text


@everywhere
def test_files_sent_together_are_one_answer_and_are_fetched_outside_the_webhook(world, target):
    id, question = world.ask(target, accept_files=True)

    question.reply(files=[RECEIPT, File("../../etc/cron.d/\u202enote.txt", "hi")])

    reply = world.outcome(id)
    assert [(file.name, file.media_type, file.size) for file in reply.files] == [
        ("receipt.pdf", "application/pdf", 10),
        ("note.txt", "text/plain", 2),
    ]
    assert [world.client.download(file) for file in reply.files] == [RECEIPT.content, b"hi"]
    assert reply.text == ""
    assert "http" not in reply.to_json()
    assert {function for function, call in world.calls_to(target) if "download" in call} == {"lifecycle"}


@pytest.mark.parametrize("target", TYPED)
def test_without_accept_files_a_file_needs_words(world, target):
    id, question = world.ask(target)

    question.reply(files=[RECEIPT])
    assert world.outcome(id).status == "pending"
    assert "please answer in text" in last_hint(question)
    question.reply("here", files=[RECEIPT])

    reply = world.outcome(id)
    assert (reply.text, world.client.download(reply.files[0])) == ("here", RECEIPT.content)


@pytest.mark.parametrize("target", TYPED)
def test_a_yes_with_a_file_does_not_approve(world, target):
    id, question = world.ask(target, approval=True)

    question.reply("yes", files=[RECEIPT])

    assert world.outcome(id).status == "pending"


@everywhere
def test_a_file_over_the_limit_gets_a_hint_and_the_ask_stays_open(world, target):
    id, question = world.ask(target, accept_files=True)

    question.reply(files=[File("big.bin", bytes(MAX_INBOUND_FILE_BYTES + 1))])
    assert world.outcome(id).status == "pending"
    assert last_hint(question).endswith("over 20 MB. Please send a smaller one. This one is just over 20 MB.")
    question.reply(files=[RECEIPT])

    assert [file.name for file in world.outcome(id).files] == ["receipt.pdf"]


@pytest.mark.slow
def test_the_largest_file_comes_back_in_pieces_that_fit_a_lambda_response(world):
    data = bytes(range(256)) * (MAX_INBOUND_FILE_BYTES // 256)
    id, question = world.ask("telegram", accept_files=True)
    question.reply(files=[File("big.bin", data)])
    (file,) = world.outcome(id).files

    assert world.client.download(file.id) == data
    assert len(world.invoke("api", {"op": "download", "file": file.id})["base64"]) < 6_000_000
    with pytest.raises(RequestError, match="offset"):
        world.client._calls.connection.call({"op": "download", "file": file.id, "offset": len(data)})


def test_a_file_that_slack_will_not_hand_over_does_not_count(world):
    world.chats.slack.revoke_scopes("files:read")
    id, question = world.ask("slack", accept_files=True)

    question.reply("here", files=[RECEIPT])

    assert world.outcome(id).status == "pending"
    assert "could not be downloaded" in last_hint(question)


def test_an_answer_whose_file_is_unreachable_until_the_deadline_still_counts(world):
    id, question = world.ask("telegram", accept_files=True)
    world.door.faults.append(Fault("error before", "lifecycle telegram:getFile", times=1_000))

    question.reply(files=[RECEIPT])
    assert world.outcome(id).status == "pending"
    world.time.run()

    assert world.client.download(world.client.get(id).files[0]) == RECEIPT.content


def test_a_file_is_reached_only_by_its_id_and_expires_with_its_ask(world):
    id, question = world.ask("telegram", accept_files=True)
    other, _ = world.ask("slack")
    question.reply(files=[RECEIPT])
    (file,) = world.outcome(id).files
    ref, _, digest = file.id.partition("-")

    for guess in (f"{ref}-{id}", f"file-{digest}", f"{world.history[other][0].ref}-{digest}"):
        with pytest.raises(RequestError, match="no file has this id"):
            world.client.download(guess)
    world.time.sleep(7 * 86_400 - 60)
    assert world.client.download(file) == RECEIPT.content
    world.time.sleep(60)
    with pytest.raises(RequestError, match="past its retention"):
        world.client.download(file)


@pytest.mark.parametrize("target", TYPED)
def test_a_voice_note_is_a_file(world, target):
    id, question = world.ask(target, accept_files=True)

    question.reply_with("voice")

    (file,) = world.outcome(id).files
    assert file.media_type.startswith("audio/")
    assert len(world.client.download(file)) == file.size
