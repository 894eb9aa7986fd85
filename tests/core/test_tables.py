import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from optidyno import InvalidInput
from optidyno.core import tables


def parse(text, most_rows=100):
    lines = tables.split_lines(text, most_rows)
    return tables.parse(lines, most_rows, lambda cells: any(map(str.isdigit, cells)))


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n1,2\n3,4",
        "sep=;\na;b\n1;2\n;\n3;4\n\x1a",
        "Results of run 3, on Monday\na,b\n1,2\n3,4\n",
        "# made by hand,twice\na,b\n[ms],-\n1,2\n# 9,9\n#8,8\na,b\n3,4\n",
        '"Never closed, at all\na,b\n1,"2"\n3,4\n',
        "# a,b\n1,2,\n3,4,\n",
        "   a   b\n---- ---\n   1   2\n   3   4\n",
    ],
)
def test_what_is_around_the_rows_is_passed_over(text):
    assert parse(text)[:2] == (["a", "b"], [["1", "3"], ["2", "4"]])


def test_a_first_row_of_words_and_a_value_that_starts_with_a_hash_are_rows():
    sheet = parse("colour,time\nred,failed\n#ff0000,2\n")
    assert sheet == (["colour", "time"], [["red", "#ff0000"], ["failed", "2"]], [2, 3], ",")


def test_a_quote_left_open_does_not_swallow_the_rows_below():
    assert parse('a,b\n1,"x\n2,y\n3,"z"\n').columns == [["1", "2", "3"], ["x", "y", "z"]]


@given(st.sampled_from(",;\t|"), st.lists(st.text('x,;|" \n', max_size=6), min_size=1, max_size=4))
def test_any_cells_that_python_writes_are_read_back(separator, cells):
    rows = [[str(n), f"<{cell}>", "7"] for n, cell in enumerate(cells)]
    csv.writer(stream := io.StringIO(), delimiter=separator, lineterminator="\n").writerows(
        [["a", "b", "c"], *rows]
    )
    assert [list(row) for row in zip(*parse(stream.getvalue()).columns, strict=True)] == rows


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('title\n\na,b\n1,"x\ny"\n\n2\n', "line 7 has 1 cells, but the header has 2"),
        ("a,b\n1,2\n3,4\n5,6,7\n", "line 4 has 3 cells"),
        ("\n1,2\n", "line 2 is data"),
        ("a,b\n" + "1,2\n" * 101, "101 rows, and the limit is 100"),
        ("x\n" * 5000, "5,000 lines, and the limit is 100 rows"),
    ],
    ids=lambda value: "",
)
def test_errors_name_the_line_or_the_limit(text, message):
    with pytest.raises(InvalidInput, match=message):
        parse(text)
