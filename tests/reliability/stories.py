"""An ask as seen from outside the stack: what was asked, who did what, and who was told what."""

from contextlib import suppress
from dataclasses import dataclass, field

from askwire import NotApproved, Pending

PLATFORMS = ("slack", "telegram", "discord", "whatsapp")
USERS = ("ana", "ben", "cy")
# What the author of an attempt meant. None is anything else, such as a remark.
APPROVE, REJECT = "approve", "reject"
_PLAIN_MEANINGS = {"Approve": APPROVE, "yes": APPROVE, "Reject": REJECT, "no": REJECT}


def config_for(chats):
    """Return a config in which each sample user is one person on all platforms."""
    people = {user: [chats.person(user, platform) for platform in PLATFORMS] for user in USERS}
    return {"people": people, "limits": {"min_remind_every_s": 1}}


def gate_in(target):
    """The config of a gate `prod`, at which the caller `ci` can ask any of the sample users."""
    gate = {"target": target, "responders": [f"person:{user}" for user in USERS], "callers": ["ci"]}
    return {"callers": {"ci": {}}, "gates": {"prod": gate}}


@dataclass(eq=False)
class Attempt:
    """One thing that a person did about an ask: a press, a message, an edit or a deletion."""

    # The person, whichever of their accounts they used.
    user: str
    account: str
    target: str
    says: str
    how: str
    webhook: object = field(repr=False)
    means: str | None = None
    # Whether the chat showed the whole question when the person acted.
    saw_all: bool = True
    # In an approval with a form: the amount that the person was shown, or that they typed.
    amount: int | None = None
    # The colleague's message that this one answers, and the later edit or deletion that takes it back.
    answers: "Attempt | None" = field(default=None, repr=False)
    undone_by: "Attempt | None" = field(default=None, repr=False)
    sent_at: float | None = None
    # When the platform first got a 2xx for it.
    acknowledged_at: float | None = None

    def send(self, clock):
        """Deliver its webhook, or deliver it again."""
        self.sent_at = self.sent_at or clock()
        first = self.webhook
        first.send()
        # On Discord a press may only open a form, and then the form is the answer.
        if first.platform == "discord" and first.followed_by:
            self.webhook = first.followed_by
        response = self.webhook.response
        if response is not None and response.is_success and not _opens_a_form(self.webhook):
            self.acknowledged_at = self.acknowledged_at or clock()


def _opens_a_form(webhook):
    return webhook.platform == "discord" and webhook.response.json()["type"] == 9


@dataclass
class Story:
    """One ask, with everything that its caller and the people in its chats did."""

    chats: object = field(repr=False)
    # Unique, so that the question can be found in the chat.
    name: str
    target: str
    options: dict
    # Who may answer. None is anyone.
    allowed: tuple | None = None
    # Who may not answer, and whose entry in the config is out of date.
    excluded: tuple = ()
    stale: tuple = ()
    # The lines of a long question, all of which a chat must show.
    lines: tuple = ()
    # The gate through which it is asked in `target`, and the keys under which it was redeemed.
    gate: str | None = None
    redeemed_under: set = field(default_factory=set)
    ids: set = field(default_factory=set)
    attempts: list = field(default_factory=list)
    cancelled: bool = False
    # Every outcome that anyone was given, as JSON, and when the first was there to be read.
    outcomes: list = field(default_factory=list)
    known_at: float | None = None

    @property
    def targets(self):
        return [self.target, *(target for _, target in self.options.get("escalate", ()))]

    def start(self, client, **extra):
        """Start the ask, or retry that under its key."""
        responders = self.allowed and [f"person:{user}" for user in self.allowed]
        text = "\n".join(self.lines) or f"{self.name}?"
        options = {"text": text, "responders": responders, **self.options, **extra}
        return self.note(
            client.start(f"gate:{self.gate}" if self.gate else self.target, key=self.name, **options)
        )

    def redeem(self, client, key):
        with suppress(NotApproved):
            self.note(
                client.redeem(min(self.ids), gate=self.gate, subject=self.options.get("subject"), key=key)
            )
            self.redeemed_under.add(key)

    def cancel(self, client):
        self.cancelled = True
        return self.note(client.cancel(min(self.ids)))

    def note(self, state):
        """Record what the caller was told."""
        self.ids.add(state.id)
        if not isinstance(state, Pending):
            self.outcomes.append(state.to_dict())
        return state

    def is_eligible(self, user):
        return user not in self.excluded and (self.allowed is None or user in self.allowed)

    def shows_all(self, target):
        """Whether a chat shows every line of the question."""
        shown = "".join(each.text for each in self.questions(target)) if self.lines else ""
        return all(line in shown for line in self.lines)

    def questions(self, target):
        """The bot's messages that show this question in a chat. A short question should have one at most."""
        messages = self.chats.chat(target).messages
        return [each for each in messages if each.from_bot and f"{self.name}?" in each.text]

    def attempt(self, target, user, says, *, how="press", **content):
        """Press, reply or say something in a chat that shows the question. Its webhook is not yet sent."""
        question = self.questions(target)[0]
        user = question.chat.owner or user
        act = question.chat.say if how == "say" else getattr(question, how)
        account = self.chats.person(user, question.platform)
        means = _PLAIN_MEANINGS.get(says) if self.options.get("approval") else None
        webhook = act(says, user=user, send=False, **content)
        self.attempts.append(Attempt(user, account, target, says, how, webhook, means))
        return self.attempts[-1]
