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


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (r'"MaxTimeoutSeconds=\"3600\" AlarmTopicArn=\"\""', {}),
        (r'"Mine=\"a b\" MaxTimeoutSeconds=\"3600\""', {"Mine": "a b"}),
        # A default that was typed is meant.
        ('["MaxTimeoutSeconds=3600"]', {"MaxTimeoutSeconds": "3600"}),
        ('"MaxTimeoutSeconds=3600 Dashboard=true"', {"MaxTimeoutSeconds": "3600", "Dashboard": "true"}),
        ("{MaxTimeoutSeconds = 3600}", {"MaxTimeoutSeconds": "3600"}),
    ],
)
def test_only_saved_defaults_are_dropped(before, after):
    settings = f"[default.deploy.parameters]\nparameter_overrides = {before}\n"

    mended = sam_config.without_saved_defaults(settings, _app.parameter_defaults())

    assert sam_config.parameters(mended) == after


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
