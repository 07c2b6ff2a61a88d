"""Serve on an inherited socket until the parent goes away. Arguments: the socket, a scratch folder."""

import asyncio
import gc
import os
import resource
import select
import shutil
import signal
import sys
import threading
from contextlib import suppress


def die_with_parent(scratch: str) -> None:
    parent = os.getppid()
    # The pipe closes however the parent ends, unless a fork of the parent still holds it.
    while os.getppid() == parent and not select.select([sys.stdin], [], [], 0.5)[0]:
        pass
    shutil.rmtree(scratch, ignore_errors=True)
    # This process leads a group of its own, which holds every function's workers.
    os.killpg(os.getpid(), signal.SIGKILL)


async def no_idle_timeout(self: object) -> None:
    """Leave it to the client to close a connection, since closing an idle one races with its next request.

    A long timeout would not do: until it ends, hypercorn keeps even a connection that the client has closed.
    """


def serve(descriptor: str) -> None:
    import hypercorn.asyncio
    import hypercorn.config
    from hypercorn.asyncio.tcp_server import TCPServer

    from . import (
        control,
        durable,
        faults,
        functions,
        iam,
        resources,
        sizes,
        state_machines,
        task_tokens,
        triggers,
    )

    for corrections in (durable, faults, functions, iam, resources, state_machines, task_tokens, triggers):
        corrections.install()
    sizes.install()
    # The emulator keeps all of its state in memory, which frequent collections would walk again and again.
    gc.set_threshold(20_000)

    with suppress(ValueError, OSError):
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 10_240) if most > 0 else 10_240, most))

    config = hypercorn.config.Config()
    config.bind = [f"fd://{descriptor}"]
    config.backlog = 1024
    TCPServer._idle_timeout = no_idle_timeout  # type: ignore[method-assign]
    config.keep_alive_max_requests = sys.maxsize
    asyncio.run(hypercorn.asyncio.serve(control.app, config))


if __name__ == "__main__":
    threading.Thread(target=die_with_parent, args=[sys.argv[2]], daemon=True).start()
    serve(sys.argv[1])
