"""The docs' examples, run as a reader would run them."""

import re
import shutil
import subprocess
import sys

import pytest
from helpers import LIGHTS, ROOT, album, image

from facenis.demo import photo_of

PAGES = [
    ROOT / "README.md",
    *sorted(ROOT.glob("docs/*.md")),
    *sorted(ROOT.glob("plugins/*/README.md")),
]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.mark.usefixtures("deep_model")
@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=name_of)
def test_the_python_examples_run(page, tmp_path):
    album(tmp_path / "people", ["Bo", "Chen", "Dara"], LIGHTS)
    shutil.copy(photo_of("Ana", "even"), tmp_path / "ana.jpg")
    shutil.copy(photo_of("Ana", "side-lit"), tmp_path / "door.jpg")
    (tmp_path / "statue").mkdir()
    for light in LIGHTS:
        image("Eli", light).save(tmp_path / "statue" / f"{light}.png")
    shutil.copy(ROOT / "plugins" / "facenis-tan-triggs" / "facenis_tan_triggs.py", tmp_path)
    command = [sys.executable, "-c", "\n".join(blocks(page, "python"))]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    promised = re.findall(r"^\s*print\(.*\)  # (.*)$", command[-1], re.M)
    assert [line for line in promised if line not in done.stdout.splitlines()] == []


def test_the_tutorial_is_the_plugin_that_ci_installs():
    plugin = ROOT / "plugins" / "facenis-tan-triggs"
    tutorial = ROOT / "docs" / "plugins.md"
    assert blocks(tutorial, "python")[0] in (plugin / "facenis_tan_triggs.py").read_text("utf-8")
    packaged = (plugin / "pyproject.toml").read_text("utf-8").splitlines()
    assert set(blocks(tutorial, "toml")[0].splitlines()) <= set(packaged)


def test_the_command_reference_is_current():
    """Compared by names, since its layout is Typer's. docs/development.md says how to remake it."""

    def names(text):
        return re.findall(r"^#+ `facenis [^`]*`|^\* `(?:-\w, )?--[\w-]+", text, re.M)

    command = [
        sys.executable,
        "-m",
        "typer",
        "facenis.cli.app",
        "utils",
        "docs",
        "--name",
        "facenis",
    ]
    fresh = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert names((ROOT / "docs" / "commands.md").read_text("utf-8")) == names(fresh) != []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    for path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)
