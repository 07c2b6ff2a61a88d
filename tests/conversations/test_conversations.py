"""People talking to agents that they pick themselves, through signed webhooks."""

import json

import pytest

from tests.conversations.scene import answer, echo, heard, turn_in
from tests.support import WAIT_S, eventually

MENTION = {"slack": "@askwire", "telegram": "@askwire_bot"}


def call_api(box, **request):
    response = box.session.client("lambda").invoke(FunctionName="askwire-api", Payload=json.dumps(request))
    return json.load(response["Payload"])


@pytest.mark.parametrize("platform", ["slack", "telegram", "discord", "whatsapp"])
def test_a_direct_message_starts_a_conversation_and_the_next_continues_it(box, new_chat, platform):
    chat = new_chat(platform)

    chat.say("use weather: rain?")
    if platform == "discord":
        assert heard(chat) == f"{chat.owner}: use weather: rain?"
    first = json.loads(heard(chat))
    chat.say("and tomorrow?")
    if platform == "discord":
        heard(chat)
    second = json.loads(heard(chat))

    assert (first["agent"], first["text"], first["history"]) == ("weather", "rain?", [])
    assert (second["text"], second["history"]) == ("and tomorrow?", ["rain?", "weather"])
    assert box.chat(second["origin"]).target == chat.target
    assert second["person"].startswith(f"{platform}:")


def test_turns_keep_the_chats_order_and_run_once_whatever_the_webhooks_do(chat):
    opening = chat.say("use weather: ask origin")
    question = chat.next_message(WAIT_S)
    # As commands, these answer no ask, so they wait behind the turn that is running.
    late = [chat.say(f"/use weather say {number}", send=False) for number in range(3)]
    for webhook in reversed(late):
        webhook.send()
    for webhook in (opening, *late):
        webhook.redeliver()

    question.reply("that one")

    assert json.loads(heard(chat))["text"] == "that one"
    assert [heard(chat) for _ in late] == ["0", "1", "2"]
    for webhook in (opening, *late):
        webhook.redeliver()
    assert len(echo(chat, "count")["history"]) == 8


@pytest.mark.parametrize("platform", ["slack", "telegram"])
def test_in_a_group_a_mention_is_one_turn_and_each_person_has_their_own_history(box, new_chat, platform):
    group = new_chat(platform, direct=False)

    # Slack sends a mention twice: as a message, and as an app_mention.
    first = echo(group, f"{MENTION[platform]} use weather: my plans", "ana")
    # On Slack the conversation is in the answer's thread.
    group = group.messages[-1].chat
    bens = echo(group, f"{MENTION[platform]} use weather: his plans", "ben")
    second = echo(group, f"{MENTION[platform]} more", "ana")
    elsewhere = echo(new_chat(platform, direct=False), f"{MENTION[platform]} use weather: hello", "ana")

    assert (first["text"], first["person"]) == ("my plans", box.person("ana", platform))
    assert (bens["history"], elsewhere["history"]) == ([], [])
    assert second["history"] == ["my plans", "weather"]
    assert "weather (talking to you now)" in answer(group, MENTION[platform], "ana")


def test_a_telegram_group_in_privacy_mode_talks_by_command(chats, new_chat, monkeypatch):
    monkeypatch.setattr(chats.telegram, "privacy_mode", True)
    group = new_chat(direct=False)

    answer(group, "/use@askwire_bot weather")

    assert echo(group, "/ask@askwire_bot rain?")["text"] == "rain?"


def test_chatter_and_other_bots_leave_no_trace(chats, emulator, new_chat, table):
    emulator.drain()
    before = list(table.scan(""))
    for platform in ("slack", "telegram"):
        group = new_chat(platform, direct=False)
        chats.add_user("robot", platform, bot=True)
        group.say("lunch at noon, weather permitting?", "ana")
        group.say(f"{MENTION[platform]} use weather: lunch", "robot")

    assert list(table.scan("")) == before
    assert "lunch" not in "".join(emulator.logs("askwire-webhook"))


def test_a_message_that_answers_an_ask_starts_no_turn(chat, client):
    answer(chat, "use weather")
    ask = client.start(chat.target, "Is staging green?")
    heard(chat)

    said = chat.say("yes")
    assert client.wait(ask.id).text == "yes"
    said.redeliver()

    assert echo(chat, "hello")["history"] == []


def test_without_a_model_people_list_and_pick_agents_and_continue_from_decides(chat):
    listed = answer(chat, "hello")
    assert "• weather: Forecasts rain and sun." in listed
    assert "• vault" not in listed
    assert "router" not in listed
    assert answer(chat, "use vault: open").startswith("you may not start agent vault\n")
    echo(chat, "use weather: rain?")

    sentence, _, offered = answer(chat, "use booking").partition("\n")

    assert sentence == "agent booking may not continue a conversation of agent weather"
    assert "• packing" in offered
    assert "booking" not in offered
    assert echo(chat, "use sums: 1 + 1")["history"] == []
    assert echo(chat, "use packing: and?")["history"] == ["rain?", "weather"]
    assert answer(chat, "/new").startswith("This is a new conversation.")
    assert echo(chat, "/use booking a room")["history"] == []


def test_what_an_agent_cannot_take_is_explained(chat):
    chat.say_with("sticker")
    assert heard(chat) == "Agents can read only text and files."
    assert "The limit is 4,000 characters" in answer(chat, "x" * 4001)
    assert "it takes JSON" in answer(chat, "use orders: tea")
    assert "rule required" in answer(chat, "use orders: {}")
    assert echo(chat, 'use orders: {"item": "tea"}')["input"] == {"item": "tea"}


def test_a_failed_turn_tells_the_person_and_its_trace_tells_the_operator(chat, journal):
    for said, cause in [
        ("use outsider: hello", "AgentFunctionArns"),
        ("use missing: hello", "does not exist"),
        ("use weather: raise", "raised an error"),
        ("use weather: ramble", "over the limit (40,000 characters"),
    ]:
        answer(chat, "new")
        told = answer(chat, said)

        assert "failed, and may not have finished" in told
        assert cause in journal.trace(turn_in(told)).detail
    assert echo(chat, "hello")["history"] == []


def test_a_turn_that_runs_out_of_time_fails_and_its_secret_expires(box, chat, journal):
    told = answer(chat, "use stalling: hello")
    secret = heard(box.chat("slack:#ops"))

    assert journal.trace(turn_in(told)).detail == "it ran out of time"
    assert (
        "this turn is over"
        in call_api(box, op="send", target="origin", text="Hi", turn=secret)["errorMessage"]
    )
    assert call_api(box, op="finish_turn", turn=secret, text="Late") == {"counted": False}


def test_only_a_turns_own_secret_says_who_is_calling(box, chat, new_chat, emulator):
    other = new_chat()
    chat.say("use shy: reveal")
    question = chat.next_message(WAIT_S)
    secret = question.text.split()[0]
    conversation = secret.partition(".")[0]

    for forged in (f"{conversation}.{'0' * 48}", conversation, "nonsense"):
        assert (
            "secret is wrong"
            in call_api(box, op="send", target="origin", text="Hi", turn=forged)["errorMessage"]
        )
        assert call_api(box, op="begin_turn", turn=forged, key="k") == {"taken": True}
        assert call_api(box, op="finish_turn", turn=forged, text="Forged") == {"counted": False}
    # A second invocation gets neither the turn nor its history.
    assert call_api(box, op="begin_turn", turn=secret, key="k") == {"taken": True}
    call_api(box, op="send", target="origin", origin=other.target, text="Claimed", turn=secret)
    widened = call_api(box, op="send", target="slack", text="Hi", policy={"allow": ["*"]}, turn=secret)
    question.reply("done")

    assert (heard(chat), other.messages) == ("Claimed", [])
    assert widened["reason"] == "policy"
    assert json.loads(heard(chat))["text"] == "done"
    assert (
        "this turn is over"
        in call_api(box, op="send", target="origin", text="Hi", turn=secret)["errorMessage"]
    )
    for function in ("api", "conversation", "agent-probe"):
        assert secret not in "".join(emulator.logs(f"askwire-{function}"))


def test_the_stacks_policy_and_the_agents_own_both_hold(box, chat, new_chat, journal):
    assert echo(chat, "use shy: ask slack:#ops")["reason"] == "policy"
    assert echo(new_chat(), "use weather: ask slack:#exec")["reason"] == "policy"

    box.chat("slack:#exec").say("@askwire use weather: hello")

    eventually(lambda: any(entry.refused_by == "send_policy" for entry in journal.audit_log()))
    assert not any(message.from_bot for message in box.chat("slack:#exec").messages)


def test_the_outcome_of_start_begins_the_next_turn(chat, new_chat):
    group = new_chat("slack", direct=False)
    chat.say(f"use weather: start {group.target}")
    question = group.next_message(WAIT_S)
    assert answer(chat, "say still here") == "still here"

    question.reply("the blue one", "ben")

    resumed = json.loads(heard(chat))
    assert (resumed["outcome"]["text"], resumed["context"]) == ("the blue one", {"build": 42})
    assert resumed["history"] == 3
    assert echo(chat, "start slack:#nowhere")["outcome"]["status"] == "no_route"


def test_a_turn_cannot_wait_unheard_on_an_ask_that_another_started(chat):
    chat.say("use weather: join once")
    question = chat.next_message(WAIT_S)

    assert "failed" in answer(chat, "/use weather join once")
    question.reply("this one")
    assert json.loads(heard(chat))["outcome"]["text"] == "this one"


def test_an_agent_is_in_the_directory_and_answers_asks(client, chat):
    assert [found.name for found in client.search_agents("hotel").agents] == ["booking"]
    asked = client.ask("agent:weather", "say sunny")
    assert (asked.text, asked.by.id) == ("sunny", "agent:weather")
    assert client.ask("agent:weather", "say b", choices=["a", "b"]).choice == "b"

    for target, text, reason in [
        ("agent:vault", "open", "policy"),
        ("agent:orders", "tea", "invalid"),
        ("agent:weather", "raise", "rejected"),
    ]:
        outcome = client.ask(target, text)
        assert (outcome.status, outcome.reason) == ("undelivered", reason)

    # An agent that asks another does so for the person, and shows it none of the history.
    inner = json.loads(echo(chat, "use weather: ask agent:booking")["text"])
    assert (inner["agent"], inner["origin"], inner["history"]) == ("booking", chat.target, [])
    assert echo(chat, "ask agent:vault")["reason"] == "policy"


def test_an_agents_budget_counts_each_turn_and_what_it_charges(chat, journal):
    charged = echo(chat, "use costly: charge 0.75")

    assert journal.trace(charged["id"]).cost_usd == 1
    assert answer(chat, "again").startswith("today's budget for agent costly is spent")


def test_start_names_people_and_a_person_has_one_quota_on_all_platforms(box, config, configure, new_chat):
    on_slack, on_telegram, stranger = new_chat("slack"), new_chat(), new_chat()
    accounts = [box.person(each.owner, each.platform) for each in (on_slack, on_telegram)]
    vault = config["agents"]["vault"] | {"start": ["group:keepers"]}
    configure(
        agents={"vault": vault},
        people={"dee": accounts},
        groups={"keepers": ["person:dee"]},
        limits={"daily_turns_per_person": 2},
    )

    assert answer(stranger, "use vault: say open").startswith("you may not start agent vault")
    assert [answer(each, "use vault: say open") for each in (on_slack, on_telegram)] == ["open", "open"]
    assert answer(on_slack, "say open") == "you have used today's 2 turns"
