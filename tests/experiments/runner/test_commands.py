"""The command line as a whole, and `init`."""

import re

import pytest

from rsa_lab.commands.cli import COMMANDS, main
from rsa_lab.experiments.runner import notebooks


def test_help_lists_every_command(capsys):
    with pytest.raises(SystemExit):
        main([])
    listed = re.findall(r"^    (\w+)", capsys.readouterr().out, re.M)
    assert listed == [name for names in COMMANDS.values() for name in names]


def test_init_overwrites_nothing_and_holds_back_the_solutions(tmp_path, monkeypatch):
    source, target = tmp_path / "package", tmp_path / "class"
    for name in ("a", "lessons/b", "lessons/solutions/b", ".ipynb_checkpoints/a"):
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_text("ours")
    monkeypatch.setattr(notebooks, "notebooks_folder", lambda: source)

    def copies():
        return {str(p.relative_to(target)): p.read_text() for p in target.rglob("[ab]")}

    assert main(["init", str(target)]) == 0
    assert copies() == {"a": "ours", "lessons/b": "ours"}
    (target / "a").write_text("mine")
    assert main(["init", str(target), "--solutions"]) == 0
    assert copies() == {"a": "mine", "lessons/b": "ours", "lessons/solutions/b": "ours"}
