"""The command line as a whole, `doctor` and `init`."""

import re

import pytest

from rsa_lab.cli import COMMANDS, main
from rsa_lab.experiments import doctor, notebooks


def test_help_lists_every_command(capsys):
    with pytest.raises(SystemExit):
        main([])
    listed = re.findall(r"^    (\w+)", capsys.readouterr().out, re.M)
    assert listed == [name for names in COMMANDS.values() for name in names]


def test_doctor_tries_every_back_end(capsys):
    assert main(["doctor"]) == 0
    found = dict(line.split(maxsplit=1) for line in capsys.readouterr().out.splitlines())
    assert found["cpu"] == found["textbook"] == found["gmp"] == "works"
    assert found["cuda"].startswith(("works", "unavailable: "))


def test_doctor_fails_on_wrong_arithmetic(monkeypatch, capsys):
    monkeypatch.setattr(doctor, "powmod", lambda bases, *_, **__: bases)
    assert main(["doctor"]) == 1
    assert "BROKEN: WrongResult: back end cpu gave a wrong result" in capsys.readouterr().out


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
