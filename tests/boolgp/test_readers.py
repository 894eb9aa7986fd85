import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from optidyno import InvalidInput, boolgp
from optidyno.boolgp.circuits import words
from optidyno.boolgp.formats.readers import text
from tests.boolgp.helpers import every_case, number

PLA = ".i 3\n.o 2\n.ilb a b c\n.ob f g\n.p 3\n1-0 10\n011 1-\n00- 01\n.e\n"
CSV = "a,b,c,y\n0,1,1,1\n0,1,0,0\n1,1,0,1\n"


@pytest.fixture
def read(tmp_path):
    def from_content(content, name, **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return boolgp.read(tmp_path / name, **options)

    return from_content


def meaning(problem):
    """A string for each output, with a 0, 1 or - for each case in order."""
    table = problem._spec.table
    symbols = np.full((len(problem.outputs), 2 ** len(problem.inputs)), "-")
    symbols[:, number(table.inputs.T)] = np.where(
        table.cares, np.where(table.answers, "1", "0"), "-"
    )
    return ["".join(row) for row in symbols]


def test_two_rows_of_type_fr_are_the_third_input_with_no_gates(read):
    result = boolgp.evolve(read(".i 3\n.o 1\n.type fr\n011 1\n010 0\n.e\n", "two.pla"), seed=1)
    assert result.solved and result.solution.gate_count == 0
    assert (result.solution(every_case(3))[:, 0] == every_case(3)[:, 2]).all()


@pytest.mark.parametrize(
    ("kind", "wanted"),
    [
        ("", ["01010010", "100010-0"]),
        (".type fd\n", ["01010010", "100010-0"]),
        (".type f\n", ["01010010", "10001000"]),
        (".type fr\n", ["01-10-1-", "10-01---"]),
        (".type r\n", ["01110111", "10101111"]),
    ],
)
def test_each_type(read, kind, wanted):
    problem = read(kind + PLA, "a.pla")
    assert (problem.inputs, problem.outputs, meaning(problem)) == (
        tuple("abc"),
        tuple("fg"),
        wanted,
    )


@pytest.mark.parametrize(
    "content",
    [
        PLA.replace("\n", "\r\n"),
        PLA.replace("\n", "\r"),
        PLA.replace("\n", "\n\n  "),
        PLA.replace(" ", "\t"),
        PLA.replace(".i", ".I").replace(".e", ".END"),
        PLA.replace("1-0 10", "1 - 0 | 1 0 # a comment").replace("011 1-", "011|12"),
        PLA.replace("1-0 10", "1x0\n1~").replace("00- 01", "00-01"),
        "# about it\nMy function\n" + PLA.removesuffix("\n.e\n"),
        PLA.replace(".i 3\n.o 2\n", "").replace(".p 3", ".phase 01"),
        PLA.replace("1-0 10", "1-0 43").replace("00- 01", "002 34"),
        PLA.replace(".p 3", ".author A. N. Other .i 9\n.pair 1 (a b)\n.label var=0 no yes"),
        PLA.replace(".i 3\n.o 2", ".mv 4 3 2"),
        PLA.replace(".i 3\n.o 2\n", ".i 3 .o 2 "),
        ".mv 4 1 2 2 2\n1 11 10 10\n0|01|01|1-\n0 10 11 01\n1 00 11 11\n",
        PLA + "Written on Monday\n",
        PLA.encode("utf-16"),
        PLA.encode("utf-8-sig"),
    ],
)
@pytest.mark.parametrize("name", ["A.PLA", "a.txt"])
def test_variations_of_a_pla(read, content, name):
    assert meaning(read(content, name)) == ["01010010", "100010-0"]


@given(
    st.sampled_from(["f", "fd", "fr", "fdr", "r", "dr"]),
    st.lists(
        st.tuples(st.text("01--", min_size=4, max_size=4), st.sampled_from("01-~")),
        min_size=1,
        max_size=6,
    ),
    st.sampled_from([0, 16]),
)
def test_cubes_mean_the_same_in_narrow_and_wide_files(tmp_path_factory, kind, cubes, extra):
    path, wanted, clashes = tmp_path_factory.mktemp("pla") / "a.pla", "", False
    path.write_text(
        f".type {kind}\n" + "".join(f"{cube}{'-' * extra} {out}\n" for cube, out in cubes)
    )
    for case in every_case(4):
        listed = {
            out
            for cube, out in cubes
            if all(s in ("-", str(bit)) for s, bit in zip(cube, case, strict=True))
        }
        on, off, free = (out in listed and letter in kind for out, letter in ("1f", "0r", "-d"))
        clashes |= on and off
        unlisted = "0" if "r" not in kind else "-" if "f" in kind else "1"
        wanted += "-" if free else "1" if on else "0" if off else unlisted
    if clashes:
        with pytest.raises(InvalidInput, match=r"lines \d and \d contradict"):
            boolgp.read(path)
    elif extra:
        table = boolgp.read(path)._spec.formula.tabulate(words.consecutive(20, 0, 1), 16)
        assert (
            "".join(np.where(table.cares, table.answers.astype(int).astype(str), "-")[0]) == wanted
        )
    else:
        assert meaning(boolgp.read(path)) == [wanted]


@pytest.mark.parametrize("kind", ["f", "fd", "fr", "fdr", "r", "dr"])
def test_the_output_digits_2_3_and_4_are_a_dash_0_and_1(read, kind):
    digits, plain = (
        meaning(read(f".type {kind}\n00 {a}\n01 {b}\n1- {c}\n", "a.pla"))
        for a, b, c in ("234", "-01")
    )
    assert digits == plain


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (".i 3\n.o 2\n.ilb a\n.ob f", "a x1 x2 f y1"),
        (".i 3\n.o 2\n.ilb x1\n.ob", "x1 x1_ x2_ y0 y1"),
        (".i 3\n.o 2\n.ilb x0\n x1\n x2\n.ob\nf\ng", "x0 x1 x2 f g"),
        (".i 3 .o 2 .ilb a .e c", "a .e c y0 y1"),
        (".mv 4 3 2\n.ilb a b c\n.label var=3 f g", "a b c f g"),
    ],
)
def test_lists_of_names_may_be_short_or_run_on(read, header, names):
    problem = read(f"{header}\n1-0 10\n011 1-\n00- 01\n", "a.pla")
    assert [*problem.inputs, *problem.outputs] == names.split()
    assert meaning(problem) == ["01010010", "100010-0"]


def test_a_wide_pla_is_learnt_from_its_cubes_and_proved(read):
    problem = read(
        ".i 40\n.o 2\n" + "1" * 20 + "-" * 20 + " 10\n" + "-" * 38 + "01 01\n", "wide.pla"
    )
    result = boolgp.evolve(problem, seed=1, population=2048, cases=512, shrink=0.05)
    assert result.proof == "sat"
    assert result.solution([[1] * 40, [1] * 19 + [0] * 20 + [1]]).tolist() == [[1, 0], [0, 1]]


def test_a_truth_file_starts_at_the_all_ones_input(read):
    problem = read("A title\r\n1000\r\n\r\n0-10 \r\n", "a.truth")
    assert meaning(problem) == ["0001", "01-0"] and problem.inputs == ("x0", "x1")


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        *(CSV.replace(",", separator) for separator in (";", "\t", "|", "  ", ", ")),
        CSV.replace("\n", ",\r\n,,,,\r\n"),
        CSV.replace("1", "TRUE").replace("0", "False"),
        CSV.replace("0", "0.0").replace("a", '"a"'),
        "Measured in 2024, twice\n\n" + CSV + "0,1,1,1\n# the end",
        ",a,b,c,y\n0,1,1,0,1\n1,0,1,1,1\n2,0,1,0,0\n",
        "# " + CSV + "1,1,1,\n",
        CSV.encode("utf-16"),
        CSV.replace("0", "0.000e+00").replace("1", "1.000e+00"),
        "y,a,b,c\n1,0,1,1\n0,0,1,0\n1,1,1,0\n",
    ],
)
def test_variations_of_a_csv(read, content):
    problem = read(content, "a.csv")
    assert (problem.inputs, problem.outputs, meaning(problem)) == (
        tuple("abc"),
        ("y",),
        ["--01--1-"],
    )


@pytest.mark.parametrize(
    ("header", "outputs"),
    [
        ("w,x,y,z", "z"),
        ("x0,x1,y0,y1", "y0 y1"),
        ("x,y0,y1,gt", "gt"),
        ("a,Out1,out2,b", "Out1 out2"),
    ],
)
def test_a_csvs_outputs_by_default(read, header, outputs):
    assert read(f"{header}\n0,1,1,0\n", "a.csv").outputs == tuple(outputs.split())


def test_a_csvs_outputs_can_be_any_columns(read):
    problem = read(CSV, "a.csv", outputs=["Y", "b"])
    assert (problem.inputs, problem.outputs, meaning(problem)) == (
        ("a", "c"),
        ("y", "b"),
        ["011-", "111-"],
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", CSV + "\n0,1,0,1\n", "lines 3 and 6 contradict each other.*'y'"),
        ("a.pla", ".type fr\n011 1\n010 0\n011 0\n", "lines 2 and 4 contradict"),
        ("a.pla", ".type fr\n# note\n0-- 1\n111 0\n-10 0\n", "lines 3 and 5 contradict"),
        ("a.csv", CSV.replace("0,1,0,0", "0,2,0,0"), "line 3 has '2' for 'b'"),
        ("a.csv", CSV.replace("0,1,1,1", "0,on,off,1"), "line 2 has 'on'"),
        ("a.csv", CSV.replace("0,1,0,0", "0,,0,0"), "line 3 has no 0 or 1 for the input 'b'"),
        ("a.csv", CSV + "1,1\n", "line 5 has 2 cells, but the header has 4"),
        ("a.csv", CSV.replace("c", "a"), "'a' is used 2 times"),
        ("a.csv", CSV.partition("\n")[2], "line 1 is data"),
        ("a.csv", CSV[1:], "first column has 0s and 1s, but no name"),
        ("a.csv", CSV + "#DIV/0!,1,1,1", "line 5 has '#DIV/0!' for 'a'"),
        ("a.csv", "a,b,y\n0,1,\n1,1,\n", "the output 'y' has no 0s or 1s"),
        ("a.csv", "a,b\n", "no rows"),
        ("a.csv", "\n \n", "empty"),
        ("a.csv", b"PK\x03\x04\0\0", "not text"),
        ("a.pla", PLA.replace("011 1-", "01 1-"), "line 7 is not a row of 3 inputs and 2 outputs"),
        ("a.pla", PLA.replace("011 1-", "0111 -"), "line 7 is not a row"),
        ("a.pla", PLA.replace("011 1-", "011\n"), "line 7 is not a row"),
        ("a.pla", PLA.replace("011", "0z1"), "line 7 has 'z'"),
        ("a.pla", PLA.replace("00- 01\n", ""), "promises 3 rows, but there are 2"),
        ("a.pla", PLA.replace("a b c", "a b c d"), "line 3: .ilb has 4 names"),
        ("a.pla", ".i 3\n.o 2\n.ob f\nz-0 10\n", "line 4 has 'z'"),
        ("a.pla", PLA.replace("011", "041"), "line 7 is not a row"),
        ("a.pla", PLA.replace("011", ".011"), "line 7: '.011' is neither a keyword nor a row"),
        ("a.pla", ".tpye fr\n" + PLA, "line 1: '.tpye' looks like a type"),
        ("a.pla", ".type=fr\n" + PLA, "line 1: '.type=fr' looks like a type"),
        ("a.pla", ".kiss\n" + PLA, "line 1: '.kiss' is not supported"),
        ("a.pla", ".symbolic a b ; ;\n" + PLA, "line 1: '.symbolic' is not supported"),
        ("a.pla", PLA.replace(".p 3", ".exdc"), "line 5: '.exdc' is not supported"),
        ("a.pla", PLA + "And another:\n" + PLA, "line 11 comes after the end"),
        ("a.pla", ".mv 3 2 2\n" + PLA, "line 1: .mv disagrees"),
        ("a.pla", ".mv 3 1 3 1\n", "line 1: .mv gives 3 values to variable 1"),
        ("a.pla", ".mv 3 1 -2 1\n", "symbolic values to variable 1"),
        ("a.pla", PLA + "111 11\n", "line 10 comes after the end"),
        ("a.pla", ".i 2\n" + PLA, "lines 1 and 2 give different values of .i"),
        ("a.pla", ".type q\n" + PLA, "line 1: .type must be"),
        ("a.pla", ".mv 3 3\n", "line 1: .mv needs"),
        ("a.pla", ".i 99999999999\n.o 1\n", "from 1 to 248"),
        ("a.pla", ".i three\n", "one whole number"),
        ("a.pla", ("-" * 17 + " 1\n") * 9000, "the limit is 8,192"),
        ("a.truth", "101\n", "power of two"),
        ("a.truth", "1010\n10\n", "line 2 has 2 values, but line 1 has 4"),
        ("a.truth", "CAFE\n", "line 1 has 'C'"),
        ("a.truth", "CAFE\n1010\n", "line 1 has 'C'"),
        ("a.truth", "01" * 2**20, "from 1 to 1,048,576"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bad_files_are_refused_with_the_cause(read, name, content, message):
    with pytest.raises(InvalidInput, match=f"{name}: .*{message}"):
        read(content, name)


NOTED = 'id,who,a,b,c,y,note\n7,Al,0,1,1,1,"late, 1"\n#8,Bo,0,1,0,0,\n9,,1,1,0,1,note\n'


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (NOTED, {"inputs": list("abc")}),
        (NOTED.replace(",y,", ",f,"), {"inputs": list("ABC")}),
        (NOTED.replace("who", "note").replace("id,", ","), {"inputs": list("abc"), "outputs": "y"}),
        ("Run,1\n" + NOTED, {"ignore": ["id", "who", "note"]}),
        (NOTED.replace("7,", "s7,").replace(",", ";"), {"ignore": ["note", "who", "id"]}),
        ("c,b,a,y\n1,1,0,1\n0,1,0,0\n0,1,1,1\n", {"inputs": list("abc")}),
        (CSV.replace("a,b,c,y", "0,1,2,3"), {"inputs": [0, 1, 2]}),
    ],
)
def test_columns_that_are_left_out_may_hold_any_text(read, content, options):
    assert meaning(read(content.replace("#8", "8"), "a.csv", **options)) == ["--01--1-"]


def test_an_id_may_start_with_a_hash(read):
    content = NOTED.replace("7,", "#7,").replace("9,", "#9,")
    assert meaning(read(content, "a.csv", inputs=list("abc"))) == ["--01--1-"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (NOTED, {}, "line 2 has '7' for 'id'.*--ignore.*--inputs"),
        ("id,who,a,y\ns1,Al,0,1\n", {}, "line 2 has 's1' for 'id'.*--inputs"),
        ("a,y,note\n0,1,\n", {}, "'note' has no 0s or 1s.*--ignore"),
        ("a,b,f,note\n0,1,1,ok\n", {"inputs": "a"}, "'ok' for 'note'.*--outputs"),
        (NOTED, {"inputs": ["a", "q"]}, "'q' must name one column, of 'id'"),
        (NOTED, {"inputs": "a", "ignore": "a"}, "both chosen and left out"),
        (CSV, {"inputs": list("abcy")}, "no column is left"),
        (CSV, {"inputs": "a", "outputs": "a"}, "'a' is used 2 times"),
        (CSV, {"inputs": 3}, "inputs must be a list"),
        (PLA, {"inputs": "a"}, "only a CSV file's inputs"),
    ],
)
def test_a_bad_choice_of_columns(read, content, options, message):
    with pytest.raises(InvalidInput, match=message):
        read(content, "a.txt", **options)


@pytest.mark.parametrize(
    ("extension", "content", "kind"),
    [
        ("AIG", b"aig 3 2 0 1 1\n6\n\x02\x02c\n\0", "AIGER"),
        ("aag", "aag 3 2 0 1 1\n2\n4\n6\n6 2 4\n", "AIGER"),
        ("Blif", "# x\n.model m\n.inputs a b\n.outputs y\n.names a b y\n11 1\n.end\n", "BLIF"),
        ("blif", ".inputs a b\r\n.outputs y\r\n.names a b y\r\n11 1\r\n".encode("utf-16"), "BLIF"),
        ("v", "/* x */\nmodule m(a, y);\ninput a;\noutput y;\nassign y = a;\nendmodule", "Verilog"),
    ],
)
def test_a_netlist_is_sent_to_shrink(read, extension, content, kind):
    files = [(content, f"a.{each}") for each in (extension, "txt", "pla", "csv", "truth")]
    for file in [*files, ("cut short", f"a.{extension}")]:
        with pytest.raises(InvalidInput, match=f"{kind} netlist.*optidyno shrink.*read_circuit"):
            read(*file)
    assert read(PLA, f"a.{extension}").inputs == tuple("abc")


def test_a_large_or_missing_file(read, tmp_path, monkeypatch):
    with pytest.raises(InvalidInput, match="2,000,000 lines, and the limit is"):
        read("0 1\r" * 2_000_000, "a.pla")
    monkeypatch.setattr(text, "MAX_BYTES", 10)
    with pytest.raises(InvalidInput, match="larger than the limit"):
        read(CSV, "a.csv")
    with pytest.raises(InvalidInput, match=r"cannot read .*No such file"):
        boolgp.read(tmp_path / "absent.pla")


@given(st.sampled_from(["pla", "csv", "truth", "txt"]), st.data())
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, kind, data):
    content = list({"csv": CSV, "truth": "0110\n1000\n"}.get(kind, PLA))
    for _ in range(data.draw(st.integers(1, 4))):
        content[data.draw(st.integers(0, len(content) - 1))] = data.draw(
            st.text('01-,. \n"#|é', max_size=2)
        )
    path = tmp_path_factory.mktemp("damaged") / f"a.{kind}"
    path.write_text("".join(content), encoding="utf-8")
    try:
        assert boolgp.read(path).inputs
    except InvalidInput as error:
        assert str(path) in str(error)


def test_arrays():
    assert meaning(boolgp.from_table([[1, 0], [0, 0], [1, 0]], [True, False, True])) == ["01--"]
    for cases, answers, message in (
        ([[0, 1], [1, 1], [0, 1]], [0, 0, 1], "rows 0 and 2 contradict"),
        ([[0, 1]], [0, 1], "a row for each case"),
        ([[0, 0.5]], [1], "0s and 1s"),
        ([[0, 1], [1]], [1, 0], "0s and 1s"),
    ):
        with pytest.raises(InvalidInput, match=message):
            boolgp.from_table(cases, answers)
