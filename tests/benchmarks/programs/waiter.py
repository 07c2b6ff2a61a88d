"""One client that waits on every ask id that it is given, one to a line.

It prints a line when a wait ends. An empty line makes it print what it has used so far.
"""

import asyncio
import json
import sys
import time

import boto3

from askwire import AsyncClient

reads = []
session = boto3.Session()
session.events.register("before-call.dynamodb", lambda **_: reads.append(None))
client = AsyncClient(session=session)


async def wait(ask_id):
    outcome = await client.wait(ask_id)
    print(json.dumps({"id": outcome.id, "status": outcome.status, "at": time.time()}), flush=True)


async def main():
    lines = asyncio.StreamReader()
    await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(lines), sys.stdin)
    async with asyncio.TaskGroup() as waits:
        async for line in lines:
            if ask_id := line.decode().strip():
                waits.create_task(wait(ask_id))
            else:
                print(json.dumps({"cpu_s": time.process_time(), "reads": len(reads)}), flush=True)


asyncio.run(main())
