"""`--code` removes a terminal's decoration, and nothing that an approver must see."""

import pytest

from askwire._cli import files


def read(tmp_path, text):
    (tmp_path / "plan").write_text(text)
    return files.code(str(tmp_path / "plan"))


@pytest.mark.parametrize(
    "text",
    [
        "\x1b]8;;https://example.com/a?b=1#c\x1b\\main.tf\x1b]8;;\x1b\\",
        "\x1b]8;;file://host/my%20app/main.tf\x07main.tf\x1b]8;;\x07",
        "\x1b]8;id=17-2;https://example.com\x1b\\\x1b[1;34mmain.tf\x1b[0m\x1b]8;;\x1b\\",
    ],
)
def test_a_hyperlink_leaves_its_label(tmp_path, text):
    assert read(tmp_path, text) == "main.tf"


@pytest.mark.parametrize(
    "text",
    [
        "echo \x1b]8;reboot;\x07",
        "echo \x1b]8;id=1;https://example.com;reboot;\x07",
        "echo \x1b]8;;https://example.com/$(reboot)\x07",
        "echo \x1b]8;;https://example.com\nreboot\n\x07",
    ],
)
def test_an_escape_that_could_hide_a_command_is_kept(tmp_path, text):
    assert read(tmp_path, text) == text
