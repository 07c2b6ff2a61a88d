"""The hint for a file that is too large for an agent."""

import pytest

from askwire._rules.chats.inbound import InboundMessage
from askwire._rules.content.files import InboundFile
from askwire._rules.conversations.messages import why_not_passed_on
from askwire._rules.limits import MAX_INBOUND_FILE_BYTES


@pytest.mark.parametrize(
    ("size", "shown"), [(35 * 1024**2, "35 MB"), (MAX_INBOUND_FILE_BYTES + 1, "just over 20 MB")]
)
def test_the_hint_gives_the_size_and_the_limit(size, shown):
    files = tuple(InboundFile.of("F1", "a.bin", None, each) for each in (None, size, 10))

    hint = why_not_passed_on(InboundMessage.model_construct(text="", files=files))

    assert hint == f"That file is too large for an agent. It is {shown}, and the limit is 20 MB."
