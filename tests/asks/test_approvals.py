"""Nothing but an explicit approval, from enough of the right people, reads as approved."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from askwire import RequestError
from tests.asks.platforms import PLATFORMS, on_platforms
from tests.asks.scene import hints, in_time, posts, speaker
from tests.support import WAIT_S, eventually

NOT_ALLOWED = "That didn't count: you are not allowed to answer this question."
TOO_LATE = "Too late: the deadline for this question has passed."
ALREADY_VOTED = "Your approval is already counted. This needs other people too."


def config(box):
    def accounts(user):
        return [box.person(user, platform.name) for platform in PLATFORMS]

    return {
        "people": {user: accounts(user) for user in ("ana", "ben")},
        "groups": {"oncall": ["person:ana", "person:ben", *accounts("cy")]},
        "limits": {"min_remind_every_s": 1, "max_reminders": 2},
    }


def votes(outcome):
    return [(vote.by.name, vote.approved) for vote in outcome.votes]


def within_reach(scene, platform, user):
    """A chat on this platform in which the user can answer."""
    return scene.group(platform) if platform.groups else scene.box.chat(scene.box.person(user, platform.name))


@on_platforms()
def test_only_the_approve_button_approves(scene, platform):
    chat = scene.chat(platform)
    yes, no = scene.approval(chat, "Deploy the API?"), scene.approval(chat, "Deploy the site?")
    assert yes.question.buttons == ["Approve", "Reject"]

    yes.question.press("Approve")
    no.question.press("Reject")

    approved, rejected = scene.outcome(yes), scene.outcome(no)
    assert (approved.status, approved.approved, approved.choice) == ("reply", True, "Approve")
    assert (rejected.status, rejected.approved, rejected.choice) == ("reply", False, "Reject")
    assert (votes(approved), votes(rejected)) == ([(speaker(chat), True)], [(speaker(chat), False)])
    scene.closed(platform, yes.question, f"Approved by {speaker(chat)}")
    scene.closed(platform, no.question, f"Rejected by {speaker(chat)}")


@on_platforms("typing")
def test_a_typed_answer_counts_only_as_a_plain_yes_or_no_to_that_question(scene, platform):
    chat = scene.direct(platform)
    ask = scene.approval(chat, "Deploy the API?")

    for unclear in ("not approved", "yes, but wait", "y?"):
        ask.question.reply(unclear)
    chat.say("yes")
    assert scene.is_open(ask)
    assert len(hints(chat)) == 4
    ask.question.reply("YES")
    assert scene.outcome(ask).approved

    ask = scene.approval(chat, "Deploy the site?")
    ask.question.reply("No: the tests are red")
    assert (scene.outcome(ask).approved, scene.outcome(ask).reason) == (False, "the tests are red")
    scene.closed(platform, ask.question, f"Rejected by {chat.owner}: the tests are red")


@on_platforms("typing")
def test_a_yes_meant_for_an_earlier_approval_is_too_late_and_never_approves_the_next(scene, platform):
    earlier = in_time(
        lambda timeout_s: scene.confirmed(
            scene.approval(scene.direct(platform), "Deploy build 41?", timeout_s)
        ),
        first_s=1.5,
    )
    chat = earlier.question.chat
    delayed = chat.say("yes", send=False)
    assert scene.outcome(earlier).status == "timeout"
    scene.settle()
    delayed.send()
    chat.say("Hello?")
    later = scene.approval(chat, "Deploy build 42?")

    delayed.redeliver()
    chat.say("yes")
    earlier.question.reply("yes")

    assert scene.is_open(later)
    assert hints(chat) == [
        TOO_LATE,
        "That didn't count: press Approve or Reject on the question itself.",
        TOO_LATE,
    ]


@on_platforms("groups")
def test_a_quorum_needs_different_people_who_are_named_and_not_excluded(scene, platform):
    chat, cy = scene.group(platform), scene.box.person("cy", platform.name)
    ask = scene.approval(chat, "Deploy?", quorum=2, responders=["group:oncall"], exclude=[cy])
    assert "0 of 2 approvals" in ask.question.text

    ask.question.press("Approve", user="cy")
    ask.question.press("Approve", user="dee")
    ask.question.press("Approve", user="ana").redeliver()
    ask.question.press("Approve", user="ana")
    eventually(lambda: "1 of 2 approvals: ana" in ask.question.text, timeout_s=WAIT_S)
    assert scene.is_open(ask)
    assert ask.question.buttons == ["Approve", "Reject"]
    ask.question.press("Approve", user="ben")

    outcome = scene.outcome(ask)
    assert (outcome.approved, votes(outcome)) == (True, [("ana", True), ("ben", True)])
    assert outcome.votes[0].at < outcome.votes[1].at
    assert hints(chat) == [NOT_ALLOWED, NOT_ALLOWED, ALREADY_VOTED]
    scene.closed(platform, ask.question, "Approved by ana, ben")


@on_platforms("groups")
def test_simultaneous_votes_are_all_counted_and_one_rejection_ends_it(scene, platform):
    voters = ("ana", "ben", "cy")
    ask = scene.approval(scene.group(platform), "Deploy?", quorum=4)
    presses = [ask.question.press("Approve", user=voter, send=False) for voter in voters]

    with ThreadPoolExecutor() as threads:
        list(threads.map(lambda press: press.send(), presses))
    assert scene.is_open(ask)
    ask.question.press("Reject", user="dee")

    outcome = scene.outcome(ask)
    assert (outcome.approved, outcome.by.name) == (False, "dee")
    assert sorted(votes(outcome)) == [*((voter, True) for voter in voters), ("dee", False)]
    scene.closed(platform, ask.question, "Rejected by dee")


@on_platforms("groups")
def test_a_timeout_lists_the_votes_so_far(scene, platform):
    def one_vote(timeout_s):
        ask = scene.approval(scene.group(platform), "Deploy?", timeout_s, quorum=2)
        ask.question.press("Approve", user="ben")
        return ask

    ask = in_time(one_vote, first_s=1.5)

    outcome = scene.outcome(ask)
    assert (outcome.status, outcome.approved, votes(outcome)) == ("timeout", False, [("ben", True)])
    scene.closed(platform, ask.question, "Not approved, with 1 of 2 approvals: ben")


@on_platforms()
def test_a_quorum_that_cannot_be_reached_is_refused(scene, platform):
    chat, direct = scene.chat(platform), scene.direct(platform)

    for target, options in (
        (chat.target, {"quorum": 4, "responders": ["group:oncall"]}),
        (chat.target, {"quorum": 3, "responders": ["group:oncall"], "exclude": ["person:ana"]}),
        (direct.target, {"quorum": 2}),
    ):
        with pytest.raises(RequestError, match="quorum"):
            scene.start(target, "Deploy?", approval=True, **options)

    assert posts(chat) == posts(direct) == []


def test_one_person_has_one_vote_and_one_bar_on_all_platforms(scene):
    chats = [within_reach(scene, platform, "ana") for platform in PLATFORMS]
    everywhere = [(0, chat.target) for chat in chats[1:]]
    vote = scene.approval(chats[0], "Deploy the API?", quorum=2, escalate=everywhere)
    barred = [scene.box.person("ana", chats[0].platform)]
    own = scene.approval(chats[0], "Deploy ana's change?", exclude=barred, escalate=everywhere)

    for chat in chats:
        scene.post_in(chat, "Deploy the API?").press("Approve", user="ana")
        scene.post_in(chat, "Deploy ana's change?").press("Approve", user="ana")
    assert scene.is_open(vote)
    assert scene.is_open(own)
    vote.question.press("Approve", user="ben")

    assert votes(scene.outcome(vote)) == [("ana", True), ("ben", True)]
    assert [hints(chat) for chat in chats[1:]] == [[ALREADY_VOTED, NOT_ALLOWED]] * len(everywhere)


@on_platforms()
def test_reminders_keep_to_the_floor_and_the_cap(scene, platform):
    chat = scene.chat(platform)
    with pytest.warns(UserWarning, match="floor, so it means 1"):
        ask = scene.ask(chat, "Which build?", remind_every_s=0.01)

    scene.chats.wait_until(lambda: len(posts(chat, "Reminder")) == 2, WAIT_S)

    first, second = posts(chat, "Reminder")
    assert first.at - ask.question.at >= 1
    assert second.at - ask.question.at >= 2
    assert ask.question.id in (first.thread, first.reply_to and first.reply_to.id)
    assert scene.stored(ask).reminders_left == 0
    (first if platform.typing else ask.question).reply("42")
    assert scene.outcome(ask).text == "42"


def test_a_rejection_counts_however_long_its_reason(scene):
    ask, log = scene.approval(scene.group(PLATFORMS[0]), "Deploy?"), "🔥" * 39_000

    ask.question.reply(f"no: {log}")

    outcome = scene.outcome(ask)
    assert (outcome.approved, outcome.text, outcome.reason) == (False, f"no: {log}", f"{log[:3_999]}…")
    scene.closed(PLATFORMS[0], ask.question, "Rejected by")


def test_a_reminder_does_not_mention_someone_who_is_excluded(scene):
    chat = scene.group(PLATFORMS[0])
    ana, cy = (scene.box.person(user, "slack") for user in ("ana", "cy"))

    ask = scene.approval(chat, "Deploy?", notify=[ana, cy], exclude=[cy], remind_every_s=1)

    assert len(ask.question.mentions) == 2
    assert list(scene.post_in(chat, "Reminder").mentions) == list(ask.question.mentions)[:1]


@on_platforms()
def test_escalation_skips_what_cannot_be_reached_and_every_copy_closes(scene, platform):
    following = PLATFORMS[(PLATFORMS.index(platform) + 1) % len(PLATFORMS)]
    blocked, denied = scene.direct(platform), scene.chat(platform)
    second, third = scene.chat(platform), scene.chat(following)
    scene.chats.block(blocked.owner, platform.name)
    scene.client = scene.box.client(policy={"deny": [denied.target]})

    # Each chat that fails brings the next one forward, or this would take five minutes.
    unreachable = scene.start(
        blocked.target, "Roll back?", escalate=[(300, denied.target), (301, second.target)]
    )
    scene.post_in(second, "Roll back?").reply("Not yet")
    assert scene.outcome(unreachable).from_ == second.target

    ask = scene.approval(second, "Deploy?", escalate=[(0, third.target), (300, blocked.target)])
    copy = scene.post_in(third, "Deploy?")
    copy.press("Approve")

    assert (scene.outcome(ask).approved, scene.outcome(ask).from_) == (True, third.target)
    scene.closed(platform, ask.question, f"Approved by {speaker(third)}")
    scene.closed(following, copy, f"Approved by {speaker(third)}")
    assert posts(blocked) == posts(denied) == []


def test_two_of_the_on_call_group_approve_after_a_reminder_and_an_escalation(scene):
    slack, telegram = (scene.group(platform) for platform in PLATFORMS[:2])
    on_call = ["group:oncall"]
    ask = scene.approval(
        slack,
        "Deploy build 42?",
        quorum=2,
        responders=on_call,
        notify=on_call,
        remind_every_s=1,
        escalate=[(2, telegram.target)],
    )
    assert sorted(ask.question.mentions) == ["ana", "ben", "cy"]

    ask.question.press("Approve", user="ana")
    reminder, copy = scene.post_in(slack, "Reminder"), scene.post_in(telegram, "Deploy build 42?")
    eventually(lambda: "1 of 2 approvals: ana" in copy.text, timeout_s=WAIT_S)
    copy.press("Approve", user="cy")

    outcome = scene.outcome(ask)
    assert (outcome.approved, outcome.from_) == (True, telegram.target)
    assert votes(outcome) == [("ana", True), ("cy", True)]
    assert reminder.thread == ask.question.id
    assert copy.at >= scene.stored(ask).created_at + 2
    for platform, question in zip(PLATFORMS, (ask.question, copy), strict=False):
        scene.closed(platform, question, "Approved by ana, cy")
