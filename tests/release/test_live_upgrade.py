"""A stack of version 0.1.0 is updated while it works, and its callers and agents are not."""

import json

import pytest

from askwire import Client, File, _app
from askwire._operator.stack import Stack
from askwire._rules.asks.ask import ref_of
from askwire._rules.chats.targets import CHAT_PLATFORMS
from askwire._store.asks import Asks
from askwire.sandbox._emulator import deploy
from tests.release import first_release
from tests.support import PATIENT_S, WAIT_S, eventually

NAME = "upgraded"
AGENT = f"{NAME}-agent-helper"
FUNCTIONS = [f"{NAME}-{each}" for each in ("api", "webhook", "lifecycle", "conversation", "recovery")]


@pytest.mark.long
def test_work_that_is_open_during_an_upgrade_is_finished_with_the_old_client(box, tmp_path):
    release = first_release.extract(tmp_path / "old")
    with first_release.program(release, box.env) as old:
        scene = Scene(box, old)
        scene.deploy(release)
        stories = [story(scene) for story in (asks, a_quorum, keys, the_config, mail, conversations)]
        for story in stories:
            next(story)
        running = scene.executions("RUNNING")
        assert {arn.split(":")[-2] for arn in running} == {f"{NAME}-ask", f"{NAME}-conversation"}

        scene.update(_app.write_app(tmp_path / "new"))

        assert scene.executions("RUNNING") == running
        for story in stories:
            next(story, None)
        a_new_feature_works(scene)
        scene.check_that_all_ended_well(running)


# Each story runs up to its `yield` before the upgrade, and on from there after it.


def asks(scene):
    questions = {platform: scene.start(platform, choices=["eu", "us"]) for platform in CHAT_PLATFORMS}
    typed, typed_question = scene.start("telegram")
    unwanted, unwanted_question = scene.start("slack", approval=True)
    scene.old("(waiting := threads.submit(client.wait, id))", id=typed)
    yield
    for id, question in questions.values():
        question.press("us")
        assert scene.old("client.wait(id).choice", id=id) == "us"
    typed_question.reply("Tomorrow")
    assert scene.old("waiting.result().text") == "Tomorrow"
    assert scene.old("client.cancel(id).status", id=unwanted) == "cancelled"
    eventually(lambda: not unwanted_question.buttons)


def a_quorum(scene):
    id, question = scene.start("release", approval=True, quorum=2, responders=["group:oncall"])
    question.press("Approve", user="ana")
    eventually(lambda: question.edited)
    yield
    for user in ("ana", "cy"):
        question.press("Approve", user=user)
        assert scene.old("client.get(id).status", id=id) == "pending"
    question.press("Approve", user="ben")
    outcome = scene.old("client.wait(id)", id=id)
    assert (outcome["approved"], [vote["by"]["name"] for vote in outcome["votes"]]) == (True, ["ana", "ben"])


def keys(scene):
    chat = scene.chats.chat(scene.chats.add_chat("slack"))
    start = (
        f"client.start(target, 'Deploy?', {PATIENT_S}, approval=True, context={{'build': 42}}, key='k').id"
    )
    send = "client.send(target, 'Built', key='sent').id"
    before = [scene.old(call, target=chat.target) for call in (start, send)]
    question = scene.post_in(chat, "Deploy?")
    yield
    assert [scene.old(call, target=chat.target) for call in (start, send)] == before
    question.press("Reject")
    assert scene.old("client.wait(id).approved", id=before[0]) is False
    assert len([message for message in chat.messages if message.from_bot]) == 2


def the_config(scene):
    yield
    assert scene.old("client.ask('slack:#exec', 'Anyone?').reason") == "policy"
    id, question = scene.start("release", approval=True, responders=["group:oncall"])
    for user in ("cy", "ben"):
        question.press("Approve", user=user)
    assert scene.old("client.wait(id).by.name", id=id) == "ben"


def mail(scene):
    scene.old("(writer := client.register('writer')), (reader := client.register('reader', 'Keeps records'))")
    scene.old("writer.send('agent:reader', 'Unread')")
    id = scene.old(f"writer.start('agent:reader', 'Which quarter?', {PATIENT_S}).id")
    scene.until_waiting(id)
    yield
    note, question = scene.old("client.mailbox(reader.key).read_inbox()")
    assert (note["text"], question["text"]) == ("Unread", "Which quarter?")
    scene.old("reader.send('agent:writer', 'Q3', in_reply_to=id)", id=question["id"])
    assert scene.old("writer.wait(id).text", id=id) == "Q3"
    assert scene.old("[agent.name for agent in client.search_agents('records').agents]") == ["reader"]


def conversations(scene):
    """One agent waits inside its turn, and one has ended its turn with an ask open."""
    waiting, paused = (scene.chats.chat(scene.chats.add_chat("telegram", direct=True)) for _ in range(2))
    paused.say("/use helper start Later?")
    later = scene.post_in(paused, "Later?")
    waiting.say("/use helper ask Which?")
    which = scene.post_in(waiting, "Which?")
    eventually(lambda: len(scene.executions("RUNNING", machines=["conversation"])) == 1)
    yield
    which.reply("that one")
    scene.post_in(waiting, "Heard that one")
    later.reply("now")
    scene.post_in(paused, "Went on after now")
    waiting.say("more")
    scene.post_in(waiting, "Did more")


def a_new_feature_works(scene):
    """A file needs the new code, the new bucket and the roles' new permissions."""
    client = Client(NAME, session=scene.caller)
    ask = client.start("slack", "The log?", PATIENT_S)
    scene.post_in(scene.chats.chat("slack"), "The log?").reply("Here", files=[File("log.txt", "fine")])
    assert client.download(client.wait(ask.id).files[0]) == b"fine"
    assert scene.old("client.get(id).text", id=ask.id) == "Here"


class Scene:
    def __init__(self, box, old):
        self.box, self.old, self.chats, self.emulator = box, old, box._chats, box._emulator
        self.stack = Stack(NAME, box.session)
        self.step_functions = self.stack.client("stepfunctions")
        self.asked = 0

    def deploy(self, release):
        """Deploy, connect and configure with the release's own code."""
        self.outputs = deploy(self.box.session, release / "template.yaml", NAME)
        wiring = {name: self.outputs[name] for name in ("CallerPolicyArn", "LayerArn")}
        self.box.deploy(release / "tests/security/agent/template.yaml", {"AskwireStack": NAME, **wiring})
        self.chats.connect_all(self.outputs)
        self.old("(stack := Stack(name))", name=NAME)
        for platform in CHAT_PLATFORMS:
            stored = f"import_module('askwire._channels.{platform}.api').Credentials(**given).model_dump()"
            self.old(f"stack.put_secret('{platform}', {stored})", given=self.chats.credentials(platform))
        config = {
            **self.chats.default_config(),
            "aliases": {"release": "slack:#ops"},
            "people": {"ana": [self.chats.person("ana", "slack")]},
            "groups": {"oncall": ["person:ana", self.chats.person("ben", "slack")]},
            "agents": {"helper": {"function": AGENT, "description": "Helps", "start": "anyone"}},
        }
        self.old("stack.apply_config(config)", config=config)

        self.caller = self.emulator.session_with(self._copy_of_caller_policy(), user="old-caller")
        key = self.caller.get_credentials()
        self.old(
            "(client := askwire.Client(name, session=boto3.Session(*key)))",
            key=[key.access_key, key.secret_key],
        )

    def update(self, template):
        outputs = deploy(self.box.session, template, NAME, update=True)
        assert {name for name, value in self.outputs.items() if outputs[name] != value} == {"LayerArn"}

    def start(self, target, **options):
        """Return the id of an ask whose execution waits, and its question."""
        self.asked += 1
        text = f"Question {self.asked}?"
        id = self.old(
            f"client.start(to, text, {PATIENT_S}, **options).id", to=target, text=text, options=options
        )
        return id, self.post_in(self.chats.chat(self.until_waiting(id).chat.address), text)

    def until_waiting(self, id):
        def posted():
            ask = Asks(self.stack.table).get(ref_of(id))
            return ask.token and ask.deliveries[0].state == "posted" and ask.deliveries[0]

        return eventually(posted, timeout_s=WAIT_S)

    def post_in(self, chat, text):
        def posts():
            return [message for message in chat.messages if message.from_bot and text in message.text]

        return eventually(posts, timeout_s=WAIT_S)[0]

    def executions(self, status, machines=("ask", "conversation")):
        prefix = f"arn:aws:states:us-east-1:000000000000:stateMachine:{NAME}"
        found = (
            self.step_functions.list_executions(stateMachineArn=f"{prefix}-{machine}", statusFilter=status)
            for machine in machines
        )
        return {each["executionArn"] for page in found for each in page["executions"]}

    def check_that_all_ended_well(self, running):
        """Recovery would hide a failed execution from callers, so look at the executions themselves."""
        self.chats.flush()
        self.emulator.drain(WAIT_S)
        assert running <= self.executions("SUCCEEDED")
        assert self.executions("FAILED") | self.executions("ABORTED") == set()
        lines = [line for function in FUNCTIONS for line in self.emulator.logs(function)]
        assert [line for line in lines if '"level":"ERROR"' in line or "Traceback" in line] == []
        assert [
            call for call in self.emulator.iam_calls() if NAME in call.resource and not call.allowed
        ] == []
        self.emulator.retire_workers(*FUNCTIONS, AGENT)

    def _copy_of_caller_policy(self):
        """The stack's own policy would be updated with it."""
        iam, arn = self.stack.client("iam"), self.outputs["CallerPolicyArn"]
        version = iam.get_policy(PolicyArn=arn)["Policy"]["DefaultVersionId"]
        document = iam.get_policy_version(PolicyArn=arn, VersionId=version)["PolicyVersion"]["Document"]
        return iam.create_policy(PolicyName="old-caller", PolicyDocument=json.dumps(document))["Policy"][
            "Arn"
        ]
