"""The modals, as the platforms' own SDKs read them, and the rules that the stand-ins enforce."""

import copy

import pytest
from discord.components import _component_factory
from slack_sdk.models.views import View

from askwire.sandbox._chats.discord.forms import check_modal
from askwire.sandbox._chats.slack.views import faults
from askwire.sandbox._chats.traffic import Refused
from tests.forms.test_filling_in import ORDER, Order


@pytest.fixture
def slack_submission(room):
    return room.ask("slack", form=Order)[1].submit(ORDER).payload


@pytest.fixture
def discord_modal(room):
    return room.ask("discord", form=Order)[1].press("Fill in").response.json()["data"]


def test_slacks_sdk_accepts_the_view_and_reads_its_state(slack_submission):
    view = View(**slack_submission["view"])

    assert [block["block_id"] for block in view.to_dict()["blocks"]] == list(Order.model_fields)
    assert view.state.values["email"]["value"].value == ORDER["email"]
    assert view.state.values["size"]["value"].selected_option["value"] == ORDER["size"]
    assert [each.value for each in view.state.values["extras"]["value"].selected_options] == ORDER["extras"]


def test_discord_py_reads_the_modals_components(discord_modal):
    labels = [_component_factory(each) for each in discord_modal["components"]]

    assert [label.component.custom_id for label in labels] == list(Order.model_fields)[:5]
    assert (labels[0].label, labels[0].description) == ("Who is it for?", "As on the doorbell.")
    assert (len(labels[4].component.options), labels[4].component.max_values) == (25, 25)


def test_the_slack_stand_in_refuses_what_slack_does(slack_submission):
    mistakes = [
        lambda view: view["title"].update(text="x" * 25),
        lambda view: view.pop("submit"),
        lambda view: view.update(private_metadata="x" * 3001),
        lambda view: view["blocks"].append(view["blocks"][0]),
        lambda view: view["blocks"][0]["element"].update(initial_value="x" * 3001),
        lambda view: view["blocks"][3]["element"]["options"][0]["text"].update(text="x" * 76),
        lambda view: view["blocks"][3]["element"].update(initial_option={"value": "other"}),
    ]
    assert not list(faults(slack_submission["view"]))

    for mistake in mistakes:
        mistake(view := copy.deepcopy(slack_submission["view"]))
        assert list(faults(view))


def test_the_discord_stand_in_refuses_what_discord_does(discord_modal):
    mistakes = [
        lambda parts: parts.append(parts[0] | {"component": parts[0]["component"] | {"custom_id": "sixth"}}),
        lambda parts: parts[0]["component"].update(custom_id="email"),
        lambda parts: parts[3].update(label="x" * 46),
        lambda parts: parts[3]["component"]["options"].append({"label": "26", "value": "26"}),
        lambda parts: parts[3]["component"].update(min_values=0),
    ]
    check_modal(discord_modal)

    for mistake in mistakes:
        mistake((modal := copy.deepcopy(discord_modal))["components"])
        with pytest.raises(Refused):
            check_modal(modal)
