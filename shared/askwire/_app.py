"""The deployable SAM app, found in a checkout or inside an installed wheel."""

import re
import shutil
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_BUNDLE = _PACKAGE / "_bundle"
# A wheel's bundle has the checkout's layout, less the package itself.
_ROOT = _BUNDLE if _BUNDLE.is_dir() else _PACKAGE.parent.parent

TEMPLATE = _ROOT / "template.yaml"
FUNCTIONS = _ROOT / "functions"
LAYER_REQUIREMENTS = _ROOT / "shared" / "requirements.txt"
LAYER_RECIPE = _ROOT / "shared" / "Makefile"


def write_app(folder: Path) -> Path:
    """Lay the app out in `folder`, ready for `sam build`, and return its template's path."""
    ignore = shutil.ignore_patterns(".*", "__pycache__", _BUNDLE.name)
    shutil.copytree(FUNCTIONS, folder / "functions", ignore=ignore)
    shutil.copytree(_PACKAGE, folder / "shared" / "askwire", ignore=ignore)
    for file in (LAYER_RECIPE, LAYER_REQUIREMENTS):
        shutil.copyfile(file, folder / "shared" / file.name)
    return shutil.copyfile(TEMPLATE, folder / TEMPLATE.name)


def parameter_defaults() -> dict[str, str]:
    """Return the default of each of the template's parameters."""
    template = TEMPLATE.read_text(encoding="utf-8")
    return dict(re.findall(r'^  (\w+):\n(?:    .*\n)*?    Default: "?(.*?)"?$', template, re.MULTILINE))
