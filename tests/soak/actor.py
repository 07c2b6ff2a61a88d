"""The caller of one ask, and the people who answer it."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import partial

from askwire import Pending
from askwire._rules.asks.ask import ref_of
from tests.reliability.people import moves
from tests.reliability.people.themes import Theme
from tests.reliability.stories import Story

# How long anything may take before it counts as never having happened.
PATIENCE_S = 120


class Actor:
    def __init__(self, soak, number):
        self._soak = soak
        self._name = f"Question {number}"
        self.random = random.Random(f"{soak.seed}/{number}")
        self.platform = soak.platforms[number % len(soak.platforms)]
        self.story = None

    def some(self, items):
        return self.random.sample(items, self.random.randint(1, len(items)))

    def any_chat(self):
        return self.random.choice(self._soak.targets[self.platform])

    def group(self, unlike=None):
        """A chat with several people in it, which WhatsApp does not have."""
        own = self._soak.targets[self.platform]
        fitting = [each for each in self._soak.groups if each != unlike and (unlike or each in own)]
        return self.random.choice(fitting or self._soak.groups)

    def new_group(self):
        """A chat of its own, on a platform where people can type to each other."""
        return self._soak.chats.add_chat(self.random.choice(["slack", "telegram"]))

    def private_chat(self):
        return self._soak.chats.add_chat(self.platform, direct=True)

    def ask(self, target=None, *, allowed=None, **options):
        """Start the ask, sometimes twice at once, and wait until the chats show it or never will."""
        options = {"timeout_s": 3600, **options}
        self.story = story = Story(self._soak.chats, self._name, target or self.any_chat(), options, allowed)
        with self._soak.starting:
            self._soak.inject_faults(self.random)
            starts = [partial(story.start, self._soak.client)] * self.random.choice([1, 1, 1, 2])
            self.deadline = _at_once(starts)[0].deadline.timestamp()
            # Only so many are on their way at once, so that the machine's own queues don't make asks late.
            self._wait_for(lambda: story.questions(story.target), 2)
        if not self._wait_for(self._is_delivered_or_never_will_be, PATIENCE_S):
            self._soak.stuck.append(story)
        return story

    def linger(self):
        """Stay open until enough other asks are."""
        self._soak.crowd.join()

    def answer(self, *answers, cancel=False, queue=True):
        """Deliver the answers' webhooks in any order, all at once, and some of them twice."""
        story = self.story
        shown = [target for target in story.targets if story.questions(target)]
        with self._soak.answering if queue else nullcontext():
            acts = []
            for user, says, how in answers if shown else ():
                # An ask that has timed out before its post returned never shows a button.
                if how != "press" or story.questions(shown[0])[0].buttons:
                    attempt = story.attempt(self.random.choice(shown), user, says, how=how)
                    acts += [partial(attempt.send, time.time)] * self.random.choice([1, 1, 2])
            self.random.shuffle(acts)
            with self._watching():
                _at_once(acts + [partial(story.cancel, self._soak.client)] * cancel)

    def behave(self, times):
        """Have some of the soak's cast make their moves, all at once."""
        story, cast = self.story, self._soak.cast
        story.stale = cast.stale

        def make_a_move(random):
            person = moves.Person(story, story.target, cast, random)
            for attempt in moves.play(Theme().pick_move(random), person):
                attempt.send(time.time)

        randoms = [random.Random(self.random.random()) for _ in range(times)]
        with self._soak.answering, self._watching():
            _at_once([partial(make_a_move, each) for each in randoms if story.questions(story.target)])

    def finish(self):
        """Get the outcome as a caller does. Then one webhook comes yet again."""
        story = self.story
        # If a chat was never reached, or a vote was not acknowledged, it would stay open for an hour.
        with self._watching():
            if isinstance(story.note(self._soak.client.wait(min(story.ids), 3)), Pending):
                story.cancel(self._soak.client)
        story.known_at = story.known_at or time.time()
        if story.attempts and self.random.random() < 0.3:
            self.random.choice(story.attempts).send(time.time)

    @contextmanager
    def _watching(self):
        """Note when the outcome comes, by the reads that a blocking caller would be making meanwhile."""
        story, done = self.story, threading.Event()

        def watch():
            while not story.known_at:
                last = done.wait(0.1)
                if self._soak.outcomes.read(min(story.ids)) is not None:
                    story.known_at = time.time()
                if last:
                    break

        with ThreadPoolExecutor(1) as thread:
            watching = thread.submit(watch)
            try:
                yield
            finally:
                done.set()
            watching.result()

    def _is_delivered_or_never_will_be(self):
        story = self.story
        if all(story.questions(target) for target in story.targets):
            return True
        record = self._soak.asks.get(ref_of(min(story.ids)))
        return record.ended or all(
            delivery.state not in ("queued", "posting") for delivery in record.deliveries
        )

    def _wait_for(self, condition, timeout_s):
        give_up_at, pause_s = time.monotonic() + timeout_s, 0.05
        while not (holds := condition()) and time.monotonic() < give_up_at:
            time.sleep(pause_s := min(pause_s * 1.5, 1))
        return holds


def _at_once(acts):
    with ThreadPoolExecutor(max(len(acts), 1)) as threads:
        return list(threads.map(lambda act: act(), acts))
