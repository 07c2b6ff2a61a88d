"""Checking a stack from end to end, without posting in any chat."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path

from botocore.exceptions import BotoCoreError, ClientError
from pydantic import ValidationError

from askwire import _app
from askwire._channels.errors import ChannelError, Unauthorized
from askwire._operator import (
    agent_checks,
    app_folder,
    destinations,
    gate_checks,
    live_checks,
    platforms,
    sam_config,
)
from askwire._operator.destinations import Destination
from askwire._operator.errors import SetupError, explain
from askwire._operator.findings import Finding, fault, ok, warning
from askwire._operator.stack import Stack
from askwire._rules.chats.people import is_user_group, platform_of
from askwire._rules.config.config import Config

_AWS_ERRORS = (BotoCoreError, ClientError)
_HEALTHY = ("CREATE_COMPLETE", "UPDATE_COMPLETE", "UPDATE_COMPLETE_CLEANUP_IN_PROGRESS")


def examine(stack: Stack, *, live: bool = False) -> Iterator[Finding]:
    try:
        yield _deployment(stack)
        config, connected = stack.read_config(), platforms.connected(stack)
    except (SetupError, *_AWS_ERRORS) as error:
        yield fault("stack", explain(error), "Fix this first: nothing else can be checked without it.")
        return
    if live:
        # First, so that the webhook is as cold as a person's press would find it.
        yield from live_checks.examine(stack)
    yield from _parameters(stack)
    yield from _guarded("dead letters", _dead_letters(stack))
    yield from _guarded("alarms", _alarms(stack))
    if not connected:
        yield fault("platforms", "None is connected.", "Run `askwire connect slack`, or another platform.")
    for platform, stored in connected.items():
        yield from _guarded(platform, _platform(stack, platform, stored))
        yield from _guarded(f"{platform} refusals", _refusals(stack, platform))
        if platform not in config.home:
            fix = f"Run `askwire connect {platform} --home CHAT`, or set it under [home] in askwire.toml."
            yield warning(f"home {platform}", f"None is set, so the target {platform!r} names no chat.", fix)
    yield from map(_destination, destinations.named(stack, config, connected))
    yield from _people(stack, config, connected)
    yield from _guarded("gates", gate_checks.examine(stack, config, connected))
    yield from _guarded("agents", agent_checks.examine(stack, config))


def _guarded(subject: str, findings: Iterator[Finding]) -> Iterator[Finding]:
    """Run a check, and report its error as a finding so that the other checks still run."""
    try:
        yield from findings
    except (SetupError, *_AWS_ERRORS) as error:
        yield warning(subject, "This could not be checked.", explain(error))


def _deployment(stack: Stack) -> Finding:
    status = stack.description["StackStatus"]
    stack.output("ApiFunctionName")
    detail = f"{stack.name} in {stack.session.region_name} is {status}."
    if status in _HEALTHY:
        return ok("stack", detail)
    if status.endswith("IN_PROGRESS"):
        return warning("stack", detail, "Wait for the deployment to finish.")
    report = fault if status.endswith("FAILED") else warning
    return report("stack", detail, "The last deployment failed. Run `sam deploy` again to see why.")


def _parameters(stack: Stack) -> Iterator[Finding]:
    """Report each parameter that a `sam deploy` in this folder would change, ignore or refuse."""
    fix = f"Correct it in {sam_config.FILE}."
    try:
        settings = app_folder.read_settings(Path())
    except SetupError as error:
        yield warning("parameters", str(error), fix)
        return
    if settings is None or sam_config.stack_name(settings) != stack.name:
        return
    for mistake in sam_config.mistakes(settings, stack.parameters | _app.parameter_defaults()):
        yield warning("parameters", mistake, fix)
    for name, value in sam_config.parameters(settings).items():
        if (deployed := stack.parameters.get(name, value)) != value:
            detail = f"The next `sam deploy` changes {name} from {deployed!r} to {value!r}."
            yield warning("parameters", detail, f"If that is not meant, correct it in {sam_config.FILE}.")


def _dead_letters(stack: Stack) -> Iterator[Finding]:
    url, name = stack.output("DeadLetterQueueUrl"), "ApproximateNumberOfMessages"
    attributes = stack.client("sqs").get_queue_attributes(QueueUrl=url, AttributeNames=[name])["Attributes"]
    if count := int(attributes[name]):
        fix = f"Read them with `aws sqs receive-message --queue-url {url}`, then purge the queue."
        yield warning("dead letters", f"{count} waiting.", fix)
    else:
        yield ok("dead letters", "None.")


def _alarms(stack: Stack) -> Iterator[Finding]:
    resources = stack.client("cloudformation").describe_stack_resources(StackName=stack.name)[
        "StackResources"
    ]
    names = [each["PhysicalResourceId"] for each in resources if each["ResourceType"].endswith("::Alarm")]
    ringing = stack.client("cloudwatch").describe_alarms(AlarmNames=names, StateValue="ALARM")["MetricAlarms"]
    for alarm in ringing:
        fix = f"Read `sam logs --stack-name {stack.name}`."
        yield warning("alarms", alarm.get("AlarmDescription") or alarm["AlarmName"], fix)
    if not ringing:
        yield ok("alarms", f"All {len(names)} are quiet.")


def _platform(stack: Stack, platform: str, stored: str) -> Iterator[Finding]:
    reconnect = f"Run `askwire connect {platform}`."
    try:
        yield from platforms.load(platform).check(stack, stored)
    except ValidationError:
        yield fault(f"{platform} token", "The stored credentials are damaged.", reconnect)
    except Unauthorized:
        yield fault(f"{platform} token", "The platform refuses it. It may have been revoked.", reconnect)
    except ChannelError as error:
        yield fault(platform, str(error), "Try again, and check the platform's status page.")


def _refusals(stack: Stack, platform: str) -> Iterator[Finding]:
    """Report refused webhooks. They are the only sign of a wrong signing secret."""
    now = datetime.now(UTC)
    points = stack.client("cloudwatch").get_metric_statistics(
        Namespace="askwire",
        MetricName="RefusedWebhooks",
        Dimensions=[{"Name": "stack", "Value": stack.name}, {"Name": "platform", "Value": platform}],
        StartTime=now - timedelta(hours=1),
        EndTime=now + timedelta(minutes=1),
        Period=60,
        Statistics=["Sum"],
    )["Datapoints"]
    if count := int(sum(point["Sum"] for point in points)):
        fix = f"If answers go missing, the stored secret is wrong: run `askwire connect {platform}`."
        yield warning(f"{platform} refusals", f"Webhooks refused in the last hour: {count}.", fix)


def _destination(found: Destination) -> Finding:
    subject = f"{found.kind} {found.target}"
    if found.status == "ok":
        return ok(subject, found.means)
    if found.status == "denied":
        fix = "If that is not meant, change [policy] in askwire.toml."
        return warning(subject, f"The send policy denies {found.means}.", fix)
    return fault(subject, f"{found.means}: {found.detail}", "Fix that, or name another chat in askwire.toml.")


def _people(stack: Stack, config: Config, connected: Mapping[str, str]) -> Iterator[Finding]:
    """Report accounts that are not active, and user groups that are empty or cannot be read."""
    places = [
        (f"{section} {name}", member)
        for section, entries in (("person", config.people), ("group", config.groups))
        for name, members in entries.items()
        for member in members
    ]
    for platform in connected:
        here = [(place, member) for place, member in places if platform_of(member) == platform]
        handles = {member: member.partition(":")[2] for _, member in here}
        try:
            channel = stack.channels.get(platform)
            found = channel.accounts({handles[member] for member in handles if not is_user_group(member)})
        except (ChannelError, ValidationError):
            # The platform's own findings have the cause.
            continue
        for place, member in here:
            try:
                if not (
                    channel.members(handles[member]) if is_user_group(member) else found[handles[member]]
                ):
                    yield fault(place, f"{member} is nobody.", "Correct it in askwire.toml.")
            except ChannelError as error:
                yield fault(place, f"{member} cannot be read.", str(error))
