"""Answers, talk, edits, cancels, redemptions, retries, deadlines and stopped executions, in any order.

Each action is a task of its own, and tasks take turns around every outside call, so a write is
often made on a read that is no longer true. A failure prints the steps, and the seed that replays them.
"""

import os
import random
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from askwire import Unavailable
from tests.reliability import guards
from tests.reliability.people import moves
from tests.reliability.people.cast import Cast
from tests.reliability.play import Play
from tests.reliability.sim import Fault
from tests.reliability.stories import PLATFORMS, USERS, config_for, gate_in

pytestmark = pytest.mark.slow

SEED = int(os.environ.get("RACES_SEED", "1"))
EXAMPLES = int(os.environ.get("RACES_EXAMPLES", "100"))
GROUP = "telegram:-1002000"

KINDS = [
    {"approval": True, "quorum": 2, "escalate": [(1, GROUP)], "remind_every_s": 8},
    {"approval": True, "quorum": 3, "escalate": [(0, GROUP)]},
    {"approval": True, "allowed": ["ana"]},
    {"choices": ["eu", "us"], "allowed": ["ana", "ben"]},
    {},
    {"approval": True, "gate": "prod", "subject": "v42", "allowed": ["ana", "ben"]},
]
# Where a function can be held up, for others to overtake it.
PLACES = ["webhook dynamodb:PutItem ask", "api dynamodb", "lifecycle dynamodb:PutItem ask", "SendTask"]
PLACES += [f"lifecycle {platform}" for platform in PLATFORMS]
PAUSES_S = st.sampled_from([0, 0, 0.01, 0.03, 0.3, 2])
ANY = st.integers(0, 5)
# Each is (who, what they say, in which chat, how often it is delivered).
ANSWERS = st.lists(
    st.tuples(st.sampled_from(USERS[::-1]), ANY, ANY, st.integers(1, 2)), min_size=1, max_size=3
)
WHEN = st.sampled_from(["now", "now", "just in time", "just too late"])


class Races(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.play = Play().__enter__()
        self.stops = 0

    def soon(self, action, *args, then_s):
        def act():
            with suppress(Unavailable):
                action(*args)

        self.play.time.spawn(act)
        self.play.time.run(then_s)

    def new_story(self, kind):
        story = self.play.story(self.platform, timeout_s=20, **kind)
        story.stale = self.cast.stale
        return story

    def pick(self, number):
        started = [story for story in self.play.stories if story.ids]
        return started[-1 - number // 4 % len(started)]

    @initialize(
        platform=st.sampled_from(PLATFORMS),
        kind=st.sampled_from(KINDS),
        twins=st.booleans(),
        first_answers=st.tuples(ANSWERS, WHEN) | st.none(),
        stale=st.sampled_from([(), (), (), ("cy",)]),
        cast_seed=ANY,
    )
    def ask(self, platform, kind, twins, first_answers, stale, cast_seed):
        self.platform = platform
        self.cast = Cast(self.play.chats, random.Random(cast_seed), stale=stale)
        self.play.configure(config_for(self.play.chats) | self.cast.config | gate_in(platform))
        if "gate" in kind:
            self.play.act_as("ci")
        story = self.new_story(kind)
        if twins:
            self.soon(story.start, self.play.client, then_s=0)
        story.start(self.play.client)
        # Hypothesis leaves out whole rules at random, and most of what can go wrong needs an answer.
        if first_answers:
            self.answer_at_once(0, *first_answers, then_s=0)

    @rule(kind=st.sampled_from(KINDS), then_s=PAUSES_S)
    def ask_again_in_the_same_chat(self, kind, then_s):
        if len(self.play.stories) < 2 and ("gate" not in kind or self.play.stories[0].gate):
            self.soon(self.new_story(kind).start, self.play.client, then_s=then_s)

    @rule(which=ANY, answers=ANSWERS, when=WHEN, then_s=PAUSES_S)
    def answer_at_once(self, which, answers, when, then_s):
        story, time = self.pick(which), self.play.time
        for _ in range(100):
            if shown := [target for target in story.targets if story.questions(target)]:
                break
            time.run(0.005)
        if when != "now":
            offset_s = -0.005 if when == "just in time" else 0.001
            time.run(max(self.play.record(story).deadline + offset_s - time.now, 0))
        for user, what, where, deliveries in answers if shown else ():
            target = shown[where % len(shown)]
            says, how = _ways_to_answer(story)[what]
            # Buttons that were never there cannot be pressed, and Discord takes nothing else.
            with suppress(LookupError):
                attempt = story.attempt(target, user, says, how=how)
                for _ in range(deliveries):
                    time.spawn(attempt.send, time.time)
        time.run(then_s)

    @rule(which=ANY, move=st.sampled_from(list(moves.MOVES)), choices=ANY, gap_s=PAUSES_S, then_s=PAUSES_S)
    def behave_as_people_do(self, which, move, choices, gap_s, then_s):
        story, time = self.pick(which), self.play.time
        shown = [target for target in story.targets if story.questions(target)]
        # A message that quotes nothing is a fair answer to an open question of another kind.
        concerned = self.play.stories if move in moves.UNQUOTED else [story]
        if shown and all(each.options.get("approval") for each in concerned):
            person = moves.Person(story, shown[choices % len(shown)], self.cast, random.Random(choices))
            for attempt in list(moves.play(move, person)):
                self.soon(attempt.send, time.time, then_s=gap_s)
        time.run(then_s)

    @rule(which=ANY, number=ANY, then_s=PAUSES_S)
    def redeliver(self, which, number, then_s):
        if attempts := self.pick(which).attempts:
            self.soon(attempts[number % len(attempts)].send, self.play.time.time, then_s=then_s)

    @rule(which=ANY, call=st.sampled_from(["retry", "get", "cancel"]), then_s=PAUSES_S)
    def call_the_api(self, which, call, then_s):
        story, client = self.pick(which), self.play.client
        calls = {"retry": story.start, "cancel": story.cancel}
        self.soon(calls.get(call, lambda _: story.note(client.get(min(story.ids)))), client, then_s=then_s)

    @rule(which=ANY, keys=st.lists(st.sampled_from("abc"), min_size=1, max_size=4), then_s=PAUSES_S)
    def redeem_at_once(self, which, keys, then_s):
        story = self.pick(which)
        for key in keys if story.gate else ():
            self.soon(story.redeem, self.play.client, key, then_s=0)
        self.play.time.run(then_s)

    @rule(
        place=st.sampled_from(PLACES),
        how=st.sampled_from(["stall before", "stall after", "repeat", "die after", "error after"]),
        skip=st.integers(0, 2),
        seconds=st.sampled_from([0.05, 1, 3]),
    )
    def inject_a_fault(self, place, how, skip, seconds):
        if len(self.play.door.faults) < 4 and (how != "repeat" or "dynamodb" in place):
            self.play.door.faults.append(Fault(how, place, skip, seconds=seconds))
            self.play.grace_s += 5

    @rule(which=ANY, then_s=PAUSES_S)
    def stop_the_execution(self, which, then_s):
        if self.stops < 2 and (executions := self.play.executions(self.pick(which))):
            self.stops += 1
            self.soon(self.play.machine.stop, executions[-1], then_s=then_s)

    @rule(which=ANY, then_s=PAUSES_S)
    def run_a_step_twice(self, which, then_s):
        """Lambda can run a step while Step Functions, having heard nothing, already runs it again."""
        event = {"step": "advance", "ref": self.play.record(self.pick(which)).ref}
        self.soon(self.play.invoke_and_forget, "lifecycle", event, then_s=then_s)

    @invariant()
    def an_outcome_never_changes(self):
        for versions in self.play.history.values():
            outcomes = [each.state.to_json() for each in versions]
            first = next((n for n, each in enumerate(versions) if each.ended), len(versions))
            assert len(set(outcomes[first:])) <= 1, "an outcome changed"

    def teardown(self):
        try:
            self.play.check()
        finally:
            self.play.close()


def _ways_to_answer(story):
    if story.options.get("approval"):
        return [*[("Approve", "press")] * 3, ("yes", "reply"), ("Reject", "press"), ("yes, but", "reply")]
    if choices := story.options.get("choices"):
        return [*[(choice, "press") for choice in choices] * 2, (choices[0], "reply"), ("mars", "reply")]
    return [(f"Answer {number} to {story.name}", "reply") for number in range(6)]


def race(examples, *, shrink):
    chosen = settings(
        max_examples=examples,
        stateful_step_count=12,
        deadline=None,
        database=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate, *[Phase.shrink] * shrink],
    )
    try:
        run_state_machine_as_test(seed(SEED)(lambda: Races()), settings=chosen)
    except Exception as error:
        error.add_note(f"Replay with: RACES_SEED={SEED} RACES_EXAMPLES={examples} pytest {__file__}")
        raise


def test_no_interleaving_breaks_a_promise():
    race(EXAMPLES, shrink=True)


@pytest.mark.parametrize(
    "guard",
    [
        "the revision condition",
        "already ended",
        "the deadline",
        "who may answer",
        "already counted",
        "already voted",
        "the posting claim",
    ],
)
def test_a_missing_guard_is_caught(guard, monkeypatch):
    guards.REMOVE[guard](monkeypatch)

    # The search ends at the first catch, so the large bound only makes a miss all but impossible.
    with pytest.raises(AssertionError, match=r"Finding|an outcome changed") as caught:
        race(3_000, shrink=False)

    assert f"RACES_SEED={SEED}" in caught.value.__notes__[-1]
