"""`rsa-lab bench`."""

from argparse import Namespace
from typing import Any

from rsa_lab.experiments.bench import all_suites, limits
from rsa_lab.experiments.bench.processes import footprint
from rsa_lab.experiments.bench.suites import REPEATS
from rsa_lab.experiments.measure.columns import ColumnLike, as_column
from rsa_lab.experiments.measure.machine import describe_machine
from rsa_lab.experiments.present.tables import Table
from rsa_lab.experiments.store.paper import PROFILES


def add_commands(commands: Any) -> None:
    parser = commands.add_parser("bench", help="time our kernels beside gmpy2 and OpenSSL")
    parser.set_defaults(command=_bench)
    names = ", ".join(_names())
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of {names}; default: all")
    parser.add_argument("--profile", choices=PROFILES, default="quick", help="default: quick")


def _names() -> list[str]:
    return [*all_suites("smoke"), "footprint"]


def _bench(args: Namespace) -> None:
    for name in args.suites:
        if name not in _names():
            raise ValueError(f"no suite {name!r}: choose from {', '.join(_names())}")
    machine, repeats = describe_machine(), REPEATS[args.profile]
    print(f"{machine['cpu']}, {machine['cores']} cores, {limits.describe_unit()}")
    print(f"GPU: {machine['gpu']}; {machine['gmp']}; {machine['openssl']}")
    print(
        f"Profile {args.profile}: medians of {repeats} interleaved repeats, every result checked."
    )
    print("A ratio above 1 means that ours is the faster.", flush=True)

    timed = all_suites(args.profile)
    for name in args.suites or _names():
        if name == "footprint":
            figures = footprint(10_000 if args.profile == "smoke" else 1_000_000)
            _show(name, "New processes, at 2048 bits", {"measured": figures})
            continue
        _show(name, timed[name].title, timed[name].columns(timed[name].measure(name, repeats)))


def _show(name: str, title: str, columns: dict[str, ColumnLike]) -> None:
    """Print a table in Markdown, with its notes below."""
    layout = Table(name, title, {key: as_column(c) for key, c in columns.items()}).layout()
    rows = [["", *(heading for heading, _ in layout.headings)]]
    for labels, cells in layout.rows:
        rows.append([*labels, *(f"{c.text} ({c.marks})" if c.marks else c.text for c in cells)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    print(f"\n{name}: {title}\n")
    for row in rows:
        print("|", " | ".join(map(str.ljust, row, widths)), "|")
    for mark, note in layout.footnotes.items():
        print(f"({mark}) {note}" if mark else note)
    print(end="", flush=True)
