"""Runs a shell snippet in bash, and its `askwire` and `aws` commands in this process, which is faster."""

import io
import json
import os
import shutil
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest import mock

import boto3
import jmespath

from askwire import _cli

# Any other program must be named by the test, so that no snippet reaches the network by accident.
PROGRAMS = ("cat", "env", "mkdir", "xargs")
# It leaves its arguments, environment and input in files, and waits for this process to do the work.
FORWARD = """#!{bash}
call="{folder}/$$"
printf '%s\\0' "${{0##*/}}" "$@" > "$call.args"; env -0 > "$call.env"; cat > "$call.in"
echo "$call" >&{requests}; read -r code <&{results}
cat "$call.out"; cat "$call.err" >&2; exit "$code"
"""


def run(script, folder, programs=()):
    """Run a script, and return what it printed. Its variables and working directory stay in force."""
    bash, binaries = shutil.which("bash"), folder / "bin"
    shutil.rmtree(binaries, ignore_errors=True)
    binaries.mkdir(parents=True)
    (requests, their_requests), (their_results, results) = os.pipe(), os.pipe()
    for name in (*PROGRAMS, *programs):
        (binaries / name).symlink_to(shutil.which(name))
    for name in COMMANDS:
        forward = FORWARD.format(bash=bash, folder=folder, requests=their_requests, results=their_results)
        (binaries / name).write_text(forward)
        (binaries / name).chmod(0o755)

    # `set -e` ignores a failure to the left of `&&`, so the last status is checked too.
    whole = f'{script}\nstatus=$?; env -0 > "{folder}/env"; exit $status'
    with (
        (folder / "out").open("w") as out,
        (folder / "err").open("w") as err,
        subprocess.Popen(
            [bash, "-a", "-e", "-o", "pipefail", "-c", whole],
            env={**os.environ, "PATH": str(binaries)},
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
            pass_fds=(their_requests, their_results),
        ) as process,
        os.fdopen(requests) as calls,
        os.fdopen(results, "w") as codes,
    ):
        os.close(their_requests)
        os.close(their_results)
        for call in calls:
            print(_serve(call.strip()), file=codes, flush=True)

    assert process.returncode == 0, f"{script}\n{(folder / 'err').read_text()}"
    left = _environment(folder / "env")
    os.environ.update(left | {"PATH": os.environ["PATH"]})
    os.chdir(left["PWD"])
    return (folder / "out").read_text()


def aws(args, session=boto3):
    """Do what a line of the AWS CLI does, through the SDK that it is built on."""
    service, *words = args
    client, waiting = session.client(service), words[0] == "wait"
    name, flags = words[waiting].replace("-", "_"), {}
    for word in words[waiting + 1 :]:
        if word.startswith("--"):
            values = flags[word.title().replace("-", "")] = []
        else:
            values.append(Path(word.removeprefix("file://")).read_text() if "file://" in word else word)
    (query,), as_text = flags.pop("Query", ["@"]), flags.pop("Output", None)
    flags.pop("CliBinaryFormat", None)
    outfile = flags["Payload"].pop() if name == "invoke" else None
    arguments = {flag: values if flag == "Names" else values[0] for flag, values in flags.items()}

    result = (client.get_waiter(name).wait if waiting else getattr(client, name))(**arguments) or {}
    result.pop("ResponseMetadata", None)
    if outfile:
        Path(outfile).write_bytes(result.pop("Payload").read())
    found = jmespath.search(query, result)
    if as_text:
        print(*(found.values() if isinstance(found, dict) else found), sep="\t")
    else:
        print(json.dumps(found, default=str))
    return 0


COMMANDS = {"askwire": lambda args: _cli.run(_cli.COMMANDS, args), "aws": aws}


def _serve(call):
    name, *args = Path(f"{call}.args").read_text().split("\0")[:-1]
    environment = _environment(Path(f"{call}.env")) | {"PATH": os.environ["PATH"]}
    with (
        Path(f"{call}.out").open("w") as out,
        Path(f"{call}.err").open("w") as err,
        redirect_stdout(out),
        redirect_stderr(err),
        mock.patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path(f"{call}.in").read_bytes()))),
        mock.patch.dict(os.environ, environment),
        chdir(environment["PWD"]),
    ):
        return COMMANDS[name](args)


def _environment(file):
    return dict(each.split("=", 1) for each in file.read_text().split("\0")[:-1])
