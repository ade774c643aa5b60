"""The arguments of `rsa-lab reproduce`, `report`, `clean`, `doctor` and `init`."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from rsa_lab.experiments.store.paper import PROFILES
from rsa_lab.experiments.store.places import check_run_name, default_root


def add_commands(commands: Any) -> None:
    _add_reproduce(commands)

    parser = commands.add_parser("report", help="rebuild a run's report, or set runs side by side")
    parser.set_defaults(command=_report)
    parser.add_argument("runs", nargs="+", metavar="RUN", help="a run's name, or its folder")
    parser.add_argument("--latex", action="store_true", help="also booktabs tables and PDF figures")
    parser.add_argument("--out", type=Path, metavar="DIR", help="where results/ is; default: here")

    parser = commands.add_parser("clean", help="remove the results that newer ones have replaced")
    parser.set_defaults(command=_clean)
    parser.add_argument("runs", nargs="*", metavar="RUN", help="only this run's; default: all")
    parser.add_argument("--out", type=Path, metavar="DIR", help="where results/ is; default: here")

    parser = commands.add_parser("doctor", help="show what this machine can run")
    parser.set_defaults(command=_doctor)

    parser = commands.add_parser("init", help="copy the notebooks to a folder, overwriting nothing")
    parser.set_defaults(command=_init)
    parser.add_argument("folder", type=Path, metavar="DIR")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--solutions", action="store_true", help="include the lessons' solutions")
    add("--assignments", action="store_true", help="write a course for nbgrader instead")
    add("--paper", metavar="SLUG", help="write a new paper of that name instead")


def _add_reproduce(commands: Any) -> None:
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
    from rsa_lab.experiments.runner.doctor import require
    from rsa_lab.experiments.runner.planning import Request
    from rsa_lab.experiments.runner.reproduce import reproduce

    root, run = args.out or default_root(), check_run_name(args.name)
    require(required := args.require.replace(",", " ").split())
    return reproduce(
        Request(
            args.notebooks, args.profile, dict(args.overrides), root, run, args.resume, required
        )
    )


def _report(args: Namespace) -> None:
    from rsa_lab.experiments.present.report import report
    from rsa_lab.experiments.present.saved import find_run

    root = args.out or default_root()
    print(*report([find_run(run, root) for run in args.runs], root, latex=args.latex), sep="\n")


def _clean(args: Namespace) -> None:
    from rsa_lab.experiments.store.earlier import remove_earlier

    removed = remove_earlier(args.out or default_root(), args.runs)
    print("\n".join(f"removed {folder}" for folder in removed) or "no earlier results to remove")


def _doctor(_: Namespace) -> int:
    from rsa_lab.experiments.runner.doctor import doctor

    return doctor()


def _init(args: Namespace) -> None:
    from rsa_lab.experiments.runner.notebooks import copy_notebooks, write_course, write_paper

    if args.assignments:
        copied, kept = write_course(args.folder)
    elif args.paper is None:
        copied, kept = copy_notebooks(args.folder, solutions=args.solutions)
    else:
        copied, kept = write_paper(args.folder, args.paper)
    for name in kept:
        print(f"kept {args.folder / name}, which was there already")
    print(f"copied {len(copied)} files to {args.folder}")
    if args.paper:
        print(f"in that folder, run: rsa-lab reproduce {args.paper}")
    if args.assignments:
        print("source/ holds the answers, so hand out only what nbgrader puts in release/")
        print("in that folder, run: nbgrader generate_assignment 1_arithmetic")
