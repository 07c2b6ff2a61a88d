"""Fields, code and files in a chat: all of them, unchanged, and before the buttons."""

import re

import pytest

from askwire import File, RequestError
from askwire._rules.config.config import Config
from tests.content.plans import bot_messages, code_in, files_in, terraform_plan
from tests.reliability.stories import PLATFORMS

everywhere = pytest.mark.parametrize("target", PLATFORMS)
PDF = File("cost.pdf", b"%PDF-1.7\r\n--\r\n\x00\xff")


@everywhere
def test_short_content_is_one_message_and_stays_once_it_is_closed(world, target):
    code = "- replicas: 2\n+   replicas: *3*"
    id, question = world.ask(target, approval=True, fields={"Workspace": "prod", "Nodes": 3}, code=code)

    question.press("Approve")

    assert world.outcome(id).approved
    assert bot_messages(question.chat) == [question]
    assert question.text.startswith(f"Apply this plan?\nWorkspace: prod\nNodes: 3\n{code}")
    assert question.code == [code]


@everywhere
@pytest.mark.slow
def test_a_megabyte_arrives_whole_and_the_message_says_how_much_follows(world, target):
    plan = terraform_plan(24_000)

    _, question = world.ask(target, approval=True, code=plan, files=[PDF])

    (name, attached), pdf = files_in(question.chat)
    assert len(plan) > 1_000_000
    assert (attached, pdf) == (plan.encode(), (PDF.name, PDF.content))
    shown, said = code_in(question.chat), "\n".join(each.text for each in bot_messages(question.chat))
    more = int(re.search(rf"([\d,]+) more lines. All of it is in {name}", said)[1].replace(",", ""))
    assert plan.startswith(shown + "\n")
    assert len(shown.splitlines()) + more == 24_000
    assert [each for each in bot_messages(question.chat) if each.buttons] == [question]


@everywhere
def test_a_carriage_return_is_shown_unless_it_ends_a_line(world, target):
    _, question = world.ask(target, approval=True, code="rm x\rls\r\npwd\r\r\nid")

    assert question.code == ["rm x[U+000D]ls\npwd[U+000D]\nid"]


@everywhere
def test_code_and_fields_ping_nobody_and_cannot_leave_their_place(world, target):
    ana = world.chats.person("ana", target).partition(":")[2]
    hostile = f"``` <!channel> @ana @everyone <@{ana}> \u202e````\n*x*`"

    _, question = world.ask(target, fields={"@ana *a*": hostile}, code=hostile)

    shown = hostile.replace("\u202e", "[U+202E]")
    said = "\n".join(each.text for each in bot_messages(question.chat)).replace("\u200b", "")
    assert f"@ana *a*: {shown}\n" in said
    assert code_in(question.chat).replace("\u200b", "").endswith(shown)
    assert not any(each.mentions for each in bot_messages(question.chat))


@everywhere
@pytest.mark.slow
def test_the_most_fields_are_all_shown_however_much_they_need_escaping(world, target):
    fields = {f"{number:02}".ljust(75, "_"): "§*" * 250 for number in range(24)} | {"Last": "\u202e" * 500}

    _, question = world.ask(target, "é" * 4_000, approval=True, fields=fields)

    said = "".join(each.text for each in bot_messages(question.chat))
    assert (said.count("§*"), said.count("]"), said.count("é")) == (24 * 250, 500, 4_000)
    assert question.buttons == ["Approve", "Reject"]


@everywhere
def test_a_send_posts_its_content_and_stores_none(world, target):
    receipt = world.client.send(
        target, "Done.", fields={"Took": "4 s"}, code=terraform_plan(1_000), files=[PDF]
    )

    chat = world.chats.chat(target)
    assert receipt.status == "sent"
    assert [content for _, content in files_in(chat)] == [terraform_plan(1_000).encode(), PDF.content]
    assert any("Took: 4 s" in each.text for each in chat.messages)
    assert not world.aws.objects


def test_slack_shows_no_button_until_the_file_is_in_the_chat(world):
    world.chats.slack.scanning = True
    id, nothing = world.ask("slack", approval=True, files=[PDF])
    assert nothing is None

    world.chats.slack.finish_scans()
    world.time.sleep(10)

    upload, question = bot_messages(world.chats.chat("slack"))
    assert (upload.files[0].name, question.buttons) == ("cost.pdf", ["Approve", "Reject"])
    assert world.client.get(id).status == "pending"


def test_a_file_that_slack_never_shares_leaves_the_ask_undelivered(world):
    world.chats.slack.scanning = True
    id, _ = world.ask("slack", approval=True, files=[PDF])

    world.time.run()

    assert "never showed it" in world.client.get(id).detail
    assert world.client.get(id).status == "undelivered"
    assert not world.chats.chat("slack").messages


def forbid_uploads(world, how):
    if how == "discord":
        world.chats.discord.without_attachments.add(world.chats.chat("discord").id)
        return "discord"
    world.chats.slack.revoke_scopes(how)
    return "slack"


@pytest.mark.parametrize("how", ["files:write", "files:read", "discord"])
def test_a_bot_that_may_not_upload_shows_code_in_several_messages(world, how):
    target, plan = forbid_uploads(world, how), terraform_plan(300)

    id, question = world.ask(target, approval=True, code=plan)
    question.press("Approve")

    assert world.outcome(id).approved
    assert code_in(question.chat).split() == plan.split()
    assert world.client.send(target, "Applied.", code=plan).status == "sent"
    assert not files_in(question.chat)


@pytest.mark.parametrize("content", [{"files": [PDF]}, {"code": terraform_plan(3_000)}], ids=["file", "code"])
@pytest.mark.parametrize(("how", "fix"), [("files:write", "askwire doctor"), ("discord", "Attach Files")])
def test_what_needs_an_upload_is_undelivered_with_the_fix(world, how, fix, content):
    id, nothing = world.ask(forbid_uploads(world, how), approval=True, **content)

    outcome = world.outcome(id)
    assert (outcome.status, nothing) == ("undelivered", None)
    assert fix in outcome.detail


def test_a_whatsapp_file_outside_the_window_is_undelivered(world):
    world.chats.whatsapp.close_window()

    id, nothing = world.ask("whatsapp", approval=True, files=[PDF])

    assert (world.outcome(id).status, nothing) == ("undelivered", None)


@pytest.mark.slow
def test_content_is_written_once_and_kept_out_of_the_record(world):
    plain, _ = world.ask("slack", approval=True, quorum=2)
    assert not world.calls_to("s3")
    id, question = world.ask(
        "slack", approval=True, quorum=2, code="x" * 2**21, files=[File("a", b"y" * 2**21)]
    )
    posting = world.calls_to("s3")

    question.press("Approve", user="ana")
    question.press("Approve", user="ben")

    sizes = [len(world.history[each][0].model_dump_json()) for each in (plain, id)]
    assert world.outcome(id).approved
    assert sizes[1] - sizes[0] < 200
    # An instance that has not seen the ask reads its small description, to show the tally.
    assert world.calls_to("s3")[len(posting) :] in ([], [("lifecycle", "GetObject")])


@pytest.mark.parametrize("other", [{"fields": {"a": "2"}}, {"code": "y"}, {"files": [File("a.txt", "2")]}])
def test_other_content_under_the_same_key_is_another_request(world, other):
    content = {"fields": {"a": "1"}, "code": "x", "files": [File("a.txt", "1")], "key": "k"}
    first = world.client.start("slack", "Apply?", **content)

    assert world.client.start("slack", "Apply?", **content).id == first.id
    with pytest.raises(RequestError, match="was used with another request"):
        world.client.start("slack", "Apply?", **content | other)


def test_an_agent_gets_the_exact_content_and_can_answer_with_a_file(world):
    asker, helper = world.client.register("asker"), world.client.register("helper")
    long = "\u202e" + terraform_plan(1_000)
    id = asker.start("agent:helper", "Review?", fields={"Env": "prod"}, code=long, files=[PDF]).id
    asker.send("agent:helper", "And this.", code="ls\u202e")
    world.time.sleep(1)

    note, question = sorted(helper.read_inbox(), key=lambda message: message.text)
    helper.send("asker", "Marked up.", in_reply_to=question.id, files=[File("notes.txt", "fine")])

    assert (note.code, note.files) == ("ls\u202e", ())
    assert (question.fields, question.code) == ({"Env": "prod"}, None)
    assert [helper.download(file) for file in question.files] == [long.encode(), PDF.content]
    assert id not in question.model_dump_json()
    assert asker.download(world.outcome(id).files[0]) == b"fine"


def test_an_agent_that_is_a_function_gets_the_content_in_its_turn(world):
    def review(turn):
        return f"{turn.fields} {turn.code} {turn.download(turn.files[0]).decode()}"

    world.deploy_agent("askwire-agent-review", review)
    settings = {"function": "askwire-agent-review", "description": "Reviews.", "start": "anyone"}
    world.operator.config.put(Config.parse({"agents": {"review": settings}}))

    ask = world.client.start("agent:review", "Fine?", fields={"a": 1}, code="ls", files=[File("n.txt", "hi")])

    assert world.outcome(ask.id).text == "{'a': '1'} ls hi"
