"""Listings survive a transaction that is only partly visible, and a damaged item."""

import pytest

from askwire._rules.agents.agent import Agent
from askwire._rules.conversations.traces import AuditEntry
from askwire._rules.parties import Party
from askwire._service.agents.search import LiveIndex
from tests.reliability.sim import World

ADA, BOB = Party(name="ada", registration="a"), Party(name="bob", registration="b")


@pytest.fixture
def stack():
    with World() as world:
        yield world.operator


def send(stack, *ids):
    for id in ids:
        stack.inboxes.write(ADA, BOB, id=id, text=id)


def read(stack, key):
    return [each.message.text for each in stack.mail.take_unread("b", limit=1, key=key)]


def test_mail_whose_message_is_not_visible_yet_stays_unread(stack):
    send(stack, "one")
    item = stack.table.get("mail#one")
    stack.table.delete("mail#one")
    assert read(stack, "first") == []

    stack.table.put(item)

    assert read(stack, "second") == ["one"]


def test_a_damaged_message_blocks_neither_the_inbox_nor_the_history(stack):
    send(stack, "one", "two")
    stack.table.put(stack.table.get("mail#one") | {"letter": "{}"})

    assert read(stack, "first") == ["two"]
    assert [each.message.text for each in stack.mail.between(ADA, BOB, limit=9, before=None)] == ["two"]


def test_search_finds_an_agent_whose_version_was_visible_first(stack):
    stack.directory.add(Agent(name="ledger", bio="Invoices"), "a")
    stack.table.delete("agents", "ledger")
    stack.table.delete("agents#changes", f"{1:012}")

    assert LiveIndex(stack.directory).current({}).search("invoices").matched == 1


def test_a_damaged_item_is_left_out_of_the_directory_and_the_audit_log(stack):
    stack.directory.add(Agent(name="ledger", bio="Invoices"), "a")
    stack.journal.audit(AuditEntry(at=stack.clock(), action="kill"))
    stack.table.put({"pk": "agents", "sk": "broken"})
    stack.table.put({"pk": "audit", "sk": "broken", "entry": "["})

    assert [agent.name for agent in stack.directory.all()] == ["ledger"]
    assert [entry.action for entry in stack.journal.audit_log()] == ["kill"]
