"""`always` and `initial` blocks, in the forms that stand for flip-flops and latches."""

from collections import ChainMap
from collections.abc import MutableMapping
from typing import NamedTuple

from optidyno.boolgp.circuits.gates import IF
from optidyno.boolgp.circuits.interface import Reset
from optidyno.boolgp.formats.netlists.verilog.expressions import Expressions, number

_Values = dict[int, int]
"""For each register's literal, the literal that it takes."""


class _Branch(NamedTuple):
    condition: int
    then: "_Steps"
    otherwise: "_Steps"


_Steps = list[_Branch | _Values]


def read_always(reader: Expressions) -> None:
    tokens, module = reader.tokens, reader.module
    tokens.expect("@")
    if tokens.accept("*"):
        return read_latch(reader)
    tokens.expect("(")
    if tokens.accept("*"):
        tokens.expect(")")
        return read_latch(reader)
    edges = [_edge(reader)]
    while tokens.accept(",") or tokens.accept("or"):
        edges.append(_edge(reader))
    tokens.expect(")")
    steps, resets = _statement(reader, ("<=",)), {}
    if len(edges) > 1:
        match steps:
            case [_Branch(active, then, steps)] if len(edges) == 2 and active in edges:
                edges.remove(active)
                values = _run(reader, then, {})
            case _:
                raise module.error("only a clock and one reset, which is tested first, can be read")
        if any(values.get(each, 2) > 1 for each in values | _run(reader, steps, {})):
            raise module.error("an asynchronous reset must set every register to a constant")
        resets = {net: Reset(active & ~1, ~active & 1, value) for net, value in values.items()}
    kind, clock = "fe" if edges[0] & 1 else "re", edges[0] & ~1
    for net, following in ({net: net for net in resets} | _run(reader, steps, {})).items():
        module.add_latch(net, following, kind, clock, resets.get(net))
    return None


def read_latch(reader: Expressions) -> None:
    match _statement(reader, ("=", "<=")):
        case [_Branch(enable, [dict() as values], [])]:
            for net, value in values.items():
                reader.module.add_latch(net, value, "al" if enable & 1 else "ah", enable & ~1)
        case _:
            raise reader.module.error(
                "always @* is read only as a latch, if (enable) q = d; use assign for logic"
            )


def read_initial(reader: Expressions) -> None:
    tokens = reader.tokens
    is_block = tokens.accept("begin")
    while not (is_block and tokens.accept("end")):
        nets = reader.target()
        if not tokens.accept("<="):
            tokens.expect("=")
        start_as(reader, nets, number(tokens))
        tokens.expect(";")
        if not is_block:
            break


def start_as(reader: Expressions, nets: list[int], value: tuple[str, bool]) -> None:
    """Give registers the bits of a `number` as their initial values."""
    bits, is_signed = value
    for net, bit in zip(nets, bits.ljust(len(nets), bits[-1] if is_signed else "0"), strict=False):
        if bit != "x" and reader.module.initial.setdefault(net, int(bit)) != int(bit):
            raise reader.tokens.error("a register is given two initial values")


def _edge(reader: Expressions) -> int:
    """A literal that rises at that edge."""
    if reader.tokens.text not in ("posedge", "negedge"):
        raise reader.tokens.unexpected("posedge or negedge")
    is_falling = reader.tokens.take() == "negedge"
    return reader.module.fitted(reader.value(), 1)[0] ^ is_falling


def _statement(reader: Expressions, assignments: tuple[str, ...]) -> _Steps:
    tokens, steps = reader.tokens, _Steps()
    with reader.nested:
        if tokens.accept("begin"):
            while not tokens.accept("end"):
                steps += _statement(reader, assignments)
        elif tokens.accept("if"):
            tokens.expect("(")
            condition = reader.condition()
            tokens.expect(")")
            then = _statement(reader, assignments)
            otherwise = _statement(reader, assignments) if tokens.accept("else") else []
            steps.append(_Branch(condition, then, otherwise))
        else:
            nets = reader.target()
            if tokens.text not in assignments:
                raise tokens.unexpected("'<='")
            tokens.take()
            steps.append(dict(zip(nets, reader.value(len(nets)), strict=True)))
            tokens.expect(";")
    return steps


def _run(reader: Expressions, steps: _Steps, before: MutableMapping[int, int]) -> _Values:
    """The values that these steps assign, where `before` has those assigned so far."""
    assigned: _Values = {}
    for step in steps:
        if isinstance(step, dict):
            assigned |= step
            continue
        now = ChainMap(assigned, before)
        then, otherwise = (_run(reader, each, now) for each in (step.then, step.otherwise))
        for net in then | otherwise:
            held = now.get(net, net)
            choices = then.get(net, held), otherwise.get(net, held)
            assigned[net] = reader.module.gate(IF, step.condition, *choices)
    return assigned
