"""The lock that all chats share, and the version number that waiting code watches."""

import threading


class Changes:
    """One lock over all chats, and a counter that grows whenever they change."""

    def __init__(self) -> None:
        self.lock = threading.Condition()
        self.version = 0

    def bump(self) -> int:
        with self.lock:
            self.version += 1
            self.lock.notify_all()
            return self.version
