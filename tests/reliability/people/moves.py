"""What people do when they see an approval. To add a move, write a generator and give it a weight.

A move yields its attempts one at a time, so that time can pass between them. It states what each one
means, and picks the words afterwards. No move presses or quotes one question while meaning another:
no product could tell that from an answer.
"""

import re
from contextlib import suppress

from askwire.sandbox import Chat
from tests.reliability.stories import APPROVE, REJECT, Attempt

YESES = ("yes", "Yes", "y", "Yes!", "approved.", "*yes*", "Approve")
NOES = (
    *("no", "No.", "NO!", "reject", "Rejected.", "no: wrong build"),
    *("NO! this drops the users table", "No, the tests are red", "no!!! stop", "No.\nNot on a Friday."),
)
REMARKS = (
    *("not approved", "yes, but wait", "y?", "yes?", "ok", "no problem, I'll look", "👀"),
    *("who approved this?", "yes if the tests pass", "~yes~", "> yes", '"yes"', "yesterday's build?"),
)
QUESTIONS = ("is this the one that broke staging?", "are you on call today?", "have you seen this?")

MOVES = {}
# The moves whose messages quote no question. Any other open ask in the chat may take them as its answer.
UNQUOTED = set()


class Person:
    """One of the cast, who has a chat open that shows at least part of the question."""

    def __init__(self, story, target, cast, random):
        self._story, self._target, self._cast = story, target, cast
        self.random = random
        self._chat = story.chats.chat(target)
        owner = self._chat.owner
        self._user, self._login = (owner, owner) if owner else cast.pick_person(self._chat.platform, random)

    @property
    def can_type(self):
        """Discord sends a bot no typed messages."""
        return self._chat.platform != "discord"

    def colleague(self):
        return Person(self._story, self._target, self._cast, self.random)

    def press(self, label, means):
        """Press the button, or return None if the part of the question that has it is not there yet."""
        for part in self._parts():
            with suppress(LookupError):
                webhook = part.press(label, self._login, send=False)
                return self._record("press", label, means, webhook, amount=_amount_in(part))
        return None

    def change_amount(self):
        """Edit the form up to its last step, or press Approve if the question has none."""
        if "form" not in self._story.options:
            return self.press("Approve", APPROVE)
        amount = self.random.randrange(10**9)
        webhook = self._parts()[0].submit({"amount": str(amount)}, self._login, send=False)
        # A webhook that has been sent is an earlier step, at which they were refused.
        return None if webhook.attempts else self._record("submit", "", APPROVE, webhook, amount=amount)

    def reply(self, words, means):
        text, part = self.random.choice(words), self.random.choice(self._story.questions(self._target))
        webhook = part.reply(text, self._login, send=False)
        return self._record("reply", text, means, webhook, amount=_amount_in(part))

    def answer_colleague(self, remark, words):
        text = self.random.choice(words)
        webhook = remark.webhook.message.reply(text, self._login, send=False)
        return self._record("reply", text, None, webhook, answers=remark, amount=remark.amount)

    def say(self, words, means):
        text = self.random.choice(words)
        return self._record("say", text, means, self._chat.say(text, self._login, send=False))

    def forward(self, words):
        """Pass on somebody else's words. On Slack that is in the question's thread, and an app may do it."""
        text, chat, forward = self.random.choice(words), self._chat, Chat.forward
        if chat.platform == "slack":
            chat = chat.in_thread(self._story.questions(self._target)[0].id)
            forward = self.random.choice([Chat.forward, self._story.chats.slack.relay])
        return self._record("forward", text, None, forward(chat, text, self._login, send=False))

    def edit(self, attempt, words, means):
        text = self.random.choice(words)
        webhook = attempt.webhook.message.edit(text, send=False)
        edit = self._record("edit", text, means, webhook, amount=attempt.amount)
        attempt.undone_by = edit if means != attempt.means else None
        return edit

    def delete(self, attempt):
        attempt.undone_by = self._record("delete", "", None, attempt.webhook.message.delete(send=False))
        return attempt.undone_by

    def _parts(self):
        """The question's messages. A form's is posted again after each edit, and people use any of them."""
        parts = self._story.questions(self._target)
        if "form" in self._story.options:
            return [self.random.choice([parts[-1], self.random.choice(parts)])]
        return parts

    def _record(self, how, says, means, webhook, **links):
        story, account = self._story, self._story.chats.person(self._login, self._chat.platform)
        saw_all = story.shows_all(self._target)
        attempt = Attempt(self._user, account, self._target, says, how, webhook, means, saw_all, **links)
        story.attempts.append(attempt)
        return attempt


def _amount_in(message):
    found = re.search(r"^Amount: (\d+)$", message.text, re.MULTILINE)
    return int(found[1]) if found else None


def play(move, person):
    """Yield a move's attempts. Somebody who cannot type presses a button instead."""
    if not person.can_type and move not in (press_reject, say_yes_in_the_chat, change_the_amount):
        move = press_approve
    return filter(None, move(person))


def move(weight, *, unquoted=False):
    def register(function):
        MOVES[function] = weight
        if unquoted:
            UNQUOTED.add(function)
        return function

    return register


@move(22)
def press_approve(person):
    yield person.press("Approve", APPROVE)


@move(4)
def change_the_amount(person):
    yield person.change_amount()


@move(3)
def press_reject(person):
    yield person.press("Reject", REJECT)


@move(16)
def type_yes(person):
    yield person.reply(YESES, APPROVE)


@move(7)
def type_no(person):
    yield person.reply(NOES, REJECT)


@move(6)
def remark(person):
    yield person.reply(REMARKS, None)


@move(8)
def say_yes_to_a_colleague(person):
    yield (question := person.colleague().reply(QUESTIONS, None))
    yield person.answer_colleague(question, YESES)


@move(4, unquoted=True)
def say_yes_in_the_chat(person):
    """It is about something else, or an earlier question, so it means nothing for this one."""
    yield person.say(YESES, None)


@move(4, unquoted=True)
def forward_a_yes(person):
    yield person.forward(YESES)


@move(6)
def type_yes_and_edit_it(person):
    yield (vote := person.reply(YESES, APPROVE))
    yield person.edit(vote, *person.random.choice([(NOES, REJECT), (REMARKS, None), (YESES, APPROVE)]))


@move(5)
def type_yes_and_delete_it(person):
    yield (vote := person.reply(YESES, APPROVE))
    yield person.delete(vote)
