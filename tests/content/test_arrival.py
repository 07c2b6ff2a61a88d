"""WhatsApp only accepts a message, which may still fail. An approval waits for every part to arrive."""

import pytest

from askwire import File
from tests.content.plans import bot_messages

QUESTIONS = {
    "a file": {"files": [File("cost.pdf", b"%PDF")]},
    "code": {"code": "+ resource\n" * 200},
    "long text": {"text": "Step.\n" * 500},
    "a form": {"files": [File("cost.pdf", b"%PDF")], "form": {"properties": {"n": {"type": "integer"}}}},
}


@pytest.fixture
def whatsapp(world):
    """The stand-in, which reports nothing until `report` is called."""
    world.chats.whatsapp.receipts = False
    return world.chats.whatsapp


def report(world, calls, *, failure=None):
    whatsapp = world.chats.whatsapp
    whatsapp.receipts = True
    for call in calls:
        whatsapp.report(whatsapp.user("ana"), call.response["messages"][0]["id"], call.params, failure)
    world.time.sleep(1)


def sent(world):
    return world.chats.calls("whatsapp", "messages")


@pytest.mark.parametrize("options", QUESTIONS.values(), ids=QUESTIONS)
def test_an_approval_counts_only_once_the_earlier_parts_have_arrived(world, whatsapp, options):
    id, question = world.ask("whatsapp", approval=True, **options)
    earlier = sent(world)[:-1]

    question.submit({"n": "2"}) if "form" in options else question.press("Approve")

    assert world.outcome(id).status == "pending"
    assert "has not reached you" in bot_messages(question.chat)[-1].text
    report(world, earlier)
    question.press("Approve")
    assert world.outcome(id).approved


def test_a_file_that_fails_after_the_press_leaves_the_ask_undelivered(world, whatsapp):
    id, question = world.ask("whatsapp", approval=True, **QUESTIONS["a file"])
    question.press("Approve")

    report(world, sent(world)[:1], failure=131026)

    assert world.outcome(id).status == "undelivered"


def test_a_yes_to_the_file_needs_the_question_to_have_arrived(world, whatsapp):
    id, question = world.ask("whatsapp", approval=True, **QUESTIONS["a file"])
    report(world, sent(world)[:1])

    bot_messages(question.chat)[0].reply("yes")

    assert world.outcome(id).status == "pending"


def test_a_rejection_needs_no_status(world, whatsapp):
    id, question = world.ask("whatsapp", approval=True, **QUESTIONS["a file"])

    question.press("Reject")

    assert world.outcome(id).choice == "Reject"


def test_a_question_of_one_message_needs_no_status(world, whatsapp):
    id, question = world.ask("whatsapp", approval=True)

    question.press("Approve")

    assert world.outcome(id).approved


def test_every_template_of_a_question_has_to_arrive(world, whatsapp):
    whatsapp.add_template("question", "Please answer: {{1}} Thank you.")
    credentials = world.chats.credentials("whatsapp") | {"template_name": "question"}
    world.operator.secrets.put("whatsapp", credentials | {"template_language": "en_US"})
    whatsapp.close_window(at_once=True)
    id, question = world.ask("whatsapp", "Step. " * 160, approval=True)
    first, _ = [call for call in sent(world) if call.params["type"] == "template"]

    question.reply("yes")

    assert world.outcome(id).status == "pending"
    report(world, [first])
    question.reply("yes")
    assert world.outcome(id).approved
