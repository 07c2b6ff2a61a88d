"""Deploy a SAM template to the emulator, without the SAM CLI.

Nothing is built: functions import their dependencies from this Python's own environment.
"""

import hashlib
import io
import json
import time
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import boto3

BUCKET = "askwire-sandbox-artifacts"
LOCAL_PATHS = {
    "AWS::Serverless::Function": "CodeUri",
    "AWS::Serverless::LayerVersion": "ContentUri",
    "AWS::Serverless::StateMachine": "DefinitionUri",
}
POLL_S = 0.02
TIMEOUT_S = 180


def deploy(
    session: boto3.Session,
    template: Path,
    stack: str,
    parameters: Mapping[str, object] | None = None,
    *,
    update: bool = False,
) -> dict[str, str]:
    """Create the stack, or update it, and return its outputs."""
    body = _package(session.client("s3"), template)
    cloudformation = session.client("cloudformation")
    action = "UPDATE" if update else "CREATE"
    (cloudformation.update_stack if update else cloudformation.create_stack)(
        StackName=stack,
        TemplateURL=body,
        Parameters=[{"ParameterKey": k, "ParameterValue": str(v)} for k, v in (parameters or {}).items()],
        Capabilities=["CAPABILITY_NAMED_IAM", "CAPABILITY_AUTO_EXPAND"],
    )
    deadline = time.monotonic() + TIMEOUT_S
    while True:
        (description,) = cloudformation.describe_stacks(StackName=stack)["Stacks"]
        status = description["StackStatus"]
        if status == f"{action}_COMPLETE":
            return {output["OutputKey"]: output["OutputValue"] for output in description.get("Outputs", [])}
        if not status.endswith("_IN_PROGRESS") or time.monotonic() > deadline:
            raise RuntimeError(f"{template} did not deploy. {_failures(cloudformation, stack)}")
        time.sleep(POLL_S)


def _failures(cloudformation: Any, stack: str) -> str:
    return " ".join(
        f"{event['LogicalResourceId']}: {event.get('ResourceStatusReason')}"
        for event in cloudformation.describe_stack_events(StackName=stack)["StackEvents"]
        if event["ResourceStatus"].endswith("FAILED")
    )


def _package(s3: Any, path: Path) -> str:
    """Upload the template, and the files that it names, as `sam package` does. Returns its URL."""
    from samtranslator.yaml_helper import yaml_parse

    def upload(content: bytes) -> str:
        key = hashlib.sha256(content).hexdigest()
        s3.put_object(Bucket=BUCKET, Key=key, Body=content)
        return key

    template = yaml_parse(path.read_text(encoding="utf-8-sig"))
    s3.create_bucket(Bucket=BUCKET)
    for name, owner, field, prefix in _local_paths(template):
        source = path.parent / owner[field]
        if not source.exists():
            raise FileNotFoundError(f"{field} of {name} in {path} names {source}, which does not exist.")
        content = _zip(source, prefix) if source.is_dir() else source.read_bytes()
        owner[field] = f"s3://{BUCKET}/{upload(content)}"
    # YAML reads an unquoted version, such as 2012-10-17, as a date.
    return f"https://s3.amazonaws.com/{BUCKET}/{upload(json.dumps(template, default=str).encode())}"


def _local_paths(template: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any], str, str]]:
    """Find each property that names a local file, with its resource and its folder in the archive."""
    places = [("Globals", template.get("Globals", {}).get("Function", {}), "CodeUri", "")]
    for name, resource in template["Resources"].items():
        if field := LOCAL_PATHS.get(resource["Type"]):
            build_method = resource.get("Metadata", {}).get("BuildMethod", "")
            is_built = build_method.startswith(("python", "makefile"))
            prefix = "python" if field == "ContentUri" and is_built else ""
            places.append((name, resource.get("Properties", {}), field, prefix))
    for name, owner, field, prefix in places:
        if isinstance(owner.get(field), str) and not owner[field].startswith("s3://"):
            yield name, owner, field, prefix


def _zip(folder: Path, prefix: str) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", strict_timestamps=False) as archive:
        for file in _files(folder):
            archive.write(file, Path(prefix, file.relative_to(folder)))
    return buffer.getvalue()


def _files(folder: Path) -> Iterator[Path]:
    for entry in sorted(folder.iterdir()):
        if not entry.name.startswith(".") and entry.name != "__pycache__":
            yield from _files(entry) if entry.is_dir() else [entry]
