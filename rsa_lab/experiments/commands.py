"""The arguments of `rsa-lab reproduce`, `report`, `doctor` and `init`."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from rsa_lab.experiments.storage import PROFILES, check_run_name, default_root


def add_commands(commands: Any) -> None:
    parser = commands.add_parser("reproduce", help="run the papers' notebooks")
    parser.set_defaults(command=_reproduce)
    add = parser.add_argument
    add(
        "notebooks",
        nargs="*",
        metavar="NOTEBOOK[:table3]",
        help="a name or a path, and perhaps only some tables or figures; default: every paper",
    )
    add("--profile", choices=PROFILES, help="default: paper with a GPU, else quick")
    add("--run", dest="name", default="local", help="the run's name; default: local")
    add("--out", type=Path, metavar="DIR", help="where results/ and figures/ go; default: here")
    add("--resume", action="store_true", help="go on from the last finished cell")
    add("--require", default="", metavar="cuda,mpi", help="stop at once if one of these is missing")
    add(
        "-p",
        dest="overrides",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="set a parameter, as in -p key_bits 1024,2048",
    )


def _reproduce(args: Namespace) -> int:
    from rsa_lab.experiments.planning import Request
    from rsa_lab.experiments.reproduce import reproduce

    root, run = args.out or default_root(), check_run_name(args.name)
    return reproduce(
        Request(args.notebooks, args.profile, dict(args.overrides), root, run, args.resume)
    )
