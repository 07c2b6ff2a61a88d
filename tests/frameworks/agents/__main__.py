"""Runs scripted agents of one framework, in the frameworks' own environment.

The framework is imported once. Each line of standard input is a job, which runs in a forked process
whose id is printed. So a job can be killed, and a resume shares no memory with the run that it resumes.
"""

import json
import os
import signal
import sys
import traceback
from importlib import import_module

from tests.frameworks.agents.job import Job

framework = import_module(f"{__package__}.{sys.argv[1]}")
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
for line in sys.stdin:
    if pid := os.fork():
        print(pid, flush=True)
        continue
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    job = Job(**json.loads(line))
    try:
        job.prepare()
        job.finish(framework.run(job))
    except BaseException:
        job.finish({"error": traceback.format_exc()})
    os._exit(0)
