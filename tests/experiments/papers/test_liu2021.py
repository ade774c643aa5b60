import pandas as pd
import pytest

from rsa_lab.arithmetic.gmp.backend import GmpBackend
from rsa_lab.experiments import on_function, stack
from rsa_lab.experiments.bench.pmkrsa import multi_key_rsa
from rsa_lab.experiments.papers.liu2021.ciphertexts import halves, with_halves
from tests.experiments.papers.rehearsal import (
    NO,
    REFUTED,
    UNCLEAR,
    UNTESTED,
    YES,
    rehearse,
)
from tests.experiments.papers.test_conditions import as_if_at_the_papers_parameters
from tests.notebooks import assert_rules_flip, claim_rules, made_up, published, run_notebook

SLUG = "liu2021"
SPEED_CLAIMS = [f"liu-{number}" for number in (3, 4, 12, 13, 14, 15, 18, 19)]


def sharing(baseline):
    """Threads share the work perfectly, and the card takes no time whatever the file."""

    def clock(sweep, implementation, **row):
        if sweep == "threads":
            return (
                0.005 * (baseline if "standard" in implementation else 2) / int(implementation[-1])
            )
        return {"config_d": 1e-4, "standard_gmp": 0.1}.get(implementation, 0.005)

    return clock


def against_the_paper(sweep, implementation, file_mb=0.001, **row):
    """Threads gain nothing, and the card is slow in proportion to the file."""
    return (
        15 * file_mb if implementation == "config_d" else 0.005 * (1 + ("pmkrsa" in implementation))
    )


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return run_notebook(SLUG, tmp_path_factory.mktemp("liu"))


@pytest.fixture(scope="module")
def on_two_cores(tmp_path_factory):
    folder = tmp_path_factory.mktemp("liu")
    with pytest.MonkeyPatch.context() as patch:
        as_if_at_the_papers_parameters(patch)
        return rehearse(SLUG, folder, sharing(1), cores=2, own_function=True, crowded_rows=False)


@pytest.mark.parametrize("number", [1, 2, 3])
def test_every_published_column_is_measured_or_says_why_not(result, number):
    table = result.table(number)
    for column in published(SLUG, number):
        on_gpu = column.startswith(("config_c", "config_d"))
        assert ((table[column] > 0) | (on_gpu & table.note.str.contains(column))).all()


def test_the_figures_are_drawn_but_for_the_one_about_the_gpu(result):
    on_a_card = result.table(2).config_d_decrypt_s.notna().any()
    figures = {"speedup", "file_sizes", "variant_speedups", *["gpu_speedup"] * int(on_a_card)}
    assert result.figure_names == figures


def test_the_verdicts_that_need_no_clock(result):
    verdicts, measured = result.verdicts, result.claims.measured
    assert {verdicts[f"liu-{i}"] for i in (1, 2, 5, 6, 8, 10, 11, 16)} == {REFUTED}
    assert verdicts["liu-9"] == YES
    assert "0.0067 s to encrypt and 1.12 s to decrypt" in measured["liu-16"]
    assert "4.0 times the data with half-width chunks, and 2.1" in result.claims.reason["liu-7"]
    right = result.table("readings").set_index("reading").share_right
    assert set(right[["eq. 7", "Algorithm 3, mended", "d = 1/e mod phi"]]) == {1}


def test_every_claim_has_its_kind_and_evidence(on_two_cores):
    result = on_two_cores
    kinds = result.claims.kind
    assert {
        kind: sorted(int(id.split("-")[1]) for id in ids)
        for kind, ids in kinds.groupby(kinds).groups.items()
    } == {
        "main": [1, 2, 3, 4, 12, 13, 14, 15, 18, 19],
        "supporting": [6, 7, 9, 16, 17],
        "erratum": [5, 10, 11],
        "doubtful": [8],
    }
    made = {path.stem for path in result.results.glob("*.csv")} | {*result.plots}
    assert {*" ".join(result.claims.evidence).split()} <= made


def test_small_keys_and_files_get_no_verdict_on_the_papers_speeds(result):
    assert {result.verdicts[claim] for claim in [*SPEED_CLAIMS, "liu-7"]} == {UNTESTED}
    assert "plaintext_kb to be 100 and usual_key_bits to be" in result.claims.reason["liu-4"]


def test_the_attacks_win_against_pmkrsa_and_lose_against_the_control(result):
    attacks, rules = result.table("attacks").set_index("attack"), claim_rules(SLUG)
    assert set(attacks.pmkrsa) == {10}
    assert rules["liu-1"](attacks.control["guessing"], 10).verdict == YES
    assert rules["liu-2"](attacks.control.drop("guessing").to_dict(), 10).verdict == YES


@pytest.mark.parametrize(("clock", "verdict"), [(sharing(4), YES), (against_the_paper, NO)])
def test_on_64_cores_and_a_card_timings_decide_the_speeds(tmp_path, monkeypatch, clock, verdict):
    as_if_at_the_papers_parameters(monkeypatch)
    enough = {"repeats": 8, "file_repeats": 8}  # Quicker than adding rounds claim by claim.
    result = rehearse(SLUG, tmp_path, clock, cores=64, card=True, key_bits=[512], **enough)
    assert {result.verdicts[claim] for claim in SPEED_CLAIMS} == {verdict}
    assert result.points("speedup")["gmp"] == [1, 2, 4, 8]
    assert set(result.points("gpu_speedup")) == {"config C", "config D", "tensor cores"}


def test_two_cores_refute_the_size_of_the_gain_and_show_what_they_can_of_the_rest(on_two_cores):
    claims = on_two_cores.claims.loc[SPEED_CLAIMS]
    assert set(claims.verdict[["liu-4", "liu-13"]]) == {NO}
    assert claims.measured["liu-4"] == (
        "1.00 times on 2 threads; at best 2.00 times on 4 threads, 4.00 times on 8 threads "
        "(projected)"
    )
    rest = claims.drop(["liu-4", "liu-13"])
    assert set(rest.verdict) == {UNTESTED}
    assert rest.measured.notna().all()
    assert rest.remedy.str.contains("GPU|4 physical cores").all()
    assert on_two_cores.points("speedup")["gmp"] == [1, 2]
    table = on_two_cores.table(1)
    assert table.config_a_decrypt_s.isna().all()
    assert table.note.str.contains("too few cores").all()


def test_the_commented_line_adds_a_column_to_the_tables_and_figures(on_two_cores):
    assert on_two_cores.table(1).mine_decrypt_s.notna().all()
    assert on_two_cores.table("variants").mine_speedup.notna().all()
    assert "mine" in on_two_cores.points("speedup")
    assert "mine" in on_two_cores.points("variant_speedups")


@pytest.mark.parametrize("direction", ["encrypt", "decrypt"])
def test_pmkrsa_is_timed_on_twice_the_powers_of_its_baseline(on_two_cores, direction):
    def powers_in(workload):
        seen = []
        backend = on_function(lambda x, e, n: seen.append(e) or pow(x, e, n)).backend()
        trial = on_two_cores.names[workload](backend, direction, 512)
        trial.call()
        seen.clear()
        assert trial.check(trial.call())
        return len(seen)

    assert powers_in("multi_key") == 2 * powers_in("standard") > 0


def test_the_check_of_an_encryption_refuses_a_wrong_or_unblinded_chunk(on_two_cores):
    job = {"direction": "encrypt", "key_bits": 256, "file_mb": 0.0001, "keys": 2}
    in_the_notebook = on_two_cores.names["multi_key"](GmpBackend(), **job)
    for trial in in_the_notebook, multi_key_rsa(GmpBackend(), **job, seed=1):
        ciphertext = trial.call()
        star, blind = halves(ciphertext, 3)
        assert trial.check(ciphertext)
        assert not trial.check(with_halves(ciphertext, star ^ 1, blind, 3))
        assert not trial.check(with_halves(ciphertext, 0, 0, 3))


def test_other_evidence_gives_other_verdicts():
    def both_ways(encrypt, decrypt):
        return made_up({"encrypt": encrypt, "decrypt": decrypt}, "direction", spread=0.05)

    def race(*gains, best=(2, 4), **unlike):
        column = made_up(dict(zip((1, 2, 4, 8), gains, strict=False)), "threads", spread=0.05)
        ceiling = made_up(dict(zip((4, 8), best, strict=True)), "threads", spread=0.05)
        return {"gains": column, "ceiling": ceiling, "unlike": unlike}

    def with_others(cases, **others):
        return [(verdict, evidence | others) for verdict, evidence in cases]

    beside = race(0.5, 0.5, 0.5, 0.5)["gains"]
    races = with_others(
        [
            (YES, race(0.5, 1, 1.9, 3.7)),
            (YES, race(0.5, 1, 1.9)),
            (NO, race(0.3, 0.5, 0.7, 1.5)),
            (UNCLEAR, race(0.5, 0.8, 1.02, 2)),
            (UNTESTED, race(0.5, 1.0)),
            (UNTESTED, race(0.5)),
            (UNTESTED, race(0.5, 1, 1.9, 3.7, plaintext_kb=100)),
        ],
        equal_threads=beside,
        tuned=beside,
    )
    sizes = with_others(
        [
            (YES, race(2, 4, 7, 13)),
            (NO, race(0.5, 1, 1.9, 3.7)),
            (NO, race(0.5)),
            (UNCLEAR, race(0.5, best=(3.7, 9))),
            (UNTESTED, race(2, 4, best=(8, 16))),
            (UNTESTED, race(0.5, usual_key_bits=2048)),
        ],
        printed={4: 7.5, 8: 14.2},
    )

    def card(gain, **unlike):
        gains = {"gain": made_up(gain, spread=0.05), "on_the_cpu": made_up(2.0)}
        return gains | {"printed": 100, "unlike": unlike}

    def over_threads(gain, threads=8, **unlike):
        gpu, cpu = both_ways(gain and 1 / gain, gain and 0.1), both_ways(1.0, 1.0)
        return {"gpu": gpu, "gmp": cpu, "tuned": cpu, "threads": threads, "unlike": unlike}

    def files(encrypt, decrypt, **unlike):
        gpu = stack("file_mb", {1: both_ways(1.0, 1.0), 32: both_ways(encrypt, decrypt)})
        return {"gpu": gpu, "sizes": [1, 32], "cpu": gpu.at(direction="decrypt"), "unlike": unlike}

    def floors(printed):
        floors = pd.Series({"encrypt": 1.0, "decrypt": 1.0})
        return {"printed": printed * floors, "floors": floors}

    def means(quoted):
        frame = pd.DataFrame({"quoted": [quoted], "mean_of_ratios": 2.0, "ratio_of_means": 3.0})
        return {"means": frame, "average_error": 0}

    def tables(ratio):
        others = ("printed_growth", "our_growth")
        return {"ratio": ratio} | dict.fromkeys(others, 1.0)

    def keys(gain, **unlike):
        gains = {"gpu": made_up(gain, spread=0.05), "cpu": made_up(1.0)}
        return {"gains": gains, "half_width": 4, "full_width": 2, "unlike": unlike}

    def variants(gain):
        return {"prime": made_up(gain, spread=0.05), "power": made_up(3.0)}

    def misprints(**more):
        more |= {"mended": 1}
        return [(YES, {"as_printed": 1, **more}), (REFUTED, {"as_printed": 0.9, **more})]

    cards = [(YES, card(170)), (NO, card(12)), (UNTESTED, card(None)), (UNCLEAR, card(51))]
    cards += [(UNTESTED, card(170, key_bits=[2048]))]
    wrong = {"bit_length": 0, "zero": 0}
    assert_rules_flip(
        SLUG,
        {
            "liu-1": [(REFUTED, {"wins": 80, "games": 100}), (YES, {"wins": 56, "games": 100})],
            "liu-2": [
                (REFUTED, {"wins": {"a": 0, "b": 1}, "games": 10}),
                (YES, {"wins": {"a": 0}, "games": 10}),
            ],
            "liu-3": [
                (NO, files(28, 30)),
                (NO, files(1, 30)),
                (YES, files(1.0, 1.1)),
                (UNCLEAR, files(1, 2.02)),
                (UNTESTED, files(None, None)),
                (UNTESTED, files(1, 1, file_mb=[1, 100])),
            ],
            "liu-4": with_others(sizes, crt_gain=3.5),
            "liu-5": [(YES, means(3.0)), (REFUTED, means(2.5))],
            "liu-6": [(YES, tables(10)), (REFUTED, tables(1)), (REFUTED, tables(100))],
            "liu-7": [
                (YES, keys(1.0)),
                (NO, keys(2.0)),
                (NO, keys(0.5)),
                (UNCLEAR, keys(1.48)),
                (UNTESTED, keys(None)),
                (UNTESTED, keys(1.0, plaintext_kb=100)),
            ],
            "liu-8": misprints(),
            "liu-9": [(YES, {"top_bit": 1} | wrong), (NO, {"top_bit": 0.99} | wrong)],
            "liu-10": misprints(),
            "liu-11": misprints(dual=1.0),
            "liu-12": cards,
            "liu-13": sizes,
            "liu-14": cards,
            "liu-15": [
                (YES, over_threads(4)),
                (NO, over_threads(0.5)),
                (UNCLEAR, over_threads(1.02)),
                (UNTESTED, over_threads(None, threads=2)),
                (UNTESTED, over_threads(4, threads=2)),
                (UNTESTED, over_threads(4, usual_key_bits=2048)),
            ],
            "liu-16": [(REFUTED, floors(0.5)), (YES, floors(2))],
            "liu-17": [(YES, variants(2.2)), (NO, variants(0.9)), (UNCLEAR, variants(1.12))],
            "liu-18": races,
            "liu-19": races,
        },
    )
