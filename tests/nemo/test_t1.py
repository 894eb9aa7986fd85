import gzip
import json
import pickle
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from optidyno import InvalidInput, nemo
from optidyno.nemo.formats.t1_values import ValuesInterpreter
from tests.nemo.helpers import tried

X = {"Name": "x", "Type": "int", "Values": "[2**i for i in range(4)]", "Default": 2}
Y = {"Name": "y", "Type": "uint", "Values": "(1, 4)", "Default": [4]}
ALLOWED = [{"x": x, "y": y} for x, y in [(1, 1), (1, 4), (2, 1), (2, 4), (4, 1), (8, 1)]]


def t1(*parameters, conditions=()):
    listed = [{"Parameters": [], "Expression": each} for each in conditions]
    return {"ConfigurationSpace": {"TuningParameters": parameters, "Conditions": listed}}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / "file").write_text(text)
        return nemo.read(tmp_path / "file", **options)

    return read


@pytest.fixture
def space(read):
    return read(t1(X, Y, conditions=["x * y <= 8"]))


def area(config):
    return -config["x"] * config["y"]


def searched(objective, space, **options):
    return tried(nemo.tune(objective, space, prefer="time", backend="exhaustive", **options))


def test_the_conditions_come_along_everywhere(space, read):
    assert space == {"x": [1, 2, 4, 8], "y": [1, 4]} and space.default == {"x": 2, "y": 4}
    assert searched(area, space) == ALLOWED
    assert searched(area, space, restrictions="x > 2") == ALLOWED[4:]
    assert searched(area, space, x0=space.default)[0] == space.default
    assert nemo.Optimizer(space, prefer="time").ask(99) == ALLOWED
    rows = "".join(f"{x},{y},{x / y}\n" for x, y in product([1, 2, 3, 4, 8], [1, 4]))
    table = read(f"x,y,time\n{rows}")
    assert searched(table, space) == ALLOWED
    assert searched(table, space, restrictions=lambda config: config["x"] > 2) == ALLOWED[4:]
    tuner, seen = nemo.Online("area", space, cache=False), []
    for _ in range(60):
        seen.append(tuner.ask())
        tuner.tell({"time": area(seen[-1])})
    assert {tuple(n.values()) for n in seen} == {tuple(n.values()) for n in ALLOWED}


def test_copies_keep_the_conditions(space):
    for each in (space.copy(), space | {}, {} | space, pickle.loads(pickle.dumps(space))):
        assert searched(area, each) == ALLOWED and each.default == space.default
    assert searched(area, space | {"y": [4]}) == [ALLOWED[1], ALLOWED[3]]
    assert space["y"] == [1, 4]


def test_a_table_may_lack_constants_and_spell_names_and_truths_its_own_way(read):
    most = {"Name": "MOST", "Type": "int", "Values": "[2]"}
    fast = {"Name": "FAST", "Type": "bool", "Values": "[False, True]"}
    space = read(t1(X | {"Name": "X"}, most, fast, conditions=["X <= MOST or not FAST"]))
    table = read("x,fast,time\n2,0,1.5\n2,1,2.5\n4,0,3.5\n4,1,0.5\n")
    assert [tuple(n.values()) for n in searched(table, space)] == [(2, 0), (2, 1), (4, 0)]
    with pytest.raises(InvalidInput, match="no parameter 'y'"):
        searched(table, read(t1(X, Y)))


def test_it_is_no_objective_prior_or_table(space, read, tmp_path):
    with pytest.raises(InvalidInput, match=r"objective must be.*not <T1 search space"):
        nemo.tune(space, prefer="time")
    with pytest.raises(InvalidInput, match=r"prior: .*not <T1 search space"):
        nemo.tune(area, space, prefer="time", prior=tmp_path / "file")
    with pytest.raises(InvalidInput, match="no rows"):
        read(t1(X), where={"x": 1})


@pytest.mark.parametrize(
    ("kind", "values", "expected"),
    [
        ("int", "[1, 2] + list(range(32, 96+1, 32))", [1, 2, 32, 64, 96]),
        ("int", " [1] + [2 * i for i in range(1, 5) if 4 % i == 0]\n", [1, 2, 4, 8]),
        ("int", "range(-1, 2)", [-1, 0, 1]),
        ("int", "sorted({4, 1 << 3, pow(2, 2)})", [4, 8]),
        ("int", "[*range(2), 2**31 - 1, 8 / 2]", [0, 1, 2**31 - 1, 4]),
        ("int", "[a * b for a in (1, 2) for b in (1, 2)]", [1, 2, 4]),
        ("int", "[int(math.ceil(i / 2)) for i in range(4)]", [0, 1, 2]),
        ("int", "7", [7]),
        ("UnsignedInt", [0, 2], [0, 2]),
        ("float", "[1, 1e-3] + [round(0.1 * i, 1) for i in (3,)]", [1.0, 0.001, 0.3]),
        ("bool", "[true, False]", [True, False]),
        ("bool", "[0, 1]", [False, True]),
        ("string", "['a b', \"8\"] + [f'float{n}' for n in (2,)]", ["a b", "8", "float2"]),
    ],
)
def test_values(read, kind, values, expected):
    found = read(t1({"Name": "p", "Type": kind, "Values": values}))["p"]
    assert repr(found) == repr(expected)


@given(st.integers(-5, 5), st.integers(6, 20), st.integers(1, 4), st.sampled_from("+-*%|"))
def test_an_expression_has_pythons_value(start, stop, step, sign):
    text = f"[{step}] + [i {sign} {step} ** 2 for i in range({start}, {stop}, {step}) if i != 7]"
    assert ValuesInterpreter().values(text) == eval(text)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"Values": "[1, 2"}, "cannot read the Values"),
        ({"Values": "open('made', 'w')"}, "'open' not defined"),
        ({"Values": "[().__class__]"}, "not available"),
        ({"Values": "(lambda: [1])()"}, "Lambda"),
        ({"Values": "[n]"}, "'n' is not defined"),
        ({"Values": "[]"}, "no values"),
        ({"Values": "list(range(10**12))"}, "over 1,048,576 values"),
        ({"Values": "[9**9**9]"}, "a number has over"),
        ({"Values": "[2**1000 * 2**1000]"}, "over 1,024 bits"),
        ({"Values": "[0] * 10**9"}, "a list has over"),
        ({"Values": "[[0] * 9] * 9"}, "list within a list"),
        ({"Values": "[len(range(10**5)) for i in range(9999)]"}, "steps"),
        ({"Values": "[i for i in range(10**5)]"}, "too many"),
        ({"Values": "['%999999999d' % 1]"}, "cannot read"),
        ({"Values": "[f'{1:999999999}']"}, "format"),
        ({"Values": "[" + "-" * 10**4 + "1]"}, "cannot read"),
        ({"Values": "[1.5]"}, "1.5 is no int"),
        ({"Values": "['1']"}, "'1' is no int"),
        ({"Values": "[-1]", "Type": "uint"}, "-1 is no uint"),
        ({"Values": "[1e999]", "Type": "float"}, "inf is no float"),
        ({"Type": "bool"}, "2 is no bool"),
        ({"Type": "complex"}, "its Type is 'complex'"),
        ({"Values": None}, "needs a Name and Values"),
    ],
    ids=lambda value: "",
)
def test_a_bad_parameter(read, changes, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InvalidInput, match=f"parameter .*{message}"):
        read(t1(X | changes))
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (t1(), "no list of TuningParameters"),
        (t1(*[X] * 201), "limit is 200"),
        (t1(X, X | {"Values": "[1]"}), "twice"),
        (t1(X, conditions=["z > 1"]), "'z', which is no parameter"),
        (t1(X, conditions=[None]), "condition 1 has no Expression"),
        ({"ConfigurationSpace": []}, "must be an object"),
        ({"ConfigurationSpace": {"TuningParameters": [X], "Condition": ["x"]}}, "that Conditions"),
        (json.dumps(t1(X))[:-2], "not valid JSON"),
        ("// a comment\n" + json.dumps(t1(X)), "not valid JSON.*line 1"),
        ([t1(X)], "it must be an object"),
    ],
    ids=lambda value: "",
)
def test_a_bad_file(read, document, message):
    with pytest.raises(InvalidInput, match=message):
        read(document)


def test_the_slips_of_real_files(read, tmp_path):
    constant = {"Name": "most", "Type": "int", "Values": "[10]", "Default": 1}
    assert read(t1(X, X, constant)).default == {"x": 2, "most": 10}
    assert read(t1(X | {"Default": 3})).default is None
    assert read(t1(X, conditions=["x > 2"])).default is None
    early = {"tuningParameters": [{"name": "x", "values": [1, 2]}], "constraints": ["x > 1"]}
    (path := tmp_path / "early.gz").write_bytes(
        gzip.compress(json.dumps({"configurationSpace": early}).encode("utf-8-sig"))
    )
    assert searched(lambda config: 1, nemo.read(path)) == [{"x": 2}]


def test_the_convolution_has_the_configurations_of_its_table(shared_data):
    folder = shared_data / "spaces"
    space = nemo.read(folder / "convolution_t1.json")
    with gzip.open(folder / "convolution_a100.json.gz") as stream:
        recorded = {tuple(n[name] for name in space) for n in json.load(stream)["cache"].values()}
    asked = nemo.Optimizer(space, prefer="time", backend="exhaustive").ask(10**4)
    assert len(asked) == 4362 and {tuple(each.values()) for each in asked} == recorded
    assert space.default in asked
    assert len(searched(nemo.read(folder / "convolution_mi250x.csv.gz"), space)) == 4362
