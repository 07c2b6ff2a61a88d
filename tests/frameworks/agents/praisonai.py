"""PraisonAI's own OpenAI client, against a scripted server on loopback."""

import asyncio
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import openai.resources  # noqa: F401 (imported lazily otherwise, once in each job)
from praisonaiagents import Agent

from askwire.integrations.praisonai import approval_config
from tests.frameworks.agents.job import drop_table, told


def run(job):
    results = []

    class Scripted(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            results[:] = [each["content"] for each in request["messages"] if each["role"] == "tool"]
            calls = [
                {
                    "id": id,
                    "type": "function",
                    "function": {"name": "drop_table", "arguments": json.dumps(given)},
                }
                for id, given in job.calls_after(len(results))
            ]
            message = {"role": "assistant", **({"tool_calls": calls} if calls else {"content": "done"})}
            choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"id": "1", "model": "scripted", "choices": [choice]}).encode())

    server = HTTPServer(("127.0.0.1", 0), Scripted)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    os.environ |= {"OPENAI_BASE_URL": f"http://127.0.0.1:{server.server_port}/v1", "OPENAI_API_KEY": "dummy"}

    if job.example:
        asyncio.run(job.from_example("agent").achat("Clean up."))
    else:
        approval = approval_config(job.target, **job.options)
        Agent(instructions="Keep the database.", tools=[drop_table], approval=approval).chat("Clean up.")
    return told(results)
