"""`askwire init --upgrade` resets no parameter and erases no edit."""

from pathlib import Path

import pytest
from samtranslator.yaml_helper import yaml_parse

from askwire import _app
from askwire._operator import sam_config

GUIDED = r"""version = 0.1

[default.global.parameters]
stack_name = "askwire"

[default.deploy.parameters]
stack_name = "gate" # mine
parameter_overrides = "MaxTimeoutSeconds=\"3600\" LogRetentionDays=\"90\" AlarmTopicArn=\"\""
"""


@pytest.mark.slow
def test_an_upgrade_drops_the_defaults_that_a_guided_deploy_saved(offline):
    offline("init")
    Path("samconfig.toml").write_text(GUIDED)

    ran = offline("init", "--upgrade")

    settings = Path("samconfig.toml").read_text()
    assert sam_config.parameters(settings) == {"LogRetentionDays": "90"}
    assert settings.count('stack_name = "gate"') == 2
    assert "# mine" in settings
    assert "export ASKWIRE_STACK=gate" in ran.out
    assert "MaxTimeoutSeconds='3600', AlarmTopicArn=''" in ran.err


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (r'"MaxTimeoutSeconds=\"3600\" AlarmTopicArn=\"\""', {}),
        (r'"Mine=\"a b\" MaxTimeoutSeconds=\"3600\""', {"Mine": "a b"}),
        (r'"MaxTimeoutSeconds=\"3600\""  # from the wizard', {}),
        # A default that was typed is meant.
        (r'"HttpApi=\"false\""', {"HttpApi": "false"}),
        ('["MaxTimeoutSeconds=3600"]', {"MaxTimeoutSeconds": "3600"}),
        ('"MaxTimeoutSeconds=3600 Dashboard=true"', {"MaxTimeoutSeconds": "3600", "Dashboard": "true"}),
        ("{MaxTimeoutSeconds = 3600}", {"MaxTimeoutSeconds": "3600"}),
    ],
)
def test_only_saved_defaults_are_dropped(before, after):
    settings = f"[default.deploy.parameters]\nparameter_overrides = {before}\n"

    mended = sam_config.without_saved_defaults(settings, _app.parameter_defaults())

    assert sam_config.parameters(mended) == after


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ("Dashbord=true", "Did you mean 'Dashboard'?"),
        ("HttpApi = true", "has a space before its ="),
        ("DeletionProtection=True", "in lower case"),
    ],
)
def test_a_parameter_that_sam_would_ignore_or_refuse_is_named(entry, said):
    settings = f'[default.deploy.parameters]\nparameter_overrides = ["Dashboard=true", "{entry}"]\n'

    (mistake,) = sam_config.mistakes(settings, _app.parameter_defaults())

    assert said in mistake


def test_a_list_of_parameters_that_was_pasted_twice_is_explained(offline):
    Path("samconfig.toml").write_text(
        sam_config.new("askwire") + 'parameter_overrides = ["Dashboard=true"]\n'
    )

    assert "this is given twice" in offline("init", "--upgrade").err


@pytest.mark.slow
def test_settings_that_name_another_stack_are_pointed_out(offline):
    Path("samconfig.toml").write_text(sam_config.new("shop"))

    assert "names the stack 'shop'" in offline("init").err
    assert "deploys the stack 'shop'" in offline("get", "no-id").err
    assert "shop" not in offline("get", "no-id", "--stack", "askwire").err


def test_the_defaults_are_the_templates():
    parameters = yaml_parse(_app.TEMPLATE.read_text())["Parameters"]

    assert _app.parameter_defaults() == {name: str(each["Default"]) for name, each in parameters.items()}


@pytest.mark.slow
def test_an_upgrade_keeps_and_names_each_edited_file(offline):
    offline("init")
    untouched = offline("init", "--upgrade", "--json")
    Path("template.yaml").write_text("# edited")

    edited = offline("init", "--upgrade", "--json")

    assert "edited" not in untouched.json
    assert edited.json["edited"] == ["template.yaml"]
    assert "template.yaml" in edited.err
    assert Path(edited.json["kept_in"], "template.yaml").read_text() == "# edited"
    assert Path("template.yaml").read_text() == _app.TEMPLATE.read_text()


@pytest.mark.slow
def test_an_upgrade_warns_if_the_folder_has_no_app(offline):
    first, second = offline("init", "--upgrade"), offline("init", "--upgrade")

    assert (first.code, second.code) == (0, 0)
    assert "had no app to upgrade" in first.err
    assert "had no app to upgrade" not in second.err
