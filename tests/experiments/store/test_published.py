"""Published tables as spreadsheets save them."""

import pytest

from rsa_lab.experiments.store.paper import FOLDER
from rsa_lab.experiments.store.published import fitted, read_published

CLEAN = "key_bits,plain_ms,crt_ms\n512,8.0,2.5\n1024,52,14\n"


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "table1.csv").write_bytes(text.encode(encoding))
        return read_published(tmp_path / "table1.csv")

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN + "\n",
        "\n" + CLEAN + ",,\n",
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("512", "-,ms,ms\n512"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("1024", "1.024"),
        CLEAN.replace("1024", '"1,024"'),
        CLEAN.replace("8.0", "8.0 ms").replace("14", "14ms"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("512", "bits,(ms),(ms)\n512"),
        CLEAN.replace("512", "512 bits").replace("1024", "1024-bit"),
        CLEAN.replace("8.0", "8.0 ± 0.3").replace("52", "52+/-2 ms").replace("14", "14 ms (±1%)"),
        CLEAN.replace(",", ";").replace("8.0", "8,0 ± 0,125").replace("2.5", "2,5±1"),
        CLEAN.replace("52", "52*") + "* extrapolated, in part\n",
        "sep=;\r\n" + CLEAN.replace(",", ";").replace(".", ","),
        '"sep=:"\n' + CLEAN.replace(",", ":"),
        "Decryption times\n\n" + CLEAN,
        "Table 1,,\n,,\n" + CLEAN,
        "Table 1; times, in ms, on one core, by key\n" + CLEAN,
        "Times, in ms\n" + CLEAN.replace(",", "\t"),
        "Author,Doe\nYear,2030\n\n" + CLEAN,
        "# copied,by,eye,twice\n" + CLEAN.replace("1024", "# 768,1,2\n1024"),
        CLEAN + "\nSource: page 4, 2030\nMeasured on a laptop,,\n",
        CLEAN.replace("14", "14,too slow"),
        CLEAN.replace("1024", "key_bits,plain_ms,crt_ms\n1024"),
        ",,Table 1\n" + "".join(f",,{line}\n" for line in CLEAN.split()),
        ",key_bits,plain_ms,crt_ms\n0,512,8.0,2.5\n1,1024,52,14\n",
    ],
)
def test_a_saved_table_gives_what_the_clean_one_does(read, text):
    assert read(text) == CLEAN


def test_a_mark_for_no_value_is_an_empty_cell(read):
    assert read(CLEAN.replace("14", "n/a")) == CLEAN.replace("14", "")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('n,a_ms\n1,2\n"1,024",3\n', "line 3: '1,024' under n is not clearly a number"),
        ("n;a_ms\n1;2\n2;1.024\n", "line 3: '1.024' under a_ms is not clearly a number"),
        (CLEAN.replace("52", "0.052 s"), "line 3: '0.052 s' under plain_ms"),
        (CLEAN.replace("52", "5x2"), "line 3: '5x2' under plain_ms"),
        (CLEAN.replace("1024", "1,024"), "line 3: 4 cells under 3 headings"),
        (CLEAN.replace("52", '"52'), "line 3: unexpected end"),
        ("sep=,\nTable 1\n\n" + CLEAN.replace("52", "<52"), "line 6: '<52' under plain_ms"),
        (CLEAN.replace("52", "0.052 ± 0.001 s"), "line 3: '0.052 ± 0.001 s' under plain_ms"),
        (CLEAN.replace("8.0", "slow").replace("52", "slower"), "line 2: 'slow' under plain_ms"),
        ("n,gain\n1,2 (0.1)\n2,3-4\n", "line 2: '2 .0.1.' under gain"),
        ("n;a_ms\n1;2,5\n2;3.5\n3;1.024\n", "line 2: '2,5' under a_ms"),
        (CLEAN.replace("1024", "512.0"), "line 3: the label 512.0 is on line 2 too"),
        ("n,gain,notes\n1,2,a\n1,3,b\n", "line 3: the label 1 is on line 2 too"),
        (CLEAN.replace("1024", ""), "line 3: the row has no label"),
        (CLEAN + "2048 300 90\n", "line 4: one cell under 3 headings"),
        ("name,a_ms\ncpu,1\ngpu,2,5\nfpga,3\n", "line 3: 3 cells"),
        (CLEAN.replace("key_bits", ""), "line 1: the first column needs a heading"),
        (CLEAN.replace("crt_ms", "plain_ms"), "line 1: each column needs a heading of its own"),
        ("Table 1\n512,8.0,2.5\n", "line 2: the line above these numbers must hold the headings"),
        ("PK\3\4\0\0", "line 1: this is not a table in text"),
        ("", "line 1"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_file_the_line_and_the_cause(read, text, message):
    with pytest.raises(ValueError, match=f"table1.csv, {message}"):
        read(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_the_encoding_changes_nothing(read, encoding):
    assert read("Größe\ta_µs\r\né\t2±1 µs\r\n€\t–\r\n", encoding) == "Größe,a_µs\né,2\n€,\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN + "2048,,\naverage,,\nall key sizes,30,8\n",
        "platform,a_s\nTesla card,\n#1,2\nsource,3\n",
        "key_bits,threads,a_ms\n512,1,8\n512,2,4\n",
        "name,value\nthe hardware,a laptop\nsystem,Linux\ncores,4\n",
        "the name,the value\nsystem,Linux\nshell,bash\n",
        "step,action\n1,pad\nthe last,raise to e\n",
        "threads,1,2\ncpu,3,4\n",
    ],
)
def test_no_row_is_taken_for_a_title_or_a_remark(read, text):
    assert read(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "Key_Bits,Plain_ms,CRT_ms,Remarks\n512,8.0,2.5\n1024,52,14,2\n",
        "Key bits,Plain (ms),Bemerkung,CRT [ms]\n512,8.0 ms,,2.5\n1024,52,langsam,14\n",
    ],
)
def test_headings_are_spelt_as_ours_and_remarks_left_out(read, text):
    assert fitted(read(text), ["key_bits"], ["plain_ms", "crt_ms"]) == CLEAN


def test_our_capitals_our_text_and_every_column_of_numbers_are_kept(read):
    printed = read("n,gpu_ms,N,notes,other\n1,2,3,slow,4\n")
    assert fitted(printed, ["n"], ["GPU_ms", "N", "notes"]) == printed.replace("gpu", "GPU")


def test_rows_that_differ_only_in_what_is_no_axis_of_ours_are_refused(read):
    printed = read("n,threads,a_ms\n512,1,8\n512,2,4\n")
    assert fitted(printed, ["n", "threads"], ["a_ms"]) == printed
    with pytest.raises(ValueError, match="two rows of the published table have the label 512"):
        fitted(printed, ["n"], ["threads", "a_ms"])


def test_our_own_tables_keep_every_printed_digit():
    paths = list(FOLDER.glob("*/published/*.csv"))
    assert len(paths) >= 19
    assert [path for path in paths if read_published(path) != path.read_text()] == []
