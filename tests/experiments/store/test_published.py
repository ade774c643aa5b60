"""Published tables as spreadsheets save them."""

import pytest

from rsa_lab.experiments.store.paper import FOLDER
from rsa_lab.experiments.store.published import read_published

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
        ("Table 1\n" + CLEAN, "line 1: it must name the columns"),
        ("Table 1,,\n" + CLEAN, "line 1: the first line must give each column a name"),
        ("", "line 1"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_file_the_line_and_the_cause(read, text, message):
    with pytest.raises(ValueError, match=f"table1.csv, {message}"):
        read(text)


def test_another_encoding_is_named(read):
    with pytest.raises(ValueError, match="line 2: not UTF-8"):
        read("name,value\nunit,µs\n", "cp1252")


def test_our_own_tables_keep_every_printed_digit():
    paths = list(FOLDER.glob("*/published/*.csv"))
    assert len(paths) >= 19
    assert [path for path in paths if read_published(path) != path.read_text()] == []
