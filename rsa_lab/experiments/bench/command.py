"""`rsa-lab bench`."""

from argparse import Namespace
from typing import Any

from rsa_lab.experiments.bench import all_suites, leaks, limits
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
    return [*all_suites("smoke"), "footprint", "leaks"]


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
        elif name == "leaks":
            _show_leaks(args.profile)
        else:
            _show(name, timed[name].title, timed[name].columns(timed[name].measure(name, repeats)))


def _show_leaks(profile: str) -> None:
    found = leaks.survey(profile)
    rows = [["call", "back end", "items", "secrets", "time (µs)", "gap (µs)", "t", "leak"]]
    for case, result in found.items():
        figures = f"{1e6 * result.seconds:,.0f}", f"{1e6 * result.gap:+.2f}", f"{result.t:.1f}"
        rows.append([*map(str, case), *figures, "SEEN" if result.seen else "none seen"])
    _print_table("leaks", leaks.title(profile), rows)
    print(f"\n{leaks.conclusion(found)}", flush=True)


def _show(name: str, title: str, columns: dict[str, ColumnLike]) -> None:
    """Print a table in Markdown, with its notes below."""
    layout = Table(name, title, {key: as_column(c) for key, c in columns.items()}).layout()
    rows = [["", *(heading for heading, _ in layout.headings)]]
    for labels, cells in layout.rows:
        rows.append([*labels, *(f"{c.text} ({c.marks})" if c.marks else c.text for c in cells)])
    _print_table(name, title, rows)
    for mark, note in layout.footnotes.items():
        print(f"({mark}) {note}" if mark else note)
    print(end="", flush=True)


def _print_table(name: str, title: str, rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    print(f"\n{name}: {title}\n")
    for row in rows[0], ["-" * width for width in widths], *rows[1:]:
        print("|", " | ".join(map(str.ljust, row, widths)), "|")
