"""The Telegram stand-in, as python-telegram-bot sees it."""

import asyncio

import pytest
from telegram import Bot, ForceReply, InlineKeyboardButton, InlineKeyboardMarkup, MessageEntity, Update, User
from telegram.error import BadRequest, ChatMigrated, Conflict, Forbidden, InvalidToken
from telegram.request import HTTPXRequest

from tests.sandbox.standin_rig import run

ANA, FORUM = 100001, -1002000

running = pytest.fixture(run, scope="module", name="running")


@pytest.fixture
def rig(running):
    return running.reset()


@pytest.fixture(scope="module")
def bot(running):
    """Calls a method of the library's Bot, and waits for it."""
    secrets, request = (
        running.chats.credentials("telegram"),
        HTTPXRequest(read_timeout=60, connect_timeout=60),
    )
    client = Bot(secrets["token"], f"{secrets['api_url']}/bot", request=request, get_updates_request=request)
    with asyncio.Runner() as runner:
        yield lambda method, *args, **kwargs: runner.run(getattr(client, method)(*args, **kwargs))
        runner.run(request.shutdown())


def keyboard(data="yes"):
    return InlineKeyboardMarkup([[InlineKeyboardButton("Yes", callback_data=data)]])


def parsed(webhook):
    return Update.de_json(webhook.payload)


def test_the_bot_finds_itself_and_its_chats(rig, bot):
    me = bot("get_me")

    assert me.username == rig.chats.credentials("telegram")["username"]
    assert (bot("get_chat", "@ops_forum").id, bot("get_chat", FORUM).is_forum) == (FORUM, True)
    assert bot("get_chat_member", FORUM, me.id).status == "member"
    with pytest.raises(BadRequest, match="Chat not found"):
        bot("get_chat", "@ana")
    rig.chats.rotate("telegram")
    with pytest.raises(InvalidToken):
        bot("get_me")


def test_entities_count_utf16_units_and_only_code_mutes_a_mention(rig, bot):
    entities = [
        MessageEntity("text_link", 3, 4, url="https://example.com/d"),
        MessageEntity("text_mention", 8, 2, user=User(ANA, "Ana", False)),
        MessageEntity("code", 16, 3),
    ]

    bot("send_message", FORUM, "🚀 Diff An @ben @cy @everyone", entities=entities, message_thread_id=7)

    message = rig.chats.chat("telegram:-1002000:7").next_message()
    assert (message.links, message.mentions) == ([("Diff", "https://example.com/d")], ["ana", "ben"])


@pytest.mark.parametrize(
    ("params", "error"),
    [
        ({"text": "x" * 4097}, "too long"),
        ({"text": " "}, "empty"),
        ({"reply_markup": keyboard("é" * 33)}, "data_invalid"),
        ({"message_thread_id": 1}, "thread not found"),
        ({"reply_to_message_id": 5}, "replied not found"),
        ({"entities": [MessageEntity("bold", 0, 2)]}, "after the end"),
        ({"text": "🚀", "entities": [MessageEntity("bold", 0, 1)]}, "UTF-16 symbol|utf-16 symbol"),
    ],
)
def test_a_message_past_a_limit_is_refused(rig, bot, params, error):
    with pytest.raises(BadRequest, match=error):
        bot("send_message", FORUM, **{"text": "x"} | params)


def test_an_edit_drops_the_keyboard_and_cannot_be_repeated(rig, bot):
    sent = bot("send_message", ANA, "🚀" * 4096, reply_markup=keyboard())
    forced = bot("send_message", ANA, "Why?", reply_markup=ForceReply())
    question = rig.chats.chat("telegram").next_message()
    assert question.buttons == ["Yes"]

    bot("edit_message_text", "Done", ANA, sent.id)

    assert (question.text, question.buttons) == ("Done", [])
    with pytest.raises(BadRequest, match="not modified"):
        bot("edit_message_text", "Done", ANA, sent.id)
    with pytest.raises(BadRequest, match="can't be edited"):
        bot("edit_message_text", "Done", ANA, forced.id)


def test_a_press_is_answered_once_with_a_private_toast(rig, bot):
    sent = bot("send_message", FORUM, "Ship it?", reply_markup=keyboard())
    chat = rig.chats.chat(f"telegram:{FORUM}")
    query = parsed(chat.next_message().press("Yes", user="ben")).callback_query

    bot("answer_callback_query", query.id, "Noted")

    assert (query.data, query.message.id, query.from_user.username) == ("yes", sent.id, "ben")
    toast = chat.next_message()
    assert (toast.text, toast.private_to) == ("Noted", "ben")
    with pytest.raises(BadRequest, match="too old"):
        bot("answer_callback_query", query.id)


def test_a_message_in_a_topic_quotes_the_topics_root_unless_it_is_a_reply(rig, bot):
    topic = rig.chats.chat("telegram:-1002000:7")
    bot("send_message", FORUM, "Ship it?", message_thread_id=7, reply_markup=keyboard())

    bare, reply = parsed(topic.say("hi")).message, parsed(topic.next_message().reply("yes")).message

    assert (bare.reply_to_message.id, bare.reply_to_message.forum_topic_created.name) == (7, "Deploys")
    assert (reply.message_thread_id, reply.is_topic_message) == (7, True)
    assert reply.reply_to_message.reply_markup == keyboard()
    assert reply.reply_to_message.reply_to_message is None


def test_a_reply_in_general_has_a_thread_id_but_is_in_no_topic(rig, bot):
    sent = bot("send_message", FORUM, "Ship it?")
    question = rig.chats.chat(f"telegram:{FORUM}").next_message()

    reply = parsed(question.reply_with("sticker", user=rig.chats.telegram.anonymous_admin)).message

    assert (reply.message_thread_id, reply.is_topic_message, reply.text) == (sent.id, None, None)
    assert (reply.sticker.emoji, reply.sender_chat.id, reply.from_user.is_bot) == ("👍", FORUM, True)


def test_privacy_mode_hides_chatter(rig, bot):
    rig.chats.telegram.privacy_mode = True
    bot("send_message", FORUM, "Ship it?")
    chat = rig.chats.chat(f"telegram:{FORUM}")

    chat.say("chatter")
    chat.say("/ask")
    chat.next_message().reply("yes")

    assert [update["message"]["text"] for update in rig.payloads()] == ["/ask", "yes"]


def test_privacy_mode_hides_mentions_and_other_bots_commands_unless_the_bot_is_an_admin(rig):
    rig.chats.telegram.privacy_mode = True
    chat = rig.chats.chat(f"telegram:{FORUM}")
    texts = ("@askwire_bot hi", "/ask", "/ask@other_bot", "/ask@askwire_bot")

    assert [text for text in texts if chat.say(text).heard] == ["/ask@askwire_bot"]
    rig.chats.telegram.admin_in.add(chat.id)
    assert all(chat.say(text).heard for text in texts)


def test_edits_forwards_and_long_texts_are_reported_and_deletions_are_not(rig):
    chat = rig.chats.chat("telegram")
    message = chat.say("yes").message

    message.edit("no")
    message.delete()
    chat.forward("Pay")
    chat.say("a" * 2_100 + "\n" + "b" * 2_100)

    _, edit, forward, *parts = map(Update.de_json, rig.payloads())
    assert (edit.edited_message.id, edit.edited_message.text) == (int(message.id), "no")
    assert forward.message.forward_origin.type == "hidden_user"
    assert [part.message.text for part in parts] == ["a" * 2_100, "b" * 2_100]


def test_a_post_in_a_broadcast_channel_is_no_message_and_has_no_sender(rig, bot):
    channel = rig.chats.chat(rig.chats.telegram.add_channel("news"))

    channel.say("Hello")

    [update] = map(Update.de_json, rig.payloads())
    assert (update.message, update.channel_post.from_user) == (None, None)
    assert bot("get_chat", "@news").type == "channel"


def test_some_people_cannot_be_written_to(rig, bot):
    stranger = rig.chats.add_user("dee", "telegram", has_written=False).removeprefix("telegram:")
    rig.chats.block("ana", "telegram")

    assert Update.de_json(rig.payloads()[0]).my_chat_member.new_chat_member.status == "kicked"
    with pytest.raises(Forbidden, match="blocked"):
        bot("send_message", ANA, "x")
    with pytest.raises(Forbidden, match="initiate"):
        bot("send_message", stranger, "x")


def test_a_migrated_group_names_its_new_id(rig, bot):
    target = rig.chats.add_chat("telegram")
    chat, old_id = rig.chats.chat(target), rig.chats.chat(target).id
    rig.chats.telegram.migrate(target)

    with pytest.raises(ChatMigrated) as caught:
        bot("send_message", old_id, "x")
    bot("send_message", caught.value.new_chat_id, "Again")

    assert chat.next_message().text == "Again"
    assert Update.de_json(rig.payloads()[0]).message.migrate_to_chat_id == caught.value.new_chat_id


def test_updates_are_polled_or_pushed_but_never_both(rig, bot):
    chat = rig.chats.chat("telegram")
    with pytest.raises(Conflict):
        bot("get_updates")
    bot("delete_webhook")
    chat.say("/start abc")
    (update,) = bot("get_updates")
    assert update.message.entities == (MessageEntity("bot_command", 0, 6),)
    assert bot("get_updates", offset=update.update_id + 1) == ()
    chat.say("waiting")

    bot("set_webhook", "https://bot.invalid/new", secret_token="s3cret", allowed_updates=["message"])
    rig.chats.flush()

    (request,) = rig.received
    assert (request.path, request.headers["x-telegram-bot-api-secret-token"]) == ("/new", "s3cret")
    assert bot("get_webhook_info").url == "https://bot.invalid/new"
    with pytest.raises(BadRequest, match=r"(?i)https"):
        bot("set_webhook", "http://bot.invalid/new")
