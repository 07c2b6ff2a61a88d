"""The chat page in Chromium, on the real stack."""

import pytest
from playwright.sync_api import expect

from tests.support import eventually

# One browser serves them all.
pytestmark = pytest.mark.xdist_group("browser")

MARKUP = '<img src=x onerror="alert(1)"> & <b>bold</b>'


def be(page, user):
    page.locator("#people").get_by_role("button", name=user).click()


def entry(page, target):
    return page.locator(f'#chats [data-target="{target}"]')


def message(page, text):
    return page.locator(".message").filter(has=page.locator(".text", has_text=text)).first


def write(page, text):
    page.locator("#draft").fill(text)
    page.keyboard.press("Enter")


def test_a_thread_reply_answers_and_everyones_text_stays_text(page, client):
    ask = client.start("slack:#ops", MARKUP, links=[("Diff", "https://example.com/diff")])
    question, card = message(page, MARKUP), page.locator(".ask")
    expect(question.get_by_role("link", name="Diff")).to_have_attribute("href", "https://example.com/diff")
    expect(card.get_by_role("timer")).not_to_have_text(card.get_by_role("timer").inner_text())

    write(page, "just chatting")
    expect(message(page, "just chatting")).to_be_visible()
    be(page, "ben")
    page.get_by_role("button", name="Answer it").click()
    write(page, f"yes {MARKUP}")

    outcome = client.wait(ask.id)
    assert (outcome.text, outcome.by.name) == (f"yes {MARKUP}", "ben")
    expect(page.locator(".threaded .text")).to_have_text(f"yes {MARKUP}")
    expect(question).to_contain_text("Answered by ben")
    expect(card.locator(".result")).to_have_text(f"ben yes {MARKUP}")
    expect(page.locator("img[src=x], .text b, .ask b")).to_have_count(0)


def test_the_form_starts_an_approval_whose_hint_tally_reminder_and_escalation_all_show(page, box):
    box.configure({"limits": {"min_remind_every_s": 1, "max_reminders": 1}})
    page.keyboard.press("n")
    form, card = page.get_by_role("dialog"), page.locator(".ask")
    form.get_by_role("radio", name="Approval").check()
    form.get_by_role("checkbox", name="cy").uncheck()
    form.get_by_label("Remind every").fill("1")
    form.get_by_label("Escalate to").select_option(label="Telegram: ops_forum › Deploys")  # noqa: RUF001
    form.get_by_label("After, in seconds").fill("1")
    form.get_by_label("Approvals needed").fill("99")
    form.get_by_role("button", name="Ask", exact=True).click()
    expect(form.get_by_role("alert")).to_contain_text("quorum")
    form.get_by_label("Approvals needed").fill("2")
    form.get_by_role("button", name="Ask", exact=True).click()
    approve = page.locator("#messages").get_by_role("button", name="Approve")

    be(page, "cy")
    approve.click()
    expect(page.locator(".private")).to_contain_text("Only you can see this")
    be(page, "ana")
    expect(page.locator(".private")).to_have_count(0)
    approve.click()

    for shown in ("1 of 2 approvals", "1 reminder sent", "escalated"):
        expect(card).to_contain_text(shown)
    be(page, "ben")
    card.get_by_role("button", name="telegram:-1002000:7").click()
    expect(page.locator("#chat-head h2")).to_have_text("Deploys")
    approve.click()
    expect(card.locator(".status")).to_have_text("Approved")
    expect(approve).to_have_count(0)


def test_each_platform_is_answered_in_its_own_way(page, box, client):
    telegram = client.start(box.person("ben", "telegram"), "Which build?")
    discord = client.start("discord", "What name?")
    whatsapp = client.start("whatsapp", "Refund it?", choices=["Yes", "No"])

    expect(page.locator("#people").get_by_role("button", name="ben").locator(".badge")).to_have_text("1")
    expect(entry(page, box.chat("discord").target).locator(".badge")).to_have_text("1")
    entry(page, box.chat("discord").target).click()
    expect(entry(page, box.chat("discord").target).locator(".badge")).to_have_count(0)
    page.get_by_role("button", name="Reply").click()
    page.get_by_role("dialog").get_by_role("textbox").fill("Otter")
    page.keyboard.press("Enter")
    page.locator(".ask").get_by_role("button", name="whatsapp").click()
    page.get_by_role("button", name="No", exact=True).click()
    page.locator(".ask").get_by_role("button", name="telegram").click()
    page.get_by_role("button", name="Reply").click()
    write(page, "42")

    expect(message(page, "42").locator("blockquote")).to_contain_text("Which build?")
    outcomes = [client.wait(ask.id) for ask in (telegram, discord, whatsapp)]
    assert [(outcome.by.name, outcome.text) for outcome in outcomes] == [
        ("ben", "42"),
        ("ana", "Otter"),
        ("ana", "No"),
    ]


def test_a_plain_message_reaches_the_stack_from_every_chat(page, box, chats):
    targets = page.locator("#chats button").evaluate_all("all => all.map(one => one.dataset.target)")

    for target in targets:
        entry(page, target).click()
        write(page, f"hello {target}")
        expect(message(page, f"hello {target}")).to_be_visible()

    def accepted():
        sent = [webhook for platform in chats.platforms for webhook in chats.webhooks(platform)]
        return {w.message.text for w in sent if w.message and w.response and w.response.is_success}

    assert {target.partition(":")[0] for target in targets} == set(chats.platforms)
    eventually(lambda: accepted() >= {f"hello {target}" for target in targets})


def test_a_draft_survives_updates_other_chats_a_reload_and_a_failed_send(page, client):
    draft = page.locator("#draft")
    page.keyboard.press("/")
    page.keyboard.type("half a thght")
    for _ in "ght":
        page.keyboard.press("ArrowLeft")

    client.start("slack:#ops", "Anyone?")
    expect(message(page, "Anyone?")).to_be_visible()
    page.keyboard.type("ou")
    expect(draft).to_have_value("half a thought")

    page.keyboard.press("Alt+ArrowDown")
    expect(draft).to_have_value("")
    page.keyboard.press("Alt+ArrowUp")
    page.reload()
    expect(draft).to_have_value("half a thought")

    page.route("**/api/write", lambda route: route.abort())
    draft.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(draft).to_have_value("half a thought")


def test_a_narrow_window_shows_one_pane_and_every_other_outcome(page, client):
    page.set_viewport_size({"width": 360, "height": 700})
    client.start("slack:#exec", "Denied")
    client.start("slack:#opps", "Lost")
    client.start("slack:#ops", "x" * 2000)
    expect(message(page, "xxx")).to_be_visible()
    client.start("slack:#ops", "Still in sight?", choices=["Yes"])
    expect(page.get_by_role("button", name="Yes")).to_be_in_viewport()
    page.set_viewport_size({"width": 360, "height": 500})
    expect(page.get_by_role("button", name="Yes")).to_be_in_viewport()
    assert page.locator("#messages").evaluate("list => list.scrollWidth <= innerWidth")

    page.locator("#tabs").get_by_role("button", name="Asks").click()
    page.locator(".ask", has_text="xxx").get_by_role("button", name="Cancel").click()

    expect(page.locator("#chat")).to_be_hidden()
    expect(page.locator(".ask .status")).to_have_text(["Waiting", "Cancelled", "No route", "Undelivered"])
    expect(page.locator(".ask").last).to_contain_text("not permitted by the current send policy")
    assert page.locator("html").evaluate("root => root.scrollWidth") == 360


def test_an_empty_chat_suggests_talking_to_agents_only_where_there_are_some(page, box):
    entry(page, box.chat("telegram").target).click()
    expect(page.locator("#messages .empty")).not_to_contain_text("talk to an agent")

    box.configure({"agents": {"deploy": {"function": "f", "description": "Deploys.", "start": "anyone"}}})

    expect(page.locator("#messages .empty")).to_contain_text("deploy build 42")
    write(page, "agents")
    expect(message(page, "Agents that you may start")).to_contain_text("deploy: Deploys.")
