"""Plays rounds of approvals with simulated people, and checks every outcome that a caller is told.

A round has its own stack, people and config, and its number is its seed and picks its theme.
"""

import io
import itertools
import random
import warnings
from collections import Counter
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from types import SimpleNamespace

import askwire
from tests.reliability.people import consent, moves
from tests.reliability.people.cast import Cast
from tests.reliability.people.themes import theme_of
from tests.reliability.play import Play
from tests.reliability.sim import Fault
from tests.reliability.sim.aws import STACK
from tests.reliability.stories import USERS, Story

ASKS_PER_ROUND = 20
TIMEOUT_S = 30
POST_METHODS = {
    "slack": "chat.postMessage",
    "telegram": "sendMessage",
    "discord": "create_message",
    "whatsapp": "messages",
}
FORM = {"properties": {"amount": {"type": "integer", "default": 120}}}
WEBHOOK_DELAYS_S = (0, 0, 0, 0, 0, 0.02, 1, 4)


@dataclass
class Result:
    violations: list = field(default_factory=list)
    outcomes: Counter = field(default_factory=Counter)
    actions: Counter = field(default_factory=Counter)

    def __add__(self, other):
        return Result(
            self.violations + other.violations, self.outcomes + other.outcomes, self.actions + other.actions
        )


def play_round(seed, theme=None, *, asks=ASKS_PER_ROUND):
    # The functions print their metrics.
    with Play() as play, warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()):
        return Round(play, seed, theme or theme_of(seed)).run(asks)


class Round:
    def __init__(self, play, seed, theme):
        self._theme = theme
        self._play, self._seed, self._random = play, seed, random.Random(seed)
        self._time, self._chats = play.time, play.chats
        stale = (self._random.choice(USERS),) if self._chance(theme.stale) else ()
        self._cast = Cast(play.chats, self._random, stale=stale)
        self._names = (f"Question {number}" for number in itertools.count(1))
        self._result = Result()
        self._connection = _SharedConnection(play.session, self._random)
        self._reader = askwire.Client(STACK, session=self._connection)
        play.configure(self._cast.config)
        # These webhooks are about the bot's own posts, and take much of the time, so few rounds have them.
        self._chats.slack.echo = self._chats.whatsapp.receipts = self._chance(0.15)

    def run(self, asks):
        while (left := asks - self._result.outcomes.total()) > 0:
            self._play_chat(asks=min(left, self._random.choice([1, 1, 2])))
        return self._result

    def _play_chat(self, asks):
        """Play asks that share a chat. The second is posted beside the first, or just after it ends."""
        target, started = self._new_chat(), []
        for delay_s in [0, self._random.choice([0, 2, TIMEOUT_S])][:asks]:
            self._time.spawn(self._ask, target, delay_s, started)
        self._play.check_stack()
        for story, pending in started:
            self._check(story, pending)
        self._play.door.faults.clear()
        for platform in POST_METHODS:
            getattr(self._chats, platform).faults.clear()

    def _new_chat(self):
        platform = self._random.choice(self._theme.platforms)
        if platform == "whatsapp":
            return self._chats.person(self._random.choice(USERS), platform)
        return self._chats.add_chat(platform)

    def _ask(self, target, delay_s, started):
        self._time.sleep(delay_s)
        story = self._new_story(target)
        self._inject_faults(story)
        try:
            pending = story.start(self._play.client)
        except askwire.RequestError:
            # Refusing to ask is one way to fail closed. It is counted apart from the asks.
            self._result.actions["request refused"] += 1
            self._play.errors.discard("RequestError")
            return
        started.append((story, pending))
        quorum = story.options["quorum"]
        for _ in range(self._random.randint(quorum, quorum + 2)):
            self._time.spawn(self._act, story)

    def _new_story(self, target):
        options = {
            "approval": True,
            "timeout_s": TIMEOUT_S,
            "quorum": self._random.choice(self._theme.quorums),
        }
        story = Story(self._chats, next(self._names), target, options, stale=self._cast.stale)
        if self._chance(self._theme.responders):
            story.allowed, options["responders"] = self._cast.pick_entries(max(options["quorum"], 2))
        if self._chance(self._theme.exclude):
            story.excluded, options["exclude"] = self._cast.pick_entries(1)
        # A WhatsApp chat has one person, so a quorum needs a second chat.
        needs_more_people = target.startswith("whatsapp") and options["quorum"] > 1
        escalates = needs_more_people or self._chance(self._theme.escalate)
        if escalates and (second := self._new_chat()) != target:
            options["escalate"] = [(self._random.choice([0, 3]), second)]
        if self._chance(self._theme.form):
            options["form"] = FORM
        # Slack shows any question in one message.
        elif not target.startswith("slack") and self._chance(self._theme.long_question):
            story.lines = tuple(f"{story.name}? Step {n:02} ".ljust(99, "x") for n in range(40))
            # On WhatsApp a question in parts cannot be approved without them.
            self._chats.whatsapp.receipts = True
        return story

    def _inject_faults(self, story):
        platform = story.target.partition(":")[0]
        if story.lines and self._chance(0.7):
            status = self._random.choice([429, 429, 502])
            self._chats.fail(platform, POST_METHODS[platform], status, headers={"Retry-After": "5"}, skip=1)
        if self._chance(0.15):
            how, place = self._random.choice(
                [
                    # Answers then arrive before the post call has returned.
                    ("stall after", f"lifecycle {platform}:{POST_METHODS[platform]}"),
                    ("stall before", "webhook dynamodb:PutItem ask"),
                    ("error after", "webhook dynamodb:PutItem ask"),
                ]
            )
            self._play.door.faults.append(Fault(how, place, seconds=2))

    def _act(self, story):
        """Have one person make one move: at once, while the ask is open, or around its deadline."""
        [period] = self._random.choices([(0.2, 1), (1, 12), (TIMEOUT_S - 1, TIMEOUT_S + 3)], [2, 7, 1])
        self._time.sleep(self._random.uniform(*period))
        if not (shown := [target for target in story.targets if story.questions(target)]):
            return
        person = moves.Person(story, self._random.choice(shown), self._cast, self._random)
        for attempt in moves.play(self._theme.pick_move(self._random), person):
            self._result.actions[attempt.how] += 1
            for _ in range(2 if self._chance(0.05) else 1):
                self._time.spawn(self._deliver, attempt, self._random.choice(WEBHOOK_DELAYS_S))
            self._time.sleep(self._random.uniform(0.5, 2))

    def _deliver(self, attempt, delay_s):
        self._time.sleep(delay_s)
        attempt.send(self._time.time)

    def _check(self, story, pending):
        outcome = self._read_outcome(pending.id)
        assert outcome.status != "pending", f"{story.name} of round {self._seed} never ended"
        verdict = "approved" if outcome.approved else "rejected"
        self._result.outcomes[verdict if outcome.status == "reply" else outcome.status] += 1
        # An ask that ended as it started has no deadline.
        deadline = pending.deadline.timestamp() if pending.status == "pending" else 0
        for problem in consent.violations(
            story, outcome.to_dict(), deadline=deadline, readable_until=deadline - 2
        ):
            heading = f"Round {self._seed}, {story.name}: {problem}"
            details = [story.options, f"stale: {story.stale}", outcome.to_dict(), *story.attempts]
            self._result.violations.append("\n    ".join(map(str, [heading, *details])))

    def _read_outcome(self, ask_id):
        self._connection.may_cross = True
        try:
            return self._reader.get(ask_id)
        except askwire.Unavailable:
            return self._reader.get(ask_id)

    def _chance(self, probability):
        return self._random.random() < probability


class _SharedConnection:
    """A session that sometimes returns the response to the previous call.

    That happens when two processes read from one socket after a fork. `may_cross` allows it once.
    """

    def __init__(self, session, random):
        self._lambda, self._session, self._random = session.client("lambda"), session, random
        self._previous = None
        self.may_cross = False

    def client(self, service, **options):
        if service == "lambda":
            return SimpleNamespace(invoke=self._invoke)
        return self._session.client(service, **options)

    def _invoke(self, **request):
        crosses = self.may_cross and self._previous and self._random.random() < 0.1
        answered, self._previous, self.may_cross = self._previous if crosses else request, request, False
        return self._lambda.invoke(**answered)
