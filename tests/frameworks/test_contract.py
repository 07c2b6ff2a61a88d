"""What every adapter promises, against the real framework with a scripted model."""

import pytest

from tests.manual.pages import snippet
from tests.support import WAIT_S, eventually

PAUSING = ["langchain", "langgraph", "pydantic_ai", "openai_agents", "strands"]
ADAPTERS = [*PAUSING, "claude_agent_sdk", "praisonai"]
WITHOUT_RUN_IDS = ["openai_agents", "claude_agent_sdk", "praisonai", "decorator"]
every_framework = pytest.mark.parametrize("framework", [*ADAPTERS, "decorator"])
every_pausing_framework = pytest.mark.parametrize("framework", PAUSING)

USERS = {"name": "users", "cascade": False, "password": "hunter2"}


@pytest.fixture
def chat(box):
    return box.chat("slack:#ops")


def question(chat):
    while "Run drop_table?" not in (message := chat.next_message(WAIT_S)).text:
        pass
    return message


def questions(chat):
    return [message for message in chat.messages if "Run drop_table?" in message.text]


@every_framework
def test_approve_edit_and_reject_reach_the_agent_and_each_call_needs_its_own(agent, chat):
    run = agent.start(USERS, USERS, USERS, secret=["password"])

    first = question(chat)
    assert agent.ran == []
    first.press("Approve", user="ana")
    question(chat).submit({"name": "users_old"}, user="ana")
    question(chat).reply("no: it is still in use", user="ana")

    approved, edited, rejected = run.told()
    assert agent.ran == [USERS, {**USERS, "name": "users_old"}]
    assert "dropped users" in approved
    assert "dropped users_old" in edited
    assert "it is still in use" in rejected
    assert "users" in first.text
    assert "hunter2" not in repr([message.raw for message in chat.messages])


@every_framework
def test_silence_denies(agent):
    [told] = agent.start(USERS, timeout_s=0.5).told()

    assert "It was not run" in told
    assert agent.ran == []


@every_framework
def test_two_identical_calls_at_once_are_two_questions(agent, chat):
    run = agent.start([USERS, USERS])

    question(chat).press("Approve", user="ana")
    question(chat).press("Reject", user="ana")

    assert sorted("rejected" in told for told in run.told()) == [False, True]
    assert agent.ran == [USERS]


@every_framework
def test_a_stack_that_is_not_there_denies(agent):
    [told] = agent.start(USERS, env={"ASKWIRE_STACK": "missing"}).told()

    assert "no askwire stack" in told
    assert agent.ran == []


@every_framework
def test_an_exception_in_askwire_denies_even_an_approved_call(agent, chat):
    run = agent.start(USERS, fault="bug")

    question(chat).press("Approve", user="ana")

    assert "ZeroDivisionError" in run.told()[0]
    assert agent.ran == []


@every_framework
def test_a_grant_covers_the_rest_of_its_run_and_no_other_run(agent, chat, framework):
    job = {"in_block": framework in WITHOUT_RUN_IDS}
    run = agent.start(USERS, {**USERS, "name": "orders"}, grants=True, job=job)
    question(chat).press("Allow for this run", user="ana")
    run.result()
    assert [each["name"] for each in agent.ran] == ["users", "orders"]

    agent.start(USERS, grants=True, job=job)
    question(chat)

    assert len(agent.ran) == 2


@pytest.mark.parametrize("framework", WITHOUT_RUN_IDS)
def test_no_grant_is_offered_where_the_run_is_not_known(agent, chat):
    agent.start(USERS, grants=True)

    assert question(chat).buttons == ["Approve", "Edit", "Reject"]


@every_pausing_framework
def test_the_question_has_the_tools_defaults_and_none_of_its_typed_secrets(agent, chat):
    run = agent.start({"name": "users", "password": "hunter2"}, job={"typed_secret": True})

    asked = question(chat)
    assert "cascade: No" in asked.text
    asked.submit({"cascade": True}, user="ana")

    run.result()
    assert agent.ran == [{**USERS, "cascade": True}]
    assert "hunter2" not in repr([message.raw for message in chat.messages])


@pytest.mark.parametrize("framework", ["langchain", "openai_agents", "strands"])
def test_the_question_names_an_argument_that_the_tool_lacks(agent, chat):
    agent.start({**USERS, "dry_run": True})

    assert 'may ignore them: "dry_run".' in question(chat).text


@every_framework
def test_an_approval_after_kill_9_runs_nothing_and_passes_to_no_other_run(agent, chat):
    run = agent.start(USERS)
    asked = question(chat)

    run.kill()
    eventually(run.has_exited)
    asked.press("Approve", user="ana")

    eventually(lambda: "Approved" in asked.text)
    agent.start(USERS)

    assert question(chat) is not asked
    assert agent.ran == []


@pytest.mark.parametrize("framework", ["langgraph"])
def test_a_checkpointed_run_that_is_killed_while_waiting_resumes_with_the_same_question(agent, chat):
    run = agent.start(USERS)
    asked = question(chat)

    run.kill()
    eventually(run.has_exited)
    resumed = agent.resume()
    asked.press("Approve", user="ana")

    assert resumed.told() == ["dropped users"]
    assert questions(chat) == [asked]


@every_pausing_framework
def test_a_resume_is_no_approval_and_a_repeated_one_runs_nothing_again(agent, chat):
    assert agent.start(USERS, pause=True).paused()
    asked = question(chat)
    assert agent.resume().paused()
    assert agent.ran == []

    asked.submit({"name": "users_old"}, user="ana")
    eventually(lambda: "Approved" in asked.text)
    restore = saved_state(agent)
    [first] = agent.resume().told()
    restore()
    [second] = agent.resume().told()

    assert "dropped users_old" in first
    assert "The approver changed" in first
    assert "result is unknown" in second
    assert agent.ran == [{**USERS, "name": "users_old"}]
    assert questions(chat) == [asked]


@every_pausing_framework
def test_a_crash_between_redeeming_and_running_is_unknown_and_never_run_again(agent, chat):
    asked = pause_and_approve(agent, chat)
    restore = saved_state(agent)

    eventually(agent.resume(fault="crash").has_exited)
    restore()
    [told] = agent.resume().told()

    assert "result is unknown" in told
    assert agent.ran == []
    assert questions(chat) == [asked]


@every_pausing_framework
def test_arguments_that_change_during_the_pause_need_a_new_approval(agent, chat, framework):
    pause_and_approve(agent, chat)
    # A name of the same length leaves binary checkpoints readable.
    for file in state_files(agent):
        file.write_bytes(file.read_bytes().replace(b"users", b"sales"))

    resumed = agent.resume()

    if framework == "openai_agents":
        # The SDK notices by itself that its state was changed.
        with pytest.raises(AssertionError, match=r"agents\.exceptions"):
            resumed.result()
    else:
        assert resumed.paused()
        assert "sales" in question(chat).text
    assert agent.ran == []


@pytest.mark.parametrize("framework", ["langchain", "pydantic_ai", "strands"])
def test_a_misspelt_tool_name_does_not_leave_the_tool_unguarded(agent):
    with pytest.raises(AssertionError, match="Did you mean 'drop_table'"):
        agent.start(USERS, tools=["drop_tables"]).result()

    assert agent.ran == []


@pytest.mark.parametrize("framework", ADAPTERS)
def test_the_manuals_example_works(agent, chat, framework):
    examples = {
        "langchain": snippet("docs/guides/approve-tools.md", "create_agent"),
        "langgraph": snippet("docs/guides/approve-tools.md", "ToolNode"),
        "pydantic_ai": snippet("docs/guides/approve-tools.md", "approval_capability"),
        "openai_agents": snippet("docs/guides/approve-tools.md", "with_approval"),
        "strands": snippet("docs/guides/approve-tools.md", "approval_hook"),
        "claude_agent_sdk": snippet("docs/guides/approve-tools.md", "can_use_tool"),
        "praisonai": snippet("docs/guides/approve-tools.md", "approval_config"),
    }
    run = agent.start(USERS, example=examples[framework])

    question(chat).press("Approve", user="ana")

    assert "dropped users" in run.told()[0]
    assert agent.ran == [USERS]


def pause_and_approve(agent, chat):
    assert agent.start(USERS, pause=True).paused()
    asked = question(chat)
    asked.press("Approve", user="ana")
    eventually(lambda: "Approved" in asked.text)
    return asked


def state_files(agent):
    found = (each for top in agent.folder.glob("state*") for each in (top, *top.rglob("*")))
    return [each for each in found if each.is_file()]


def saved_state(agent):
    """Return a function that puts the stored run back as it is now, as a second worker would have read it."""
    saved = {file: file.read_bytes() for file in state_files(agent)}

    def restore():
        for file in state_files(agent):
            file.unlink()
        for file, content in saved.items():
            file.write_bytes(content)

    return restore
