import pytest

from tests.content.plans import bot_messages
from tests.reliability.sim import World


class Scene(World):
    def ask(self, target, text="Apply this plan?", **options):
        """Start an ask and let it be posted. Return its id and the last message in the chat."""
        id = self.client.start(target, text, 600, **options).id
        self.time.sleep(10)
        return id, next(reversed(bot_messages(self.chats.chat(target))), None)

    def outcome(self, id):
        self.time.sleep(10)
        return self.client.get(id)

    def calls_to(self, service):
        return [(call.function, call.operation) for call in self.door.calls if call.service == service]


@pytest.fixture
def world():
    with Scene() as scene:
        yield scene
    assert not scene.aws.denied
