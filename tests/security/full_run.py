"""One run through every feature, in which all that anyone says holds a marker.

A permission that only a race would use is made certain: a step waits until the execution holds its token.
"""

import json
import secrets
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, NamedTuple

from pydantic import BaseModel

from askwire import Client, File, RequestError, Unavailable
from askwire._operator import tokens as api_tokens
from askwire._rules.asks.ask import ALLOW, ref_of
from askwire._store.controls import Controls
from askwire._store.conversations import Conversations
from askwire.integrations import approval
from tests.asks.platforms import PLATFORMS
from tests.security import model
from tests.security.deployment import BEDROCK_MODEL, FUNCTIONS, NAME
from tests.support import eventually

MARKER = "zq7private"
PATIENCE_S = 60


def words(text):
    return f"{text} {MARKER}"


class Refund(BaseModel):
    note: str
    reason: Literal["damaged", "late"]


class Evidence(NamedTuple):
    iam_calls: list
    # By function, and by platform.
    logs: dict
    sent_to_chats: dict
    dead_letters: str
    # By kind: what grants something to whoever reads it.
    tokens: dict


class FullRun:
    def __init__(self, deployment):
        self.on, self.client, self.chats = deployment, deployment.client, deployment.chats
        self.model_key = f"key-{secrets.token_hex(16)}"
        self.api_token = api_tokens.new_secret()
        self.laptop = self.client.register("laptop")
        self.agent_keys = []
        self.script = []

    def play(self):
        self.on.emulator.warm(*(f"{NAME}-{function}" for function in FUNCTIONS), self.on.agent)
        self.on.stack.put_secret("model-default", {"api_key": self.model_key})
        with model.serving(self.script) as self.endpoint:
            self.configure()
            side_by_side = (
                self.dying,
                self.mail,
                self.routing,
                self.conversations,
                self.every_platform,
                self.approvals,
                self.files,
                self.forms,
                self.split_messages,
                self.grants,
                self.registered_agent,
                self.gates,
                self.workflows,
            )
            with ThreadPoolExecutor(len(side_by_side)) as threads:
                list(threads.map(lambda part: part(), side_by_side))
            # A fault strikes whichever call comes next, so these have the stack to themselves.
            self.refusals()
            self.recovery()
            self.failures()
            self.operating()
        self.chats.flush()
        self.on.emulator.drain(PATIENCE_S)

    def evidence(self):
        history, platforms = self.on.history(), self.chats.platforms
        asks = [json.loads(item["ask"]["S"]) for item in history if "ask" in item]
        conversations = [json.loads(item["conversation"]["S"]) for item in history if "conversation" in item]
        credentials = [pair for platform in platforms for pair in self.chats.credentials(platform).items()]
        tokens = {
            "a platform's secret": {
                value for name, value in credentials if name.endswith(("token", "secret"))
            },
            "a model's key": {self.model_key},
            "an API token": {self.api_token},
            # Without the part before the dot, which is a name.
            "an agent's key": {key.partition(".")[2] for key in (*self.agent_keys, self.laptop.key)},
            "a turn's secret": {secret.partition(".")[2] for secret in self.on.turn_secrets()},
            "a pairing code": {self.pairing_code},
            "an ask's id": {ask["id"] for ask in asks},
            "an execution's token": {record["token"] for record in asks + conversations if "token" in record},
            "a caller's token": {waiter["token"] for ask in asks for waiter in ask["waiters"]},
        }
        sent = {
            platform: json.dumps(
                [call.params for call in self.chats.calls(platform)]
                + [hook.response.text for hook in self.chats.webhooks(platform) if hook.response],
                default=repr,
            )
            for platform in platforms
        }
        letters = json.dumps(self.dead_letters(), default=str)
        return Evidence(self.on.emulator.iam_calls(), self.on.logs(), sent, letters, tokens)

    def configure(self, router_model="default", *, in_pages=False):
        agent = {"function": self.on.agent, "description": "Helps", "start": "anyone"}
        # Too many agents for the config's own item.
        spare = {f"spare{number}": {**agent, "start": []} for number in range(100 if in_pages else 0)}
        prices = {"input_price_usd": 1, "output_price_usd": 2}
        ana = [self.chats.person("ana", platform) for platform in self.chats.platforms]
        self.on.stack.apply_config(
            {
                **self.chats.default_config(),
                "aliases": {"release": "slack:#ops"},
                "people": {"ana": ana},
                "groups": {"oncall": ["person:ana", self.chats.person("ben", "slack")]},
                "callers": {"ci": {}},
                "gates": {"prod": {"target": "slack:ana@example.com", "responders": ["group:oncall"]}},
                "chats": {"telegram:-1002000": {"any_message": True}},
                "agents": {
                    "helper": {**agent, "daily_budget_usd": 5, "policy": {"deny": ["slack:#exec"]}},
                    "locked": {**agent, "start": [], "input": {"type": "object"}},
                    "laptop": {
                        "fingerprint": self.laptop.fingerprint,
                        "description": "Codes",
                        "start": "anyone",
                    },
                    **spare,
                },
                "models": {
                    "default": {"api": "openai", "model": "small", "endpoint": self.endpoint, **prices},
                    "nova": {"api": "bedrock", "model": BEDROCK_MODEL, **prices},
                },
                "router": {"model": router_model, "tools": {"delegate": "ask"}},
                "limits": {"min_remind_every_s": 1, "max_reminders": 1},
            }
        )

    # The parts

    def every_platform(self):
        for platform in self.chats.platforms:
            ask, question = self.start(platform, context=words("context"), links=[("Diff", link())])
            question.reply(words("Yes"))
            assert self.client.wait(ask.id).text == words("Yes")
            assert self.client.send(platform, words("Notice"), key=words(platform)).status == "sent"
        ask, question = self.start("telegram")
        self.on.invoke("api", {"op": "get", "id": ask.id, "signal": "0" * 32})
        question.chat.say(words("A bare answer"))
        assert self.client.wait(ask.id).status == "reply"
        ask, question = self.start("release", choices=[words("eu"), words("us")])
        question.reply(words("Neither"))
        question.chat.say(words("Chatter"))
        assert self.client.cancel(ask.id).status == "cancelled"
        question.reply(words("Too late"))

    def files(self):
        content = {"fields": {words("Label"): words("value")}, "code": words("code")}
        ask, question = self.start(
            self.chats.add_chat("slack"), **content, files=[File(words("name"), words("sent"))]
        )
        question.reply(words("Here"), files=[File(words("name"), words("received"))])
        assert self.client.download(self.client.wait(ask.id).files[0]) == words("received").encode()

    def forms(self):
        for platform in self.chats.platforms:
            values = {"note": words("note"), "reason": "late"}
            ask, question = self.start(self.private_chat(platform).target, form=Refund)
            question.submit(values)
            assert self.client.wait(ask.id).data == values
        proposed = Refund(note=words("proposed"), reason="late")
        ask, question = self.start(self.chats.add_chat("slack"), form=proposed, approval=True)
        question.submit({"note": words("edited")})
        assert self.client.wait(ask.id).edited

    def split_messages(self):
        """Telegram's apps send a long text in parts, and a reply of full length may be the first."""
        ask, question = self.start(self.private_chat("telegram").target)
        question.reply(words("long").ljust(4096, "g"))
        assert self.client.wait(ask.id).text.startswith(words("long"))

    def grants(self):
        chat = self.chats.chat(self.chats.add_chat("slack"))

        @approval.requires_approval(chat.target, client=self.client, grants=True)
        def drop(table: str):
            return table

        def two_calls():
            with approval.run():
                return [drop(words("first")), drop(words("second"))]

        with ThreadPoolExecutor() as threads:
            calls = threads.submit(two_calls)
            self.post_in(chat, "first").press(ALLOW)
            assert calls.result() == [words("first"), words("second")]
        grant = self.post_in(chat, "is allowed for the rest")
        grant.press("Revoke")
        eventually(lambda: not grant.buttons, timeout_s=PATIENCE_S)

    def registered_agent(self):
        """A person starts it, and later replies to one of its posts."""
        chat = self.private_chat("telegram")
        chat.say(words("/use laptop build"))
        (turn,) = self.laptop.wait_for_mail(PATIENCE_S)
        self.laptop.send(f"agent:{turn.sender}", words("Built"), in_reply_to=turn.id)
        self.post_in(chat, "Built")
        self.laptop.send(chat.target, words("News"))
        self.post_in(chat, "News").reply(words("Thanks"))
        assert [each.text for each in self.laptop.wait_for_mail(PATIENCE_S)] == [words("Thanks")]

    def approvals(self):
        ask, question = self.start(
            self.chats.add_chat("slack"),
            approval=True,
            quorum=2,
            responders=["group:oncall"],
            notify=["group:oncall"],
            remind_every_s=1,
            escalate=[(1, "telegram:-1002000:7"), (1, "agent:nobody")],
        )
        question.press("Approve", user="cy")
        question.press("Approve", user="ana")
        self.until(
            ask, lambda stored: stored.deliveries[2].state == "failed" and stored.deliveries[0].reminders
        )
        question.press("Approve", user="ben")
        assert self.client.wait(ask.id).approved

    def gates(self):
        ci = Client(NAME, caller="ci", session=self.on.stack.session)
        ask = ci.start("gate:prod", words("Deploy?"), subject=words("v42"))
        self.until(ask, lambda stored: stored.deliveries[0].state == "posted")
        messages = self.chats.chat("slack:ana@example.com").messages
        next(each for each in messages if "Gate prod" in each.text).press("Approve", user="ana")
        self.until(ask, lambda stored: stored.told)
        assert ci.redeem(ask.id, gate="prod", subject=words("v42")).approved
        self.until(ask, lambda stored: stored.recorded == stored.stage)

    def workflows(self):
        """Each kind of waiter is told at the end, and once more when it joins an ask that has ended."""
        for answer in ("yes", words("no: because")):
            target, key = self.chats.add_chat("slack"), secrets.token_hex(4)
            request = {"approval": True, "key": key}
            ask, question = self.start(target, **request, task_token=token())
            self.client.start(target, words("Question"), **request, callback_id=token())
            question.reply(answer)
            assert self.client.wait(ask.id).approved == (answer == "yes")
            self.until(ask, lambda stored: stored.told)
            for waiter in ("task_token", "callback_id"):
                assert (
                    self.client.start(target, words("Question"), **request, **{waiter: token()}).id == ask.id
                )

    def mail(self):
        writer, reader = (self.client.register(name, words("Bio")) for name in ("writer", "reader"))
        self.agent_keys += [writer.key, reader.key]
        assert self.client.search_agents(words("bio")).matched == 2
        ask = writer.start("agent:reader", words("Which quarter?"), remind_every_s=1)
        self.until(ask, lambda stored: stored.deliveries[0].reminders)
        question, _ = reader.read_inbox()
        reader.send("agent:writer", words("Q3"), in_reply_to=question.id)
        assert writer.wait(ask.id).text == words("Q3")
        assert writer.ask("agent:helper", words("sum")).text == words("Did sum")
        writer.send("agent:helper", words("note"))
        assert words("Did note") in [message.text for message in writer.wait_for_mail(PATIENCE_S)]
        assert writer.read_conversation("reader")
        orphan = writer.start("agent:reader", words("Still there?"))
        reader.unregister()
        assert self.client.wait(orphan.id).status == "no_route"

    def conversations(self):
        for platform in self.chats.platforms:
            chat = self.private_chat(platform)
            chat.say(words("/use helper greet"))
            self.post_in(chat, "Did greet")
        chat = self.private_chat("telegram")
        chat.say(words("/use helper start Later?"))
        self.post_in(chat, "Later?").reply(words("now"))
        self.post_in(chat, "Went on after now")
        chat.say(words("copy this"), files=[File("notes.txt", words("notes"))])
        self.post_in(chat, "Copied")
        eventually(lambda: any(message.from_bot and message.files for message in chat.messages))
        chat.say(words("fail badly"))
        self.post_in(chat, "failed")
        chat.say(words("/use locked open"))
        chat.next_message(PATIENCE_S)

    def routing(self):
        chat = self.private_chat("telegram")
        self.script += [
            model.calling("list_startable", query=words("helps")),
            model.calling("delegate", agent="helper", task=words("ask Which?")),
            model.calling("hand_over", agent="helper", note=words("fits")),
        ]
        chat.say(words("route this"))
        self.post_in(chat, "router wants").press("Approve")
        question = self.post_in(chat, "Which?")
        eventually(lambda: all(conversation.token for conversation in self.busy_conversations(chat)))
        question.reply(words("That one"))
        self.post_in(chat, "Did route this")

        chat = self.private_chat("telegram")
        chat.say(words("The model's server refuses this"))
        self.post_in(chat, "HTTP 400")
        self.configure(router_model="nova", in_pages=True)
        chat.say(words("Bedrock gets this"))
        self.post_in(chat, "AI-generated")

    def recovery(self):
        self.on.fail_once("api", "StartExecution")
        ask, question = self.start(self.chats.add_chat("slack"), approval=True, quorum=2)
        self.on.fail_once("webhook", "SendTaskFailure")
        question.press("Approve", user="ana")
        self.until(ask, lambda stored: stored.votes and stored.deliveries[0].shown == stored.stage)
        token = self.until(
            ask, lambda stored: stored.token and stored.alarm.set_at > stored.votes[0].at
        ).token
        self.on.kill("Machine", ref_of(ask.id))
        self.until(ask, lambda stored: stored.token != token)
        self.on.fail_once("webhook", "SendTaskSuccess")
        question.press("Approve", user="ben")
        assert self.until(ask, lambda stored: stored.told).outcome.approved

    def dying(self):
        """An ask and a conversation whose executions die until recovery gives up."""
        ask, _ = self.start(self.chats.add_chat("slack"))
        chat = self.private_chat("telegram")
        chat.say(words("/use helper ask Hold on?"))
        question = self.post_in(chat, "Hold on?")
        (conversation,) = self.busy_conversations(chat)
        for run in (1, 2, 3):
            self.on.kill("Machine", ref_of(ask.id), run)
            self.on.kill("ConversationMachine", conversation.ref, run)
        eventually(lambda: conversation.ref not in [each.ref for each in self.busy_conversations(chat)])
        question.reply(words("Never mind"))
        eventually(self.dead_letters, timeout_s=PATIENCE_S)
        self.client.cancel(ask.id)

    def refusals(self):
        for platform in self.chats.platforms:
            for signature in ("wrong", "missing"):
                body = {"text": words("Unsigned")}
                assert self.chats.deliver(platform, body, signature=signature).status_code == 401
            for body in ({"type": words("unknown"), "message": words("odd")}, words("{not JSON").encode()):
                assert self.chats.deliver(platform, body).status_code < 500
        for event in (
            {"op": words("nothing")},
            {"op": "ask", "target": "slack", "text": [words("list")], "task_token": token()},
            {"op": "ask", "target": "slack", "text": words("long") * 1000},
            {"op": "ask", "target": "slack", "text": words("Hi"), "choices": [words("twice")] * 2},
            {"op": "ask", "target": "slack", "text": words("Hi"), "links": [["Diff", words("no address")]]},
            {"op": "send", "target": "slack", "text": words("Hi"), "turn": f"{'0' * 20}.{token()}"},
            {"op": "read_inbox", "agent_key": self.agent_keys[1]},
            {"op": "get", "id": words("no id")},
        ):
            assert self.on.invoke("api", event)["errorType"] == RequestError.__name__
        assert self.client.ask("slack:#exec", words("Denied")).reason == "policy"
        assert self.client.ask("slack:#nowhere", words("Lost")).status == "no_route"

    def failures(self):
        unanswered = self.client.start(self.chats.add_chat("slack"), words("Anyone?"), timeout_s=1)
        assert self.client.wait(unanswered.id).status != "reply"
        for platform in PLATFORMS:
            # A proxy's error page may quote the request, with its text and its token.
            page = words(" ".join(self.chats.credentials(platform.name).values()))
            self.chats.fail(platform.name, platform.post, 502, page)
            assert self.client.send(platform.name, words("Notice")).status == "undelivered"
        self.chats.fail("telegram", "sendMessage", None)
        assert self.client.send("telegram", words("Notice")).status == "undelivered"
        self.chats.fail("slack", "chat.postMessage", 429, headers={"Retry-After": "1"})
        ask, question = self.start(self.chats.add_chat("slack"))
        self.on.fail_once("webhook", "PutItem")
        self.on.fail_once("lifecycle", "PutEvents")
        self.chats.fail("slack", "chat.update", None)
        question.reply(words("At last"))
        assert self.client.wait(ask.id).status == "reply"
        self.on.fail_once("api", "GetItem")
        assert self.on.invoke("api", {"op": "get", "id": ask.id})["errorType"] == Unavailable.__name__
        for function in ("lifecycle", "conversation", "recovery"):
            event = {"step": "wait", "ref": ref_of(ask.id), "token": token(), "alarm": words("wrong")}
            assert self.on.invoke(function, event)["errorType"] == "Failed"

    def operating(self):
        api_tokens.create(self.on.stack, "ci", self.api_token, expires_in_s=3600)
        self.pairing_code = self.on.stack.homes.new_code("telegram")
        chat = self.private_chat("telegram")
        chat.say(f"/start {self.pairing_code}")
        self.post_in(chat, "Paired")
        Controls(self.on.stack.table).set_killed("locked", True)
        Controls(self.on.stack.table).set_router_off(True)

    # Steps

    def start(self, target, **options):
        """An ask whose execution waits, and its question."""
        ask = self.client.start(target, words("Question"), 600, **options)
        delivery = self.until(
            ask, lambda stored: stored.token and stored.deliveries[0].state == "posted"
        ).deliveries[0]
        posts = self.chats.chat(delivery.chat.address).messages
        return ask, [post for post in posts if post.from_bot and words("Question") in post.text][-1]

    def until(self, ask, condition):
        def check():
            stored = self.on.asks.get(ref_of(ask.id))
            return condition(stored) and stored

        return eventually(check, timeout_s=PATIENCE_S)

    def private_chat(self, platform):
        return self.chats.chat(self.chats.add_chat(platform, direct=True))

    def post_in(self, chat, text):
        while text not in (post := chat.next_message(PATIENCE_S)).text:
            pass
        return post

    def busy_conversations(self, chat):
        table = self.on.stack.table
        store = Conversations(table, lambda: 0)
        conversations = (store.get(item["pk"].partition("#")[2]) for item in table.scan("conversation#"))
        return [
            conversation
            for conversation in conversations
            if conversation.turn and conversation.turn.principal.origin == chat.target
        ]

    def dead_letters(self):
        url = self.on.outputs["DeadLetterQueueUrl"]
        received = self.on.stack.client("sqs").receive_message(
            QueueUrl=url, VisibilityTimeout=0, MaxNumberOfMessages=10, MessageAttributeNames=["All"]
        )
        return received.get("Messages")


def token():
    return f"token{MARKER}{secrets.token_hex(8)}"


def link():
    return f"https://example.com/{MARKER}"
