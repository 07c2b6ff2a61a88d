"""What only Telegram does."""

from tests.asks.platforms import PLATFORMS
from tests.asks.scene import hints, posts

TELEGRAM = next(platform for platform in PLATFORMS if platform.name == "telegram")


def test_a_reply_in_the_general_topic_is_hinted_and_heard_there(scene):
    forum = scene.box.chat("telegram:-1002000")
    ask = scene.ask(forum, "Which region?", choices=["eu", "us"])

    forum.in_thread("7").say("eu")
    wrong = ask.question.reply("mars")
    assert "message_thread_id" in wrong.payload["message"]
    assert scene.is_open(ask)
    ask.question.reply("@askwire_bot us")

    assert scene.outcome(ask).choice == "us"
    assert [hint.reply_to for hint in posts(forum, "didn't count")] == [wrong.message]


def test_in_privacy_mode_the_question_says_how_to_be_heard(scene):
    topic = scene.box.chat(scene.chats.add_thread(scene.group(TELEGRAM).target))
    ask = scene.ask(topic, "Which build?")
    scene.chats.telegram.privacy_mode = True
    try:
        ask.question.reply("42")
    finally:
        scene.chats.telegram.privacy_mode = False

    assert scene.outcome(ask).text == "42"
    assert "Reply to this message" in scene.box.calls("telegram", "sendMessage")[-1].params["text"]


def test_edits_commands_and_replies_to_other_things_do_not_answer(scene):
    chat = scene.direct(TELEGRAM)
    aside = chat.say("Hello").message
    ask = scene.ask(chat, "What does the screen show?")
    message = chat.say("This", send=False).payload["message"]
    wordless = {name: value for name, value in message.items() if name != "text"}

    chat.say("/start")
    aside.reply("I meant good morning")
    scene.box.deliver("telegram", {"update_id": 1, "edited_message": message})
    scene.box.deliver("telegram", {"update_id": 2, "message": wordless | {"pinned_message": message}})
    elsewhere = chat.say("That", send=False).payload["message"] | {"external_reply": {"message_id": 5}}
    scene.box.deliver("telegram", {"update_id": 3, "message": elsewhere})
    assert scene.is_open(ask)
    assert set(hints(chat)) == {"That didn't count: please reply to the question itself."}
    chat.say("A 502")

    assert scene.outcome(ask).text == "A 502"


def test_an_anonymous_admin_can_answer_but_never_approve(scene):
    chat, admin = scene.group(TELEGRAM), scene.chats.telegram.anonymous_admin
    question, approval = scene.ask(chat, "Which build?"), scene.approval(chat, "Deploy?")

    question.question.reply("42", user=admin)
    approval.question.reply("yes", user=admin)

    assert scene.outcome(question).by.id == chat.target
    assert scene.is_open(approval)
    assert hints(chat) == ["That didn't count: this question cannot be answered anonymously."]


def test_every_press_stops_its_spinner_and_a_failure_to_does_not_undo_it(scene):
    ask = scene.approval(scene.direct(TELEGRAM), "Deploy?")
    query = ask.question.press("Approve", send=False).payload["callback_query"]
    stub = {"message_id": int(ask.question.id), "chat": query["message"]["chat"], "date": 0}

    scene.box.deliver("telegram", {"update_id": 1, "callback_query": query | {"message": None}})
    assert scene.box.calls("telegram", "answerCallbackQuery")[-1].params["callback_query_id"] == query["id"]
    assert scene.is_open(ask)
    scene.box.fail("telegram", "answerCallbackQuery", 500)
    response = scene.box.deliver("telegram", {"update_id": 2, "callback_query": query | {"message": stub}})

    assert response.status_code == 200
    assert scene.outcome(ask).approved


def test_the_same_message_id_in_another_chat_answers_nothing(scene):
    here, there = scene.direct(TELEGRAM), scene.direct(TELEGRAM)
    ask = scene.approval(here, "Deploy?")
    scene.client.send(there.target, ask.question.text)
    [lookalike] = posts(there)
    assert lookalike.id == ask.question.id

    lookalike.reply("yes")

    assert scene.is_open(ask)


def test_a_group_that_became_a_supergroup_is_followed_and_judged_again(scene):
    chat = scene.group(TELEGRAM)
    old = chat.target
    scene.client.send(old, "Hello.")
    new = scene.chats.telegram.migrate(old)

    assert scene.box.client(policy={"deny": [new]}).send(old, "Hello again.").reason == "policy"
    ask = scene.ask(chat, "Still there?", target=old)
    ask.question.reply("Yes")

    assert (scene.outcome(ask).text, scene.outcome(ask).from_) == ("Yes", old)
    scene.closed(TELEGRAM, ask.question, "Answered by")


def test_a_person_who_never_wrote_is_undelivered_with_the_fix(scene):
    stranger = scene.chats.add_user("stranger", "telegram", has_written=False)

    outcome = scene.outcome(scene.start(stranger, "Hello?"))

    assert (outcome.status, outcome.reason) == ("undelivered", "rejected")
    assert "send the bot a message first" in outcome.detail
    assert scene.chats.credentials("telegram")["token"] not in outcome.detail


def test_a_groups_old_id_does_not_get_around_a_policy_on_its_new_name(scene):
    chat = scene.group(TELEGRAM)
    old = chat.target
    new = scene.box.chat(scene.chats.telegram.migrate(old))

    receipt = scene.box.client(policy={"deny": [f"telegram:@{new.name}"]}).send(old, "Psst")

    assert (receipt.reason, posts(new)) == ("policy", [])


def test_a_link_that_telegram_would_refuse_is_written_out(scene):
    links = [("Build", "http://jenkins:8080/job/42"), ("Diff", "https://example.com:8443/diff")]

    ask = scene.ask(scene.direct(TELEGRAM), "Deploy?", links=links)

    assert "Build: http://jenkins:8080/job/42\nDiff\n" in ask.question.text
    assert [(link.label, link.url) for link in ask.question.links] == links[1:]


def test_a_struck_out_yes_approves_nothing(scene):
    ask = scene.approval(scene.direct(TELEGRAM), "Deploy?")
    update = ask.question.reply("yes", send=False).payload
    update["message"]["entities"] = [{"type": "strikethrough", "offset": 0, "length": 3}]

    assert scene.box.deliver("telegram", update).status_code == 200

    assert scene.is_open(ask)


def test_an_album_with_no_words_gets_one_hint_and_a_text_that_follows_at_once_counts(scene):
    chat = scene.direct(TELEGRAM)
    ask = scene.ask(chat, "What does the screen show?")
    for _ in range(2):
        update = ask.question.reply("x", send=False).payload
        del update["message"]["text"]
        update["message"] |= {"photo": [{"file_id": "1"}], "media_group_id": "1"}
        scene.box.deliver("telegram", update)
    assert scene.is_open(ask)

    ask.question.reply("A 502")

    assert scene.outcome(ask).text == "A 502"
    assert len(hints(chat)) == 1


def test_an_answer_that_the_app_splits_arrives_whole_and_without_the_reply_to_another_ask(scene):
    chat = scene.direct(TELEGRAM)
    ask, other = scene.ask(chat, "Paste the log, please."), scene.ask(chat, "Which region?")
    log = "a" * 2_500 + "\n" + "b" * 2_500
    first = ask.question.reply(log, send=False)

    first.send()
    other.question.reply("eu")

    assert first.message.text == "a" * 2_500
    assert scene.outcome(ask).text.split() == log.split()
    assert scene.outcome(other).text == "eu"
    assert hints(chat) == []


def test_an_edited_vote_is_withdrawn_and_its_author_is_told(scene):
    chat = scene.group(TELEGRAM)
    ask = scene.approval(chat, "Deploy?", quorum=2)
    vote = ask.question.reply("yes", user="ana").message

    vote.edit("wait")
    ask.question.press("Approve", user="ben")

    assert scene.is_open(ask)
    assert [post.reply_to for post in posts(chat)[1:]] == [vote]


def test_a_broadcast_channel_takes_presses_and_refuses_a_free_text_question_at_once(scene):
    channel = scene.box.chat(scene.chats.telegram.add_channel("ops_news"))

    refused = scene.outcome(scene.start(channel.target, "Which region?"))
    approval = scene.approval(channel, "Deploy?")
    approval.question.press("Approve")

    assert refused.status in ("no_route", "undelivered")
    assert posts(channel) == [approval.question]
    assert scene.outcome(approval).approved


def test_a_topic_in_a_group_that_has_none_is_no_route(scene):
    outcome = scene.start(f"{scene.group(TELEGRAM).target}:7", "Anyone?")

    assert outcome.status == "no_route"
    assert "has no topics" in outcome.detail
