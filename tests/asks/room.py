"""The moves that tests make in the simulator, where time passes only when they wait."""

import pytest

from tests.reliability.sim import World


class Room:
    def __init__(self, world):
        self.world, self.client, self.chats = world, world.client, world.chats

    def ask(self, target, text="Deploy?", timeout_s=600, **options):
        ask = self.client.start(target, text, timeout_s, **options)
        self.wait(2)
        return ask, self.posts(target)[-1]

    def posts(self, target):
        return [each for each in self.chats.chat(target).messages if each.from_bot and not each.private_to]

    def wait(self, seconds):
        self.world.time.run(seconds)

    def state(self, ask):
        self.wait(5)
        return self.client.get(ask.id)


@pytest.fixture
def room():
    with World() as world:
        yield Room(world)
        assert not world.aws.denied
