"""The stand-ins' uploads and downloads, as each platform's SDK sees them."""

import io

import discord
import pytest
from pywa import errors, types
from slack_sdk.errors import SlackApiError
from telegram import Update
from telegram.error import BadRequest

from askwire import File
from tests.sandbox import (
    test_standin_discord,
    test_standin_slack,
    test_standin_telegram,
    test_standin_whatsapp,
)
from tests.sandbox.standin_rig import run

DATA = b"%PDF\r\n--\r\n\x00\xff"

running = pytest.fixture(run, scope="module", name="running")
rig, slack, wa = test_standin_slack.rig, test_standin_slack.slack, test_standin_whatsapp.wa
telegram_bot, discord_bot = test_standin_telegram.bot, test_standin_discord.bot


def next_file(rig, platform):
    message = rig.chats.chat(platform).next_message()
    (file,) = message.files
    return message.text, file.name, file.content


def test_slack_shares_an_upload_later_and_serves_it_to_the_bot_alone(rig, slack):
    channel = rig.chats.chat("slack").id
    rig.chats.slack.scanning = True

    file = slack.files_upload_v2(channel=channel, filename="é.pdf", file=DATA, initial_comment="Hi")["file"]
    assert slack.files_info(file=file["id"])["file"]["shares"] == {}
    rig.chats.slack.finish_scans()

    assert next_file(rig, "slack") == ("Hi", "é.pdf", DATA)
    assert channel in slack.files_info(file=file["id"])["file"]["shares"]["public"]
    assert (
        rig.http.get(file["url_private"], headers={"Authorization": f"Bearer {slack.token}"}).content == DATA
    )
    assert "Sign in" in rig.http.get(file["url_private"]).text
    with pytest.raises(SlackApiError, match="file_not_found"):
        slack.files_completeUploadExternal(files=[{"id": file["id"]}], channel_id=channel)
    rig.chats.slack.revoke_scopes("files:write")
    with pytest.raises(SlackApiError, match="missing_scope"):
        slack.files_getUploadURLExternal(filename="a", length=1)


def test_telegram_takes_a_document_and_serves_up_to_20_mb(rig, telegram_bot):
    chat = rig.chats.chat("telegram")

    sent = telegram_bot("send_document", chat.id, DATA, filename="é.pdf", caption="Hi")
    big = Update.de_json(chat.say(files=[File("big", bytes(20 * 2**20 + 1))]).payload).message.document

    assert next_file(rig, "telegram") == ("Hi", "é.pdf", DATA)
    assert telegram_bot("get_file", sent.document.file_id).file_size == len(DATA)
    with pytest.raises(BadRequest, match="too big"):
        telegram_bot("get_file", big.file_id)
    with pytest.raises(BadRequest, match="caption is too long"):
        telegram_bot("send_document", chat.id, DATA, filename="a", caption="x" * 1025)


def test_discord_takes_an_attachment_if_the_channel_allows_it(rig, discord_bot):
    def send(data):
        return discord_bot.home.send(file=discord.File(io.BytesIO(data), "a.pdf"))

    (attachment,) = discord_bot.wait(send(DATA)).attachments

    assert next_file(rig, "discord") == ("", "a.pdf", DATA)
    assert discord_bot.wait(attachment.read()) == DATA
    rig.chats.discord.without_attachments.add(rig.chats.chat("discord").id)
    assert test_standin_discord.code_of(discord_bot, send(DATA)) == 50013


def test_whatsapp_takes_documents_of_the_listed_types_and_serves_a_persons(rig, wa):
    chat = rig.chats.chat("whatsapp")

    wa.send_document(chat.id, DATA, filename="é.pdf", caption="Hi", mime_type="application/pdf")
    chat.say("Mine", files=[File("r.pdf", DATA)])

    assert next_file(rig, "whatsapp") == ("Hi", "é.pdf", DATA)
    received = test_standin_whatsapp.parsed(types.Message, wa, rig.received[-1])
    assert (received.caption, received.document.filename) == ("Mine", "r.pdf")
    assert wa.get_media_bytes(wa.get_media_url(received.document.id).url) == DATA
    with pytest.raises(errors.WhatsAppError):
        wa.send_document(chat.id, DATA, filename="a.zip", mime_type="application/zip")
