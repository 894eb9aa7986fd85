"""Berkeley Logic Interchange Format, with Yosys's additions."""

import io
from collections import Counter
from collections.abc import Iterator
from itertools import chain

from optidyno.boolgp.circuits.gates import AND, OR, XOR
from optidyno.boolgp.circuits.interface import UNKNOWN
from optidyno.boolgp.formats.netlists import hierarchy
from optidyno.boolgp.formats.netlists.assembly import assemble
from optidyno.boolgp.formats.netlists.modules import (
    MAX_SELECTS,
    WIRE,
    Instance,
    Module,
    Pin,
    error_at,
    shown,
)
from optidyno.boolgp.formats.writers.names import Named

_Row = tuple[int, list[str]]

_WIDEST_FACTORED = 64  # which bounds its time and its recursion

# Yosys's labels, and timing. No model or cell that is read here takes a parameter.
_IGNORED = """.cname .attr .param .area .delay .wire_load_slope .wire .input_arrival
    .output_required .input_drive .output_load .max_input_load .default_input_arrival
    .default_output_required .default_input_drive .default_output_load .default_max_input_load
    .and_gate_delay .cycle .clock_event"""
_NEEDS_A_LIBRARY = "needs a cell library; write the netlist unmapped, as after ABC's strash"
_REFUSED = {
    ".gate": _NEEDS_A_LIBRARY,
    ".mlatch": _NEEDS_A_LIBRARY,
    ".search": "names another file; put its models into this one",
    ".blackbox": "is a model with no logic; put its logic into this file",
}


def parse(name: str, text: str) -> Named:
    models: list[Module] = []
    model: Module | None = None
    clocks, nets, is_skipping = list[str](), 0, False
    for line, words, rows in _commands(text):
        command, *names = words
        if model is None:
            if models and command != ".model":
                raise error_at(line, f"expected .model after .end, not {shown(command)}")
            title = " ".join(names) if command == ".model" else ""
            models.append(model := Module(title or name, line, nets))
        elif command == ".model":
            raise error_at(line, "the model before this one has no .end")
        model.line = line
        if rows and command != ".names":
            raise error_at(rows[0][0], f"{shown(' '.join(rows[0][1]))} is not under a .names")
        if command == ".end":
            _finish(model, clocks)
            nets += len(model.drivers)
            model, clocks, is_skipping = None, [], False
        elif command == ".exdc":  # the logic is right with or without these don't-cares
            is_skipping = True
        elif command == ".clock":
            clocks += names
        elif command != ".model" and not is_skipping:
            _add(model, command, names, rows)
    if model or not models:
        raise error_at(text.rstrip().count("\n") + 1, "the file has no .end; is it cut short?")
    return assemble(hierarchy.flatten(models, models[0]))


def _lines(text: str) -> Iterator[_Row]:
    """Each line's number and words, with comments cut and continued lines joined."""
    words: list[str] = []
    for number, line in enumerate(io.StringIO(text), 1):
        if not words:
            first = number
        content = line.partition("#")[0].rstrip()
        words += content.removesuffix("\\").split()
        if words and not content.endswith("\\"):
            yield first, words
            words = []


def _commands(text: str) -> Iterator[tuple[int, list[str], list[_Row]]]:
    """Each line that starts with a dot, and the rows under it."""
    command = None
    for line, words in _lines(text):
        if words[0].startswith("."):
            if command:
                yield command
            command = (line, words, list[_Row]())
        elif command:
            command[2].append((line, words))
        else:
            raise error_at(line, f"expected .model, not {shown(words[0])}")
    if command:
        yield command


def _add(model: Module, command: str, names: list[str], rows: list[_Row]) -> None:
    if command == ".names" and names:
        *inputs, output = map(model.net, names)
        model.drive(output, WIRE, _cover(model, inputs, rows))
    elif command == ".inputs":
        for name in names:
            model.add_input(name, model.net(name))
    elif command == ".outputs":
        model.outputs += [(name, model.net(name), model.line) for name in names]
    elif command == ".latch":
        _add_latch(model, names)
    elif command == ".conn" and len(names) == 2:
        model.drive(model.net(names[1]), WIRE, model.net(names[0]))
    elif command == ".subckt" and names:
        _add_instance(model, names[0], names[1:])
    elif command in _REFUSED:
        raise model.error(f"{command} {_REFUSED[command]}")
    elif command not in _IGNORED.split():
        raise model.error(f"cannot read {shown(' '.join([command, *names]))}")


def _cover(model: Module, inputs: list[int], rows: list[_Row]) -> int:
    cubes, value = [], rows[0][1][-1] if rows else "1"
    for line, words in rows:
        cubes.append(cube := "".join(words[:-1]))
        if len(cube) != len(inputs) or cube.strip("01-") or words[-1] not in ("0", "1"):
            raise error_at(
                line,
                f"expected {len(inputs)} of 0, 1 and -, and then 0 or 1, "
                f"not {shown(' '.join(words))}",
            )
        if words[-1] != value:
            raise error_at(line, "a table's rows must all end in 1, or all end in 0")
    return _any_of(model, inputs, cubes) ^ (value == "0")


def _any_of(model: Module, inputs: list[int], cubes: list[str]) -> int:
    width = len(inputs)
    if width > 3 and len(set(cubes)) == 2 ** (width - 1) and "-" not in "".join(cubes):
        parities = {cube.count("1") % 2 for cube in cubes}
        if len(parities) == 1:
            return model.tree(XOR, inputs) ^ parities.pop() ^ 1
    # Yosys lists a lookup table's every 1. A tree of choices takes about six ANDs for eight cases.
    if width <= 3 or (
        width <= MAX_SELECTS and sum(width - cube.count("-") for cube in cubes) > 6 << width - 3
    ):
        return model.lookup(_table_of(cubes), inputs)
    products = [
        [net ^ (bit == "0") for net, bit in zip(inputs, cube, strict=True) if bit != "-"]
        for cube in cubes
    ]
    return _sum_of(model, products, may_factor=width <= _WIDEST_FACTORED)


def _sum_of(model: Module, products: list[list[int]], may_factor: bool = True) -> int:
    """A sum of products, with the commonest literal taken out for as long as one repeats."""
    terms = []
    while may_factor and len(products) > 1 and all(products):
        ((common, uses),) = Counter(chain.from_iterable(products)).most_common(1)
        if uses == 1:
            break
        inner = [[each for each in one if each != common] for one in products if common in one]
        terms.append(model.gate(AND, common, _sum_of(model, inner)))
        products = [one for one in products if common not in one]
    if not all(products):
        return 1
    return model.tree(OR, [*terms, *(model.tree(AND, one) for one in products)] or [0])


def _table_of(cubes: list[str]) -> int:
    table = 0
    for cube in cubes:
        cases = 1
        for place, bit in enumerate(cube):
            cases = (bit != "1") * cases | (bit != "0") * cases << 2**place
        table |= cases
    return table


def _add_latch(model: Module, words: list[str]) -> None:
    has_value = len(words) in (3, 5)
    if (
        not 2 <= len(words) <= 5
        or (has_value and words[-1] not in ("0", "1", "2", "3"))
        or (len(words) > 3 and words[2] not in ("re", "fe", "ah", "al", "as"))
    ):
        raise model.error("expected .latch INPUT OUTPUT [re|fe|ah|al|as CLOCK] [0|1|2|3]")
    kind, clock = words[2:4] if len(words) > 3 else ("", "NIL")
    model.add_latch(
        model.net(words[1]),
        model.net(words[0]),
        kind,
        None if clock == "NIL" else model.net(clock),
        initial=int(words[-1]) if has_value else UNKNOWN,
    )


def _add_instance(model: Module, kind: str, pairs: list[str]) -> None:
    connections: dict[str | int, list[int]] = {}
    for pair in pairs:
        pin, _, net = pair.partition("=")
        if not net or pin in connections:
            raise model.error(f"expected PIN=NET, once for each pin, not {shown(pair)}")
        connections[pin] = [model.net(net)]
    name = f"{kind}_{len(model.instances)}"
    model.instances.append(Instance(kind, name, connections, {}, model.line))


def _finish(model: Module, clocks: list[str]) -> None:
    for name, value in (("$false", 0), ("$true", 1), ("$undef", 0)):
        model.default(name, value)
    used = {latch.clock for latch in model.latches}
    for name in clocks:
        if model.net(name) in used and model.drivers[model.net(name) >> 1] is None:
            model.add_input(name, model.net(name))
    model.pins |= {name: Pin(True, [literal]) for name, literal, _ in model.outputs}
    model.pins |= {name: Pin(False, [literal]) for name, literal in model.inputs}
