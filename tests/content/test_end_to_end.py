"""Content on the deployed template, from the asyncio client and the command line."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from askwire import AsyncClient, File
from tests.cli.conftest import askwire, offline  # noqa: F401
from tests.content.plans import code_in, files_in, terraform_plan
from tests.reliability.stories import PLATFORMS

pytestmark = [pytest.mark.xdist_group("content"), pytest.mark.slow]
PLAN = terraform_plan(1_000)


def question_in(chat):
    while "?" not in (message := chat.next_message(timeout_s=60)).text:
        pass
    return message


@pytest.mark.parametrize("target", PLATFORMS)
def test_a_terraform_plan_of_a_thousand_lines_is_approved(box, client, target):
    fields, chat = {"Workspace": "prod", "Author": "cy"}, box.chat(target)
    ask = client.start(target, "Apply this plan?", approval=True, fields=fields, code=PLAN)

    question = question_in(chat)
    assert [content for _, content in files_in(chat)] == [PLAN.encode()]
    assert PLAN[:500] in code_in(chat)
    assert any("Workspace: prod\nAuthor: cy" in message.text for message in chat.messages)
    question.press("Approve")

    assert client.wait(ask.id).approved


def test_the_asyncio_client_downloads_a_file_of_several_pieces(box):
    client, data = AsyncClient(session=box._caller_session), bytes(range(256)) * 17_000

    async def receipt():
        ask = await client.start("slack", "The receipt?", accept_files=True)
        question_in(box.chat("slack")).reply(files=[File("r.pdf", data)])
        return await client.download((await client.wait(ask.id)).files[0])

    assert asyncio.run(receipt()) == data


def test_the_command_line_sends_content_and_saves_a_reply_beside_what_is_there(box, askwire):  # noqa: F811
    Path("r.pdf").write_bytes(b"mine")
    options = ("--field", "Query=a=b", "--code", "-", "--file", "r.pdf", "--accept-files", "--json")
    chat = box.chat("telegram")

    with ThreadPoolExecutor() as threads:
        threads.submit(lambda: question_in(chat).reply(files=[File("../r.pdf", b"theirs")]))
        asked = askwire("ask", "telegram", "Signed?", *options, stdin=b"\x1b[1;32m+\x1b[0m one\r\n")
    saved = askwire("download", asked.json["id"])

    assert (code_in(chat), files_in(chat)) == ("+ one", [("r.pdf", b"mine")])
    assert any("Query: a=b" in message.text for message in chat.messages)
    assert saved.out == "r (2).pdf\n"
    assert (Path("r.pdf").read_bytes(), Path("r (2).pdf").read_bytes()) == (b"mine", b"theirs")
    assert askwire("download", asked.json["files"][0]["id"]).out == "theirs"
    assert "cannot read nothing.txt" in askwire("send", "slack", "Hi", "--code", "nothing.txt").err
