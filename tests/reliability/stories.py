"""An ask as the world outside the stack saw it: what was asked, who did what, and who was told what."""

from dataclasses import dataclass, field

from askwire import Pending

PLATFORMS = ("slack", "telegram", "discord", "whatsapp")
USERS = ("ana", "ben", "cy")


def config_for(chats):
    """Each sample user is one person on all platforms."""
    people = {user: [chats.person(user, platform) for platform in PLATFORMS] for user in USERS}
    return {"people": people, "limits": {"min_remind_every_s": 1}}


@dataclass
class Attempt:
    """Somebody's try at answering."""

    user: str
    account: str
    target: str
    says: str
    how: str
    webhook: object = field(repr=False)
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
    chats: object = field(repr=False)
    # Unique, so that the question can be found in the chat.
    name: str
    target: str
    options: dict
    # Who may answer. None is anyone.
    allowed: tuple | None = None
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
        options = {"text": f"{self.name}?", **self.options, **extra}
        return self.note(client.start(self.target, key=self.name, responders=responders, **options))

    def cancel(self, client):
        self.cancelled = True
        return self.note(client.cancel(min(self.ids)))

    def note(self, state):
        self.ids.add(state.id)
        if not isinstance(state, Pending):
            self.outcomes.append(state.to_dict())
        return state

    def questions(self, target):
        """The bot's messages that show this question in a chat. There should be one at most."""
        messages = self.chats.chat(target).messages
        return [each for each in messages if each.from_bot and f"{self.name}?" in each.text]

    def attempt(self, target, user, says, *, how="press"):
        """Press, reply or say something in a chat that shows the question. Its webhook is not yet sent."""
        question = self.questions(target)[0]
        user = question.chat.owner or user
        act = question.chat.say if how == "say" else getattr(question, how)
        account = self.chats.person(user, question.platform)
        self.attempts.append(Attempt(user, account, target, says, how, act(says, user=user, send=False)))
        return self.attempts[-1]
