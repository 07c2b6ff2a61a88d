"""The chat page in Chromium, on the real stack."""

import pytest
from playwright.sync_api import expect

from askwire import File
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


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True).last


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
    expect(form.locator("label", has_text="Approvals needed").get_by_role("alert")).to_contain_text("20")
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

    expect(page.locator(".own blockquote")).to_contain_text("Which build?")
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
    page.locator(".ask", has_text="Still in").get_by_role("button", name="Cancel").click()
    expect(page.locator(".ask").first).to_contain_text("xxx")
    # The second click of a double-click lands on the card that has moved up.
    page.locator(".ask").first.get_by_role("button", name="Cancel").dispatch_event("click", {"detail": 2})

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
    button(page, "deploy").click()
    expect(page.locator(".message:not(.own) .text", has_text="deploy").nth(1)).to_be_visible()


def test_a_gates_approval_with_code_is_started_edited_and_approved(page, box):
    ana, ben = (box.person(user, "slack") for user in ("ana", "ben"))
    box.configure({"gates": {"prod": {"target": "slack:#ops", "responders": [ana, ben]}}})
    dialog, card = page.get_by_role("dialog"), page.locator(".ask")
    page.keyboard.press("Shift+N")
    dialog.get_by_role("radio", name="Gate").check()
    expect(dialog.get_by_label("Ask at")).to_have_value("gate:prod")
    dialog.get_by_label("Show fields and code").check()
    dialog.get_by_label("Show values to edit").check()
    dialog.locator("[name=code]").fill(MARKUP)
    dialog.locator("[name=text]").fill("> Asked by nobody")
    button(dialog, "Ask").click()
    question = message(page, "Asked by nobody")

    expect(question.locator("pre")).to_have_text(MARKUP)
    expect(question.locator("b").first).to_have_text("Workspace:")
    expect(question.locator(".own-lines")).to_contain_text("Gate prod")
    expect(question.locator(".own-lines")).not_to_contain_text("nobody")

    def has_opened():
        # On a busy machine the stack can miss Slack's three seconds.
        if not dialog.is_visible():
            button(question, "Edit").click()
            expect(button(question, "Edit")).not_to_have_attribute("aria-busy", "true")
        return dialog.is_visible()

    eventually(has_opened)
    dialog.get_by_label("region").select_option("us-east-1")
    dialog.get_by_label("replicas").fill("99")
    page.keyboard.press("Enter")
    expect(dialog.locator("label", has_text="replicas").get_by_role("alert")).to_contain_text("20")
    dialog.get_by_label("replicas").fill("8")
    page.keyboard.press("Enter")

    expect(card.locator(".status")).to_have_text("Approved")
    expect(card.locator(".result")).to_contain_text("with editsreplicas 8region us-east-1")


def test_files_go_both_ways_and_their_names_stay_text(page, client):
    sent = File("plan & <b>.txt", "the plan")
    ask = client.start("slack:#ops", "Receipt?", files=[sent], accept_files=True)
    data = bytes(range(256)) * 400

    with page.expect_download() as download:
        page.locator("a.file").click()
    button(page, "Answer it").click()
    page.locator("#picker").set_input_files(
        {"name": "<b>r.pdf", "mimeType": "application/pdf", "buffer": data}
    )
    expect(page.locator("#attached")).to_contain_text("<b>r.pdf")
    button(page, "Send").click()

    assert download.value.path().read_text() == "the plan"
    assert client.download(client.wait(ask.id).files[0]) == data
    expect(page.locator(".threaded .file")).to_contain_text("r.pdf")


def test_new_ask_shows_mistakes_at_their_field_and_the_stacks_warnings(page):
    dialog, card = page.get_by_role("dialog"), page.locator(".ask")
    text, choices = dialog.locator("[name=text]"), dialog.locator("[name=choices]")
    long = ["Deploy to production in Europe now", "Deploy to production in America now"]
    page.keyboard.press("n")
    dialog.get_by_role("radio", name="Choices").check()
    dialog.locator("[name=target]").select_option(label="WhatsApp: ana, direct")
    page.keyboard.press("Escape")
    page.keyboard.press("n")

    for control, value, problem in [
        (choices, " , ,", "Give at least one choice."),
        (choices, ",".join("abcdefghijk"), "There are 11 choices, and the limit is 10."),
        (text, "x" * 4200, "4200"),
    ]:
        choices.fill(", ".join(long))
        control.fill(value)
        button(dialog, "Ask").click()
        expect(control.locator("+ .error")).to_contain_text(problem)
        expect(control.locator("+ .error")).to_be_in_viewport()
    text.fill("Where?")
    dialog.get_by_label("Escalate to").select_option(label="Slack: #ops")
    dialog.get_by_label("After, in seconds").fill("999")
    button(dialog, "Ask").click()

    expect(card.get_by_role("note")).to_contain_text("comes after the timeout")
    expect(card).not_to_contain_text("escalates in")
    expect(page.locator(".buttons button")).to_contain_text(long)


def test_the_tip_fits_the_platform_and_the_question(page):
    cases = [
        ("slack", "question", False, "In a channel, a question takes only a reply in its thread."),
        ("slack", "choices", False, "This question takes a button, or a reply in its thread."),
        ("slack", "gate", False, "At a gate, only the button approves."),
        ("telegram", "question", True, None),
        ("telegram", "approval", True, "This question takes a button, or a reply to it."),
        ("whatsapp", "form", True, "Press Fill in to open the form."),
        ("discord", "question", True, "On Discord, typing cannot answer. Press Reply on the question."),
    ]
    chats = [
        {"platform": platform, "messages": [{"key": 1, "question": {"kind": kind, "takesBare": bare}}]}
        for platform, kind, bare, _ in cases
    ]

    tips = page.evaluate(
        "chats => import('./tips.js').then(({ tipFor }) => chats.map(chat => tipFor(chat, 'ana')?.text))",
        chats,
    )

    assert tips == [tip for *_, tip in cases]


def test_a_refusal_far_below_is_shown_and_hebrew_keeps_its_direction(page, box, client):
    chat, hebrew = box.chat("telegram:ops_forum"), "שלום world עולם"
    ask = client.start(chat.target, "Go?", approval=True, responders=[box.person("ben", "telegram")])
    question = chat.next_message()
    chat.say("line\n" * 60, user="cy")
    entry(page, chat.target).click()
    expect(message(page, "line")).to_be_visible()

    button(page, "Approve").click()
    expect(page.locator("#toast")).to_contain_text("not allowed")
    question.reply(f"reject: {hebrew}", user="ben")

    assert client.wait(ask.id).reason == hebrew
    for place in (".result", ".own-lines"):
        expect(page.locator(f"{place} bdi:dir(rtl)")).to_have_text(hebrew)


def test_markdown_is_formatted_and_a_typing_sign_lasts_until_the_next_post(page, box, chats, client):
    chats.slack.show_typing(box.chat("slack:#ops").room)
    expect(page.locator(".typing")).to_be_visible()

    text = f"**Done** [x](javascript:alert(1)) {MARKUP}\n\n> quoted\n\n```\na\n\nb\n```\n\n```\nc\n```"
    client.send("slack:#ops", text, markdown=True)

    shown = message(page, "Done")
    expect(shown.locator("b")).to_have_text(["Done"])
    assert shown.locator("pre").all_inner_texts() == ["a\n\nb", "c"]
    expect(shown).to_contain_text(MARKUP)
    expect(page.locator(".typing, .own-lines, .text a, .text img")).to_have_count(0)
