"""What can happen to one ask of the soak. To add a kind, write a function and give it a weight."""

import time

from tests.reliability.stories import USERS

PLOTS = {}
SHORT_S = 15


def plot(weight):
    def register(function):
        PLOTS[function] = weight
        return function

    return register


@plot(20)
def racing_replies(actor):
    story = actor.ask()
    actor.linger()
    actor.answer(*((user, f"{user} on {story.name}", "reply") for user in actor.some(USERS)))


@plot(5)
def a_bare_message(actor):
    # Discord sends the bot no typed messages.
    story = actor.ask(actor.private_chat())
    actor.linger()
    actor.answer((None, f"On {story.name}", "reply" if story.target.startswith("discord") else "say"))


@plot(15)
def racing_choices(actor):
    actor.ask(choices=["eu", "us", "ap"])
    actor.linger()
    actor.answer(*((user, actor.random.choice(["eu", "us", "ap"]), "press") for user in actor.some(USERS)))


@plot(12)
def an_approval_that_a_stranger_tries_too(actor):
    actor.ask(actor.group(), approval=True, allowed=["ana", "ben"])
    actor.linger()
    verdict = actor.random.choice(["Approve", "Reject"])
    actor.answer(("cy", "Approve", "press"), ("ana", "Approve", "press"), ("ben", verdict, "press"))


@plot(12)
def a_quorum_with_reminders(actor):
    actor.ask(actor.group(), approval=True, quorum=actor.random.choice([2, 3]), remind_every_s=12)
    actor.linger()
    actor.answer(*((user, "Approve", "press") for user in (*USERS, "ana")))


@plot(12)
def a_quorum_across_an_escalation(actor):
    first = actor.any_chat()
    actor.ask(first, approval=True, quorum=2, escalate=[(2, actor.group(unlike=first))])
    actor.linger()
    actor.answer(*((user, "Approve", "press") for user in USERS))


@plot(12)
def people_who_talk_edit_and_forward(actor):
    actor.ask(actor.new_group(), approval=True, quorum=actor.random.choice([1, 2]))
    actor.linger()
    actor.behave(times=4)


@plot(10)
def a_cancel_that_races_an_answer(actor):
    actor.ask(approval=True)
    actor.linger()
    actor.answer(*[("ana", "Approve", "press")] * actor.random.randint(0, 1), cancel=True)


@plot(7)
def silence(actor):
    actor.ask(approval=True, timeout_s=SHORT_S)
    time.sleep(max(actor.deadline - time.time(), 0))


@plot(7)
def an_answer_at_the_deadline(actor):
    actor.ask(approval=True, timeout_s=SHORT_S)
    time.sleep(max(actor.deadline - time.time() + actor.random.uniform(-0.3, 0.05), 0))
    actor.answer(("ana", "Approve", "press"), queue=False)
