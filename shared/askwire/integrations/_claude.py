"""Claude's built-in tools, for both the Agent SDK's callback and Claude Code's hook."""

import difflib
from collections.abc import Mapping
from typing import Any

from askwire._rules import limits
from askwire._rules.errors import NotApproved
from askwire.integrations import _wording
from askwire.integrations._approver import Approver, denying
from askwire.integrations._tool_call import ToolCall

Input = dict[str, Any]

QUESTION_TOOL = "AskUserQuestion"
_OTHER = "Other"
_MAX_HEADER_CHARS = 30


async def decide(
    approver: Approver, name: str, given: Input, *, run: str | None, setting: Mapping[str, str]
) -> Input:
    """Return the input with which the tool may run, or raise `NotApproved`."""
    with denying(name):
        if name == QUESTION_TOOL:
            return given | {"answers": await _answers(approver, given["questions"])}
        code, in_code = _code(name, given)
        call = ToolCall(name, given, run=run, code=code, in_code=in_code, setting=setting)
        return given | await approver.authorize_async(call)


def _code(name: str, given: Input) -> tuple[str | None, tuple[str, ...]]:
    """Return the code that shows a call, and the arguments that it shows in full."""
    match name, given:
        case "Bash" | "PowerShell", {"command": str(command)}:
            # A chat shows a carriage return as the end of a line. To a shell it is part of a word.
            return command.replace("\r", "[U+000D]"), ("command",)
        case "Write", {"content": str(content)}:
            return content, ("content",)
        case "Edit", {"old_string": str(old), "new_string": str(new)} if old != new:
            return _diff(old, new), ("old_string", "new_string")
    return None, ()


def _diff(old: str, new: str) -> str:
    """Return a unified diff that leaves out no line. A final newline shows as an empty last line."""
    before, after = (text.split("\n") if text else [] for text in (old, new))
    lines = difflib.unified_diff(before, after, n=len(before) + len(after), lineterm="")
    # The header's line numbers would count from the start of the excerpt, not of the file.
    return "\n".join(list(lines)[3:])


async def _answers(approver: Approver, questions: list[Input]) -> dict[str, str]:
    """Ask the questions as one form, in which each has a list of options and a field for other words."""
    paragraphs, properties = [], {}
    for number, question in enumerate(questions, 1):
        options = question["options"]
        described = (": ".join(filter(None, (each["label"], each.get("description")))) for each in options)
        paragraphs.append("\n- ".join((f"{number}. {question['question']}", *described)))
        title = f"{number}. {limits.clipped(question.get('header') or 'Answer', _MAX_HEADER_CHARS)}"
        labels = [limits.clipped(each["label"], limits.MAX_LABEL_CHARS) for each in options]
        picks = {"enum": [*range(len(labels))], "enumNames": labels}
        if not any(label.casefold() == _OTHER.casefold() for label in labels):
            picks = {"enum": [*range(len(labels) + 1)], "enumNames": [*labels, _OTHER]}
        several = {"type": "array", "items": picks, "minItems": 1}
        properties[f"pick{number}"] = {"title": title, **(several if question.get("multiSelect") else picks)}
        properties[f"other{number}"] = {"title": f"{number}. In your own words", "type": "string"}

    required = [name for name in properties if name.startswith("pick")]
    form = {"type": "object", "properties": properties, "required": required}
    outcome = await approver.ask(text="\n\n".join(paragraphs), form=form)
    if outcome.data is None:
        raise NotApproved(_wording.of_outcome(outcome)["detail"])

    answers = {}
    for number, question in enumerate(questions, 1):
        picked, options = outcome.data[f"pick{number}"], question["options"]
        indexes = picked if isinstance(picked, list) else [picked]
        words = [options[index]["label"] for index in indexes if index < len(options)]
        words += filter(None, [outcome.data.get(f"other{number}")])
        answers[question["question"]] = ", ".join(words) or _OTHER
    return answers
