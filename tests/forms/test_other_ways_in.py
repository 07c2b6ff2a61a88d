"""Forms with content through the MCP tools, and through the asyncio client over HTTPS."""

import pytest

from askwire import AsyncClient, File
from askwire._operator import tokens
from askwire._rules.tokens import Token, digest_of
from askwire._store.tokens import Tokens
from tests.agents.post import answer, next_mail
from tests.agents.test_mcp import elsewhere, server  # noqa: F401
from tests.content.plans import files_in
from tests.content.test_end_to_end import question_in
from tests.forms.refunds import PROPOSED, Refund
from tests.support import PATIENT_S

pytestmark = [pytest.mark.anyio, pytest.mark.slow, pytest.mark.xdist_group("content")]
FORM = {
    "properties": {"amount": {"type": "number", "default": 120}, "vat": {"type": "number", "default": 20}}
}
CONTENT = {"fields": {"Order": "1041"}, "code": "paid 120", "files": [{"name": "a.txt", "text": "x"}]}


@pytest.fixture
def anyio_backend():
    return "asyncio"


async def test_a_model_is_told_that_the_approver_edited_its_values(server, box):  # noqa: F811
    chat = box.chat("slack")
    async with server() as model:
        waiting = await model.holding("request_approval", target="slack", text="Pay?", form=FORM, **CONTENT)
        question = await elsewhere(question_in, chat)
        await elsewhere(question.submit, {"amount": "80"})
        result = await waiting

    assert (question.code, files_in(chat)) == (["paid 120"], [("a.txt", b"x")])
    assert (result["approved"], result["data"]) == (True, {"amount": 80, "vat": 20})
    assert "were edited" in result["detail"]


async def test_a_model_gets_all_values_of_a_form_that_an_agent_answers_in_part(server, box):  # noqa: F811
    asker, clerk = box.client().register("asker"), box.client().register("clerk")
    async with server(asker) as model:
        waiting = await model.holding("ask", to="clerk", body="How much?", form=FORM, **CONTENT)
        question = await elsewhere(next_mail, clerk)
        await elsewhere(answer, clerk, question, '{"amount": 80}')
        result = await waiting

    assert (question.fields, clerk.download(question.files[0])) == (CONTENT["fields"], b"x")
    assert result["data"] == {"amount": 80, "vat": 20}


async def test_the_asyncio_client_gets_an_edit_over_https(box):
    box.configure({"callers": {"ci": {}}})
    secret, chat = tokens.new_secret(), box.chat("discord")
    Tokens(box._stack.table).add(Token(digest=digest_of(secret), caller="ci", created_at=0))
    box._emulator.retire_workers("askwire-http")
    client = AsyncClient(url=box.outputs["HttpApiUrl"], token=secret)

    ask = await client.start(
        "discord", "Refund?", PATIENT_S, approval=True, form=PROPOSED, files=[File("a.pdf", b"\xff")]
    )
    question_in(chat).submit({"amount": "80"})

    outcome = await client.wait(ask.id)
    assert (outcome.edited, outcome.parse(Refund).amount, files_in(chat)) == (True, 80, [("a.pdf", b"\xff")])
