"""`requires_approval` and grants, in the simulator."""

import contextvars
import inspect
from datetime import date
from pathlib import Path
from typing import Annotated, Literal

import pytest
from pydantic import Field

from askwire import NotApproved, RequestError
from askwire._operator import export
from askwire._rules.asks import approval_record, grants
from askwire.integrations import approval
from askwire.integrations._approver import Approver, Paused
from askwire.integrations._tool_call import ToolCall
from askwire.integrations.approval import requires_approval
from tests.reliability.play import Play

ALLOW = "Allow for this run"
PLATFORMS = ["slack", "telegram", "discord", "whatsapp"]


class Desk(Play):
    """A stack, and a guarded function whose calls run as tasks."""

    def guard(self, target="slack:#ops", *, chat=None, in_one_run=True, **options):
        self.chat, self.ran, self.refusals = self.chats.chat(chat or target), [], []

        @requires_approval(target, client=self.client, **options)
        def drop(name: str, rows: Annotated[int, Field(le=10)] = 1):
            self.ran.append((name, rows))

        if not options.get("grants") or not in_one_run:
            return drop
        with approval.run():
            context = contextvars.copy_context()
        return lambda *args: context.copy().run(drop, *args)

    def call(self, function, *args, **kwargs):
        """Start a call, and return its question, if it posts one."""

        def attempt():
            try:
                function(*args, **kwargs)
            except NotApproved as refusal:
                self.refusals.append(refusal)

        before = len(self.chat.messages)
        self.time.spawn(attempt)
        self.time.sleep(3)
        return next((each for each in self.chat.messages[before:] if "Reject" in each.buttons), None)

    def press(self, message, label, user="ana"):
        message.press(label, user=None if self.chat.platform == "whatsapp" else user)
        self.time.sleep(3)

    def grant(self):
        return next(each for each in self.chat.messages[::-1] if "is allowed for the rest" in each.text)

    def gate(self, **settings):
        people = [self.chats.person(name, "slack") for name in ("ana", "ben")]
        self.configure({"gates": {"prod": {"target": "slack:#ops", "responders": people, **settings}}})


@pytest.fixture
def desk():
    with Desk() as desk:
        yield desk
        desk.errors.discard("NotApproved")
        desk.check_stack()


def test_the_function_keeps_its_signature_and_docstring():
    async def refund(order: int, *, note: str = "") -> str:
        """Refund an order."""

    guarded = requires_approval("slack:#ops")(refund)

    assert inspect.signature(guarded) == inspect.signature(refund)
    assert (guarded.__name__, guarded.__doc__) == ("refund", "Refund an order.")
    assert inspect.iscoroutinefunction(guarded)


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"secret": ["pasword"]}, "secret: log_in has no argument 'pasword'.*'password'"),
        ({"secret": [print]}, "secret: must be a list of names"),
        ({"quorum": 0}, "quorum"),
        ({"subject": "mine"}, "subject: is not an option"),
        ({"client": "askwire"}, "client: must be"),
        ({"grants": "no"}, "grants: must be"),
    ],
)
def test_a_mistake_is_reported_where_the_function_is_defined(options, error):
    def log_in(password): ...

    with pytest.raises(RequestError, match=error):
        requires_approval("slack:#ops", **options)(log_in)


def test_edited_arguments_have_their_types_and_the_others_are_untouched(desk):
    desk.guard()
    got, rows = [], [1, 2]

    class Orders:
        @requires_approval("slack:#ops", client=desk.client, ignore=["connection"])
        def refund(self, on: date, /, why: Literal["late", "lost"], folder, rows, connection, **more):
            got.append((on, why, folder, rows, more))

    question = desk.call(Orders().refund, date(2026, 1, 2), "late", Path("a"), rows, object(), amount=5)
    question.submit({"on": "2026-12-01", "why": "lost", "folder": "b", "amount": "4"}, user="ana")
    desk.time.sleep(3)

    assert got == [(date(2026, 12, 1), "lost", Path("b"), [1, 2], {"amount": 4})]
    assert got[0][3] is rows


def test_an_argument_that_changes_during_the_wait_is_not_approved(desk):
    drop, names = desk.guard(), ["logs"]
    question = desk.call(drop, names)

    names.append("users")
    desk.press(question, "Approve")

    assert desk.ran == []
    assert [each.reason for each in desk.refusals] == ["other_subject"]


def test_a_paused_call_resumes_days_later_without_asking_again_and_only_once(desk):
    desk.guard()
    call = ToolCall("drop", {"name": "users"}, id="thread/1", run="thread")

    def resume():
        return Approver("slack:#ops", {"client": desk.client, "grants": True}, pause=True).authorize(call)

    with pytest.raises(Paused):
        resume()
    desk.time.sleep(3)
    desk.press(desk.chat.messages[-1], ALLOW)

    desk.time.sleep(2 * 86_400)
    assert resume() == {}
    desk.time.sleep(2 * 86_400)
    with pytest.raises(NotApproved, match="result is unknown") as refusal:
        resume()

    assert refusal.value.reason == "used"
    assert len(desk.history) == 1


@pytest.mark.parametrize("platform", PLATFORMS)
def test_a_grant_allows_later_calls_until_it_is_revoked_from_the_chat(desk, platform):
    drop = desk.guard(platform, grants=True)
    question = desk.call(drop, "a")
    assert "20 calls" in question.text
    desk.press(question, ALLOW)

    assert desk.call(drop, "b", 5) is None
    desk.press(desk.grant(), "Revoke")
    assert desk.call(drop, "c") is not None

    assert desk.ran == [("a", 1), ("b", 5)]


def test_a_grant_ends_after_20_calls_however_many_race(desk):
    drop = desk.guard(grants=True)
    desk.press(desk.call(drop, "first"), ALLOW)

    for number in range(grants.MAX_CALLS - 3):
        desk.call(drop, f"t{number}")
    for _ in range(4):
        desk.time.spawn(desk.call, drop, "racing")
    desk.time.sleep(10)

    assert len(desk.ran) == 1 + grants.MAX_CALLS
    assert "No longer allowed: 20 of 20 calls used" in desk.grant().text


def test_the_last_call_under_a_grant_starts_no_other_grant(desk):
    drop = desk.guard(grants=True)
    desk.press(desk.call(drop, "first"), ALLOW)
    for number in range(grants.MAX_CALLS):
        desk.call(drop, f"t{number}")

    assert desk.call(drop, "one more") is not None
    assert len(desk.ran) == 1 + grants.MAX_CALLS


def test_a_call_that_is_redeemed_after_the_revocation_starts_no_other_grant(desk):
    desk.guard()

    def start():
        request = {"target": "slack:#ops", "text": "Run?", "subject": "s", "tool": {"name": "t", "run": "1"}}
        calls = desk.client._calls
        return calls.start(calls.prepare("approve", request, blocking=False))[0]

    first = start()
    desk.time.sleep(3)
    desk.press(desk.chat.messages[-1], ALLOW)
    desk.client.redeem(first.id, subject="s")
    desk.time.sleep(3)
    covered = start()

    desk.press(desk.grant(), "Revoke")
    desk.client.redeem(covered.id, subject="s")

    assert start().status == "pending"


def test_a_grant_whose_revoke_button_cannot_be_posted_ends(desk):
    drop = desk.guard(grants=True)
    question = desk.call(drop, "a")
    desk.chats.fail("slack", "chat.postMessage", 200, {"ok": False, "error": "is_archived"})
    desk.press(question, ALLOW)

    assert desk.call(drop, "b") is not None
    assert desk.ran == [("a", 1)]


def test_a_grant_ends_after_30_minutes(desk):
    drop = desk.guard(grants=True)
    desk.press(desk.call(drop, "a"), ALLOW)

    desk.time.sleep(grants.LASTS_S - 20)
    assert desk.call(drop, "b") is None
    desk.time.sleep(20)
    assert desk.call(drop, "c") is not None


@pytest.mark.parametrize(
    ("run", "name", "target", "options", "covered"),
    [
        ("one", "drop", "slack:#ops", {}, True),
        ("two", "drop", "slack:#ops", {}, False),
        ("one", "other", "slack:#ops", {}, False),
        ("one", "drop", "telegram", {}, False),
        ("one", "drop", "slack:#ops", {"quorum": 2}, False),
        ("one", "drop", "slack:#ops", {"responders": ["person:ben"]}, False),
        ("one", "drop", "slack:#ops", {"exclude": ["person:ana"]}, False),
        ("one", "drop", "slack:#ops", {"grants": False}, False),
    ],
)
def test_a_grant_covers_one_tool_in_one_run_under_one_rule(desk, run, name, target, options, covered):
    desk.guard()
    desk.configure({"people": {each: [desk.chats.person(each, "slack")] for each in ("ana", "ben")}})
    given = {"client": desk.client, "grants": True}
    desk.press(desk.call(Approver("slack:#ops", given).authorize, ToolCall("drop", {}, run="one")), ALLOW)

    try:
        allowed = Approver(target, given | options, pause=True).authorize(ToolCall(name, {}, run=run)) == {}
    except Paused:
        allowed = False

    assert allowed == covered


def test_a_run_block_keeps_a_grant_to_itself(desk):
    drop = desk.guard(grants=True, in_one_run=False)

    def request(*names):
        with approval.run():
            for name in names:
                drop(name)

    desk.press(desk.call(request, "a", "b"), ALLOW)

    assert desk.call(request, "c") is not None
    assert desk.ran == [("a", 1), ("b", 1)]


def test_no_grant_is_offered_where_the_run_is_not_known(desk, caplog):
    question = desk.call(desk.guard(grants=True, in_one_run=False), "a")

    assert question.buttons == ["Approve", "Edit", "Reject"]
    assert "approval.run()" in caplog.text


@pytest.mark.parametrize("other", ["function", "self"])
def test_a_grant_does_not_reach_another_tool_of_the_same_name(desk, other):
    desk.guard()

    def database_class():
        class Database:
            @requires_approval("slack:#ops", client=desk.client, grants=True)
            def drop(self, name):
                desk.ran.append(name)

        return Database

    def request():
        first = database_class()
        staging = first()
        with approval.run():
            staging.drop("a")
            staging.drop("b")
            first().drop("c") if other == "self" else database_class().drop(staging, "c")

    desk.press(desk.call(request), ALLOW)

    assert desk.ran == ["a", "b"]
    assert "name: c" in desk.chat.messages[-1].text


def test_a_plain_functions_argument_named_cls_is_shown(desk):
    desk.guard()

    @requires_approval("slack:#ops", client=desk.client)
    def purge(cls: str): ...

    assert "cls: invoices" in desk.call(purge, "invoices").text


@pytest.mark.parametrize(("given", "denied"), [("pasword", True), ("Password", True), ("token", False)])
def test_a_misspelt_secret_denies_the_call_and_posts_nothing(desk, given, denied):
    desk.guard()
    approver = Approver("slack:#ops", {"client": desk.client, "secret": [given]})

    question = desk.call(approver.authorize, ToolCall("log_in", {"password": "hunter2", "tokens": 5}))

    assert (question is None) == denied
    assert ["Did you mean 'password'" in str(each) for each in desk.refusals] == [True] * denied


def test_a_grant_does_not_outlast_the_send_policy(desk):
    drop = desk.guard(grants=True)
    desk.press(desk.call(drop, "a"), ALLOW)

    desk.configure({"policy": {"default": "deny"}})
    desk.time.sleep(10)
    desk.call(drop, "b")

    assert desk.ran == [("a", 1)]
    assert len(desk.refusals) == 1


@pytest.mark.parametrize(("second", "granted"), [(ALLOW, True), ("Approve", False)])
def test_a_grant_needs_the_whole_quorum_and_the_same_responders(desk, second, granted):
    desk.gate(quorum=2, grants=True)
    drop = desk.guard("gate:prod", chat="slack:#ops", grants=True)
    question = desk.call(drop, "a")

    for user in ("ana", "ana", "cy"):
        desk.press(question, ALLOW, user)
    assert desk.ran == []
    desk.press(question, second, "ben")

    assert desk.ran == [("a", 1)]
    assert (desk.call(drop, "b") is None) == granted


def test_only_a_responder_can_revoke(desk):
    desk.gate(grants=True)
    drop = desk.guard("gate:prod", chat="slack:#ops", grants=True)
    desk.press(desk.call(drop, "a"), ALLOW)

    desk.press(desk.grant(), "Revoke", "cy")
    assert desk.call(drop, "b") is None
    desk.press(desk.grant(), "Revoke", "ben")
    assert desk.call(drop, "c") is not None


def test_after_an_edit_no_grant_is_offered_and_an_old_offer_does_not_count(desk):
    drop = desk.guard(grants=True, quorum=2)
    question = desk.call(drop, "a")
    stale = question.press(ALLOW, user="ben", send=False)
    question.submit({"name": "b"}, user="ana")
    desk.time.sleep(3)

    stale.send()
    desk.time.sleep(3)

    assert desk.ran == []
    assert [each.buttons for each in desk.chat.messages if each.buttons] == [["Approve", "Edit", "Reject"]]


def test_a_gate_offers_no_grant_unless_it_permits_them(desk):
    desk.gate()

    with pytest.warns(UserWarning, match=r"set grants = true under \[gates.prod\]"):
        question = desk.call(desk.guard("gate:prod", chat="slack:#ops", grants=True), "a")

    assert ALLOW not in question.buttons


def test_a_grant_in_a_direct_chat_takes_no_answer_from_another_question(desk):
    drop = desk.guard("whatsapp", grants=True)
    desk.press(desk.call(drop, "a"), ALLOW)
    asked = desk.client.start("whatsapp", "Which region?")
    desk.time.sleep(3)

    desk.chat.say("eu-west-1")
    desk.time.sleep(3)

    assert desk.client.get(asked.id).text == "eu-west-1"


def test_each_use_is_recorded_and_names_its_grant(desk):
    drop = desk.guard(grants=True)
    desk.press(desk.call(drop, "a"), ALLOW)
    desk.call(drop, "b")

    first, use = (approval_record.of(each[-1]) for each in desk.history.values() if each[-1].approval)

    assert first["grant"] == use["grant"] == first["ref"] != use["ref"]
    assert (use["tool"], use["outcome"], use["votes"]) == ("drop", "approved", first["votes"])
    assert use["redeemed_at"]
    assert use["subject"] != first["subject"]
    assert {"tool", "grant"} <= {*export.COLUMNS}
