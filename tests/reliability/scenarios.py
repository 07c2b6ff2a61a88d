"""The flows in which every outside call is failed in turn.

To add one, write a function that plays it and returns what each ask must come to. Its calls are
discovered from a clean run.
"""

from functools import partial

from askwire import File
from tests.reliability.sim import Fault
from tests.reliability.stories import PLATFORMS, config_for, gate_in

SCENARIOS = {}
TELEGRAM_GROUP = "telegram:-1002000"


def scenario(*targets):
    def register(flow):
        for target in targets:
            SCENARIOS[f"{flow.__name__}[{target}]"] = partial(flow, target=target)

    return register


@scenario(*PLATFORMS)
def an_approval_is_pressed(play, target):
    play.answer(play.ask(target, approval=True), "Approve")
    return [{"status": "reply", "approved": True}]


@scenario("slack", "discord", "whatsapp")
def a_reply_overtakes_its_question(play, target):
    play.door.faults.append(Fault("stall before", "lifecycle dynamodb:PutItem post", seconds=2))
    play.answer(play.ask(target), "Green", how="reply", after_s=0)
    return [{"status": "reply", "text": "Green"}]


@scenario("telegram")
def a_bare_message_is_redelivered_to_the_next_ask(play, target):
    attempt = play.answer(play.ask(target), "Green", how="say")
    play.see(play.ask(target, timeout_s=20))
    attempt.send(play.time.time)
    return [{"status": "reply", "text": "Green"}, {"status": "timeout"}]


@scenario("slack")
def a_stranger_and_a_latecomer_are_refused(play, target):
    story = play.ask(target, approval=True, allowed=["ana"], timeout_s=20)
    play.answer(story, "Approve", user="ben")
    play.answer(story, "Approve", after_s=20)
    return [{"status": "timeout", "approved": False}]


@scenario("slack")
def a_retried_ask_is_cancelled(play, target):
    story = play.ask(target, choices=["eu", "us"])
    play.see(story)
    story.start(play.client)
    story.cancel(play.client)
    return [{"status": "cancelled"}]


@scenario("slack")
def a_quorum_is_reached_across_a_reminder_and_an_escalation(play, target):
    story = play.ask(target, approval=True, quorum=2, remind_every_s=25, escalate=[(30, TELEGRAM_GROUP)])
    play.answer(story, "Approve", user="ana")
    play.answer(story, "Approve", user="ana", target=TELEGRAM_GROUP)
    play.answer(story, "yes", user="ben", how="reply", target=TELEGRAM_GROUP)
    return [{"status": "reply", "approved": True, "from": TELEGRAM_GROUP}]


@scenario("slack")
def a_refused_post_escalates_at_once(play, target):
    play.chats.remove_bot(target)
    story = play.ask(target, approval=True, escalate=[(30, "telegram")])
    play.answer(story, "Reject", target="telegram")
    return [{"status": "reply", "approved": False, "from": "telegram"}]


@scenario("slack")
def a_rate_limit_is_waited_out(play, target):
    play.chats.fail("slack", "chat.postMessage", 429, headers={"Retry-After": 5})
    play.answer(play.ask(target, choices=["eu", "us"]), "us")
    return [{"status": "reply", "choice": "us"}]


@scenario("telegram")
def a_long_question_is_posted_in_parts(play, target):
    story = play.ask(target, text="🙂" * 3_000 + " Question 1?", choices=["eu", "us"])
    play.answer(story, "eu")
    assert sum(message.text.count("🙂") for message in play.chats.chat(target).messages) == 3_000
    return [{"status": "reply", "choice": "eu"}]


@scenario("slack")
def a_stopped_execution_is_replaced(play, target):
    story = play.ask(target, approval=True)
    play.see(story)
    play.time.sleep(5)
    play.machine.stop(play.executions(story)[0])
    # Lambda waits a minute before it gives a failed event a second try.
    play.grace_s = 65
    play.answer(story, "Approve")
    return [{"status": "reply", "approved": True}]


def _at_a_gate(play, target, **options):
    play.configure(config_for(play.chats) | gate_in(target))
    play.act_as("ci")
    return play.ask(target, gate="prod", approval=True, subject="v42", **options)


@scenario("slack")
def an_approval_at_a_gate_is_redeemed(play, target):
    story = _at_a_gate(play, target)
    play.answer(story, "Approve")
    play.time.sleep(10)
    story.redeem(play.client, "run-1")
    assert story.redeemed_under or not play.record(story).state.approved
    return [{"status": "reply", "approved": True, "gate": "prod", "caller": "ci"}]


@scenario("telegram")
def an_ask_at_a_gate_times_out(play, target):
    _at_a_gate(play, target, timeout_s=20)
    return [{"status": "timeout", "gate": "prod"}]


@scenario("slack:#exec")
def the_policy_denies_it(play, target):
    play.ask(target)
    return [{"status": "undelivered", "reason": "policy"}]


# These are the platforms on which a post in doubt may be made again.
@scenario("slack", "discord")
def a_file_is_uploaded_before_its_question(play, target):
    story = play.ask(target, approval=True, code="plan", files=[File("cost.pdf", b"%PDF")])
    try:
        question = play.see(story)
    finally:
        uploads = [message for message in play.chats.chat(target).messages if message.files]
        assert len(uploads) <= 1, "the file was posted twice"
    assert [upload.key < question.key for upload in uploads] == [True], "the buttons came before the file"
    play.answer(story, "Approve")
    return [{"status": "reply", "approved": True}]


@scenario("telegram")
def a_reply_has_a_file(play, target):
    story = play.ask(target, accept_files=True)
    play.answer(story, "Here", how="reply", files=[File("r.pdf", b"%PDF")])
    play.time.sleep(30)
    assert play.client.download(play.record(story).outcome.files[0]) == b"%PDF"
    return [{"status": "reply", "text": "Here"}]
