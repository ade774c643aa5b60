"""The examples and commands that the README and the API page show, run as they are written."""

import os
import re
import shlex
from pathlib import Path

import pytest

from tests.notebooks import rsa_lab

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    assert found
    return found


@pytest.mark.parametrize("page", ["README.md", "docs/api.md"])
def test_the_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks(page, "python")), {})


def test_the_readmes_commands_run_at_smoke_size(tmp_path):
    (tmp_path / "notes.txt").write_bytes(text := os.urandom(1000))
    lines = "".join(blocks("README.md", "sh")).splitlines()
    commands = [
        shlex.split(line, comments=True)[1:] for line in lines if line.startswith("rsa-lab ")
    ]
    for command in commands:
        smoke = ["--profile", "smoke"] * (command[0] in ("reproduce", "bench"))
        command = [
            word.replace("results/reference", f"{ROOT}/results/reference") for word in command
        ]
        done = rsa_lab(*command, *smoke, cwd=tmp_path)
        assert done.returncode == 0, (command, done.stderr)
    assert (tmp_path / "copy.txt").read_bytes() == text


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
