"""Every way to name a chat reaches it, and none gets around the policy."""

from askwire import NoRoute
from tests.asks.scene import posts

FORUM = "telegram:-1002000"


def config(box):
    box._chats.add_chat("slack", name="board")
    box._chats.add_chat("telegram", name="secret_room")
    box._chats.add_chat("telegram", name="newsroom")
    board_thread = box._chats.add_thread("slack:#board")
    denied = [
        *("slack:#exec", "slack:cy@example.com", board_thread, "vault"),
        *("telegram:@cy", f"{FORUM}:7", "telegram:@newsroom:1"),
    ]
    return {
        "aliases": {"Team": "slack:#ops", "boss": "slack:#exec", "vault": "telegram:@secret_room"},
        "policy": {"deny": denied},
        "limits": {"open_per_chat": 2},
    }


def test_every_form_of_target_reaches_its_chat(scene):
    box = scene.box
    ops, ana, forum = box.chat("slack:#ops"), box.chat("slack:ana@example.com"), box.chat(FORUM)
    thread, topic = (box.chat(scene.chats.add_thread(chat.target)) for chat in (ops, forum))
    forms = {
        ops: ("slack", " SLACK : #Ops ", ops.target, ops.target.lower(), "team", " TEAM\u200b"),
        thread: (thread.target, f"slack:#ops:{thread.thread}"),
        ana: ("slack:Ana@Example.com", box.person("ana", "slack"), ana.target),
        box.chat("telegram"): ("Telegram", box.person("ana", "telegram")),
        forum: (FORUM, "telegram:@Ops_Forum", f"{FORUM}:1"),
        topic: (topic.target, f"telegram:@ops_forum:0{topic.thread}"),
    }

    for chat, targets in forms.items():
        for target in targets:
            assert scene.client.send(target, f"To {target}.").status == "sent", target
            assert [post.thread for post in posts(chat, f"To {target}.")] == [chat.thread]


def test_an_outcome_names_the_target_as_it_was_asked(scene):
    ops = scene.box.chat("slack:#ops")
    assert "no origin" in scene.start("origin", "Where?").detail
    scene.client = scene.box.client(origin="slack:#ops")

    for target in ("Team", "origin"):
        ask = scene.ask(ops, "Is staging green?", target=target)
        ask.question.reply("Yes")

        assert scene.outcome(ask).from_ == target


def test_no_spelling_gets_around_the_policy(scene):
    box = scene.box
    executives, board = box.chat("slack:#exec"), box.chat("slack:#board")
    root = board.messages[0]
    reply = root.reply("Agreed").message
    generous = box.client(policy={"default": "allow", "allow": ["*"]}, origin="boss")
    before = [len(box.calls("slack", "chat.postMessage")), len(box.calls("telegram", "sendMessage"))]

    for target in (
        *("slack:#exec", "Slack: #EXEC", "boss", executives.target, f"{executives.target}:{root.id}"),
        *("slack:CY@example.com", box.person("cy", "slack"), box.chat("slack:cy@example.com").target),
        *(f"slack:#board:{root.id}", f"slack:#board:{reply.id}"),
        *("vault", box.chat("telegram:@secret_room").target, box.person("cy", "telegram")),
        *(f"{FORUM}:7", f"{FORUM}:007", "telegram:@ops_forum:7", box.chat("telegram:@newsroom").target),
    ):
        for result in (generous.start(target, "Hello?"), generous.send(target, "Hello.")):
            assert (result.status, result.reason) == ("undelivered", "policy"), target
            assert result.detail == f"Sending to '{target}' is not permitted by the current send policy."
    assert generous.start("origin", "Hello?").reason == "policy"

    assert before == [len(box.calls("slack", "chat.postMessage")), len(box.calls("telegram", "sendMessage"))]
    assert generous.send("slack:#board", "The rest of the channel is open.").status == "sent"


def test_a_client_can_narrow_the_policy(scene):
    narrow = scene.box.client(policy={"default": "deny", "allow": ["team", "slack:#exec"]})

    results = [narrow.send(target, "Hello.") for target in ("slack:#ops", "telegram", "slack:#exec")]

    assert [result.reason for result in results] == [None, "policy", "policy"]


def test_near_matches_name_only_chats_that_the_policy_allows(scene):
    for target, suggestion in {
        "slack:#opps": "'slack:#ops'",
        "slack:ops": "'slack:#ops'",
        "slak:#ops": "'slack:#ops'",
        "#ops": "'slack:#ops'",
        "teem": "'team'",
        "slack:#exce": None,
        "slak:#exec": None,
        "bosss": None,
        "slack:nobody@example.com": None,
        "slack:#ops:yesterday": None,
        "telegram:424242": None,
    }.items():
        outcome = scene.start(target, "Hello?")

        assert isinstance(outcome, NoRoute), target
        suggested = outcome.detail.partition("Did you mean ")[2]
        assert suggestion in suggested if suggestion else not suggested, (target, outcome.detail)
        assert "exec" not in suggested


def test_a_full_chat_takes_another_ask_only_when_one_ends(scene):
    chat = scene.box.chat(scene.chats.add_chat("slack"))
    first, _ = scene.ask(chat, "One?"), scene.ask(chat, "Two?")

    refused = scene.start(f"slack:{chat.name}", "Three?")
    scene.client.cancel(first.id)
    scene.ask(chat, "Four?")

    assert (refused.status, refused.reason) == ("undelivered", "too_many_open")
    assert "open_per_chat" in refused.detail
    assert posts(chat, "Three?") == []
