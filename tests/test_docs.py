import inspect
import re
from pathlib import Path

import pytest
from typer.main import get_command

import ogive
from ogive.cli.application import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_the_examples_run(page, request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if any("data/" in example for example in examples(page)):
        Path("data").symlink_to(request.getfixturevalue("data"))
    names = {}
    for example in examples(page):
        exec(compile(example, page.name, "exec"), names)
    assert len(names) > 1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("name", ogive.__all__)
def test_every_public_name_exists_and_has_a_reference(name):
    assert getattr(ogive, name).__doc__
    assert f"`{name}`" in (ROOT / "docs" / "reference.md").read_text("utf-8")


def test_every_option_and_parameter_is_in_the_docs():
    words = set(re.findall(r"[-\w]+", " ".join(page.read_text("utf-8") for page in PAGES)))
    commands = get_command(app).commands.values()
    options = {name for each in commands for option in each.params for name in option.opts}
    functions = [
        getattr(ogive, name) for name in ogive.__all__ if name not in ("InputError", "Model")
    ]
    parameters = {name for each in functions for name in inspect.signature(each).parameters}
    assert {name for name in options if name.startswith("-")} | parameters <= words
