"""Runs callers and people against the simulated stack, and checks the results."""

import json
from types import SimpleNamespace

from askwire import Client
from askwire._rules.asks.ask import ref_of
from askwire._rules.config.config import Config
from askwire._store.approvals import Approvals
from askwire.sandbox._chats.webhooks import PLATFORM_TIMEOUT_S
from tests.reliability.audit import audit
from tests.reliability.sim import World
from tests.reliability.sim.aws import STACK
from tests.reliability.stories import Story

# What an injected fault, or a step that asks to be run again, may surface as. Anything else is a bug.
EXPECTED_ERRORS = {
    *(
        "ClientError",
        "SecretsUnavailable",
        "Transient",
        "RateLimited",
        "Ambiguous",
        "NotConnected",
        "RetryWebhook",
    ),
    *("Unavailable", "NotClosedYet", "GaveUp", "NotApproved"),
}


class NeverShown(Exception):
    """The question did not reach the chat, so nobody can go on to answer it."""


class Play(World):
    def __init__(self):
        super().__init__()
        self.stories = []
        # How long after its answer or its deadline an outcome may take to reach everyone.
        self.grace_s = 5

    @property
    def session(self):
        """What a caller's client reaches the stack through."""
        return SimpleNamespace(client=self._caller_client)

    def act_as(self, caller):
        self.client = Client(STACK, caller=caller, session=self.session)

    def configure(self, config):
        self.operator.config.put(Config.parse(self.chats.default_config() | config))

    def story(self, target, *, allowed=None, gate=None, **options):
        """Prepare an ask. It has a task token, so that the callback to a workflow is checked too."""
        name = f"Question {len(self.stories) + 1}"
        options = {"timeout_s": 60, "task_token": f"token of {name}", **options}
        self.stories.append(Story(self.chats, name, target, options, allowed, gate=gate))
        return self.stories[-1]

    def ask(self, target, **options):
        story = self.story(target, **options)
        story.start(self.client)
        return story

    def see(self, story, target=None):
        """Wait for the question to appear."""
        for pause_s in [0.01] * 50 + [0.5] * 2 * story.options["timeout_s"]:
            if questions := story.questions(target or story.target):
                return questions[0]
            self.time.sleep(pause_s)
        raise NeverShown

    def answer(self, story, says, *, user="ana", how="press", target=None, after_s=1, **content):
        """Answer as a person would, who tries again if their app shows an error."""
        self.see(story, target)
        for pause_s in (after_s, 3):
            self.time.sleep(pause_s)
            attempt = story.attempt(target or story.target, user, says, how=how, **content)
            attempt.send(self.time.time)
            if attempt.acknowledged_at:
                break
        return attempt

    def record(self, story):
        return self.history[min(story.ids)][-1]

    def executions(self, story):
        ref = ref_of(min(story.ids))
        return [each for name, each in self.machine.executions.items() if name.startswith(ref)]

    def check(self):
        """Let everything finish, with no help from any caller, and check each ask against the promises."""
        self.check_stack()
        assert len(self.history) == len(self.stories), "an ask was made that no caller knows of"
        for story in self.stories:
            self._check(story)

    def check_stack(self):
        """Let everything finish, and check what must hold whatever was asked."""
        self.time.run()
        assert self.errors <= EXPECTED_ERRORS, self.errors
        assert not self.aws.denied, self.aws.denied
        assert not self.dead_letters, "work was given up on"
        for slow in self.chats.slow_webhooks():
            own_s = slow.took_s - self.door.stalled_s("webhook", slow.sent_at, slow.sent_at + slow.took_s)
            assert own_s <= PLATFORM_TIMEOUT_S, f"a {slow.platform} webhook took {slow.took_s:.1f} s"

    def _check_use(self, story, record):
        """Check that an ask at a gate was used once at most, and that its record and question say so."""
        assert len(story.redeemed_under) <= 1, "an approval was used twice"
        assert not story.redeemed_under or record.redemption, "a redemption was lost"
        assert not record.redemption or record.outcome.approved, "what was not approved was used"
        [row] = [row for row in Approvals(self.operator.table).since(None) if row["id"] == record.id]
        assert (row["outcome"] == "approved", row["gate"]) == (record.outcome.approved, story.gate)
        assert bool(row["redeemed_at"]) == bool(record.redemption), "the record is out of date"
        if record.deliveries[0].state == "posted" and story.target != "whatsapp":
            assert ("used at" in story.questions(story.target)[0].text) == bool(record.redemption)

    def _check(self, story):
        record, last = self.record(story), self.executions(story)[-1]
        events = [event["outcome"] for event in self.aws.events if event["outcome"]["id"] == record.id]
        told = self.aws.told[story.options["task_token"]]
        published = self.operator.outcomes.read(record.id)
        assert events, "no event announced the outcome"
        assert told, "the caller's workflow was never told"
        assert published is not None, "the outcome was never published"
        assert last.status == "SUCCEEDED" or record.told, "its execution never finished"

        outputs = [each.output for each in self.executions(story) if each.status == "SUCCEEDED"]
        summary = {"status": published.status, "approved": published.approved}
        assert all(each == summary for each in outputs), "an execution ended with another outcome"

        story.known_at = max(self.aws.published_at[record.id], told[0][0])
        story.outcomes += [
            *events,
            published.to_dict(),
            *(json.loads(text) for _, _, text in told),
            *(version.outcome.to_dict() for version in self.history[record.id] if version.ended),
        ]
        findings = audit(story, record, grace_s=self.grace_s)
        assert not findings, findings
        if story.gate:
            self._check_use(story, record)
        went_on = {succeeded for _, succeeded, _ in told}
        assert went_on == {record.outcome.approved or not record.approval}, "a workflow was misled"
