import json
import math
import shutil
import subprocess

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from optidyno import InvalidInput, nemo

needs_cc = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
AWKWARD = [
    *("a\n#error b", "a\rb", "a */ b", "a /* b", "a // b", "a\\", "a??/", "a; b", "f(a", "a)(b"),
    *('a"b', '"a" "', '"a??/"', "it's", "#a", "a ## b", "a %: b", "größe\0\x7f1", "/usr", "-O3"),
]


def chosen(config):
    space = {name: [value] for name, value in config.items()}
    return nemo.tune(lambda config: 1, space, prefer="time", noisy=False)


def printed(folder, result, body, **options):
    """The same from the header and from the flags."""
    (folder / "tuned.h").write_text(result.to_header(**options), encoding="ascii")
    source = f"#include <stdio.h>\n#include <math.h>\nint main(void) {{ {body} }}\n"
    (folder / "main.c").write_text(source)
    outputs = set()
    for flags in (["-include", "tuned.h"] * 2, result.to_flags(**options)):
        strict = "-std=c11", "-Wall", "-Werror", "-pedantic"
        subprocess.run(["cc", *strict, *flags, "main.c"], cwd=folder, check=True)
        outputs.add(subprocess.check_output(folder / "a.out"))
    (output,) = outputs
    return output


def test_the_three_forms():
    result = chosen({"tile": np.int64(16), "fast": True, "type": "float4", "note": "", "a-b": 0.5})
    assert result.to_flags() == ["-Dtile=16", "-Dfast=1", "-Dtype=float4", "-Dnote=", "-Da_b=0.5"]
    lines = result.to_header(prefix="K_", quote=["type"]).splitlines()
    assert lines[3:5] == ['#define K_type "float4"', "#define K_note"]
    assert json.loads(result.to_json(solution_only=True)) == result.solution


@pytest.mark.parametrize(
    "text",
    ["unsigned int", "1.5f", "-1", "std::array<int, 4>", "(N + 1)", "{1, 2}", '"a\\n"', "T*"],
)
def test_code_stays_code(text):
    assert chosen({"x": text}).to_flags() == [f"-Dx={text}"]


@needs_cc
def test_numbers_and_types_have_their_meaning_in_c(tmp_path):
    config = {"N": -3, "F": 2.0, "E": 1e-30, "B": np.False_, "T": "unsigned char", "I": -math.inf}
    result = chosen(config | {"2 d": 2**40, "defined": 1, "S": "rows"})
    body = (
        'printf("%d %g %g %d %zu %g %ld %d %s", 1-N, 1/F, E, B, sizeof(T), I, _2_d, _defined, S);'
    )
    output = printed(tmp_path, result, body, quote="S")
    assert output == b"4 0.5 1e-30 0 1 -inf 1099511627776 1 rows"


def assert_all_are_strings(folder, texts, is_quoted):
    config = {f"V{number}": text for number, text in enumerate(texts)}
    body = "".join(f"fwrite({name}, 1, sizeof {name}, stdout);" for name in config)
    output = printed(folder, chosen(config), body, quote=list(config) * is_quoted)
    assert output == b"".join(text.encode() + b"\0" for text in texts)


@needs_cc
def test_awkward_text_stays_text(tmp_path):
    assert_all_are_strings(tmp_path, AWKWARD, False)


@needs_cc
@settings(max_examples=4)
@given(st.lists(st.text() | st.text("?/\\\"'*\n01"), min_size=30, max_size=30))
def test_any_text_can_be_quoted(tmp_path_factory, texts):
    assert_all_are_strings(tmp_path_factory.mktemp("c"), texts, True)


def test_a_name_stays_a_name():
    assert chosen({"a\n#error */": 1}).to_flags() == ["-Da__error___=1"]
    with pytest.raises(InvalidInput, match="'a b' and 'a-b' would both be the macro a_b"):
        chosen({"a b": 1, "a-b": 2}).to_header()
    for options in ({"prefix": "a\n"}, {"prefix": None}, {"quote": ["y"]}, {"quote": True}):
        with pytest.raises(InvalidInput, match=f"{next(iter(options))} must"):
            chosen({"x": 1}).to_flags(**options)
