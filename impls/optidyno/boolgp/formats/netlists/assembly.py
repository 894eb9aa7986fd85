"""Puts a flat module's gates in order, and refuses loops and undriven nets."""

from optidyno.boolgp.circuits.interface import Latch
from optidyno.boolgp.circuits.inverters import FoldingBuilder
from optidyno.boolgp.formats.netlists.modules import WIRE, Module, error_at, shown
from optidyno.boolgp.formats.writers.names import Named

_UNSEEN, _OPEN = -1, -2


def assemble(module: Module) -> Named:
    """Logic that no output and no latch needs is left out, unchecked."""
    sources = [literal for _, literal in module.inputs] + [each.output for each in module.latches]
    builder = FoldingBuilder(len(sources))
    built = [builder.zero] + [_UNSEEN] * (len(module.drivers) - 1)
    for place, literal in enumerate(sources):
        built[literal >> 1] = 2 * place

    outputs = [_build(module, builder, built, literal, line) for _, literal, line in module.outputs]
    outputs += [
        _build(module, builder, built, each.following, each.line) for each in module.latches
    ]
    controls: dict[int, int] = {}

    def control(literal: int, line: int) -> int:
        value = _build(module, builder, built, literal, line)
        return controls.setdefault(value, len(outputs) + len(controls))

    latches, initial = [], _initial_values(module)
    for each in module.latches:
        clock = None if each.clock is None else control(each.clock, each.line)
        reset = each.reset and each.reset._replace(signal=control(each.reset.signal, each.line))
        value = initial.get(each.output, each.initial)
        latches.append(Latch(each.name, value, each.kind, clock, reset))
    return Named(
        "".join(each if each.isprintable() else "_" for each in module.name),
        tuple(name for name, _ in module.inputs),
        tuple(name for name, _, _ in module.outputs),
        builder.finish([*outputs, *controls]),
        "",
        tuple(latches),
        module.declarations,
    )


def _build(module: Module, builder: FoldingBuilder, built: list[int], root: int, line: int) -> int:
    """The builder's literal for one of the module's. `built` has that of each net so far."""
    path = [] if built[root >> 1] >= 0 else [root >> 1]
    while path:
        net = path[-1]
        if (driver := module.drivers[net]) is None:
            reader = module.drivers[path[-2]] if len(path) > 1 else None
            place = reader.line if reader else line
            raise error_at(place, f"{shown(module.names[net])} is used, but nothing drives it")
        for operand in driver.operands:
            if built[operand >> 1] == _OPEN:
                loop = [module.names[each] for each in path[path.index(operand >> 1) :]]
                names = ", ".join([shown(name) for name in loop if name][:5])
                raise error_at(driver.line, f"there is a combinational loop through {names}")
            if built[operand >> 1] == _UNSEEN:
                built[net] = _OPEN
                path.append(operand >> 1)
                break
        else:
            values = [built[each >> 1] ^ each & 1 for each in driver.operands]
            built[path.pop()] = (
                values[0] if driver.code == WIRE else builder.add(driver.code, *values)
            )
    return built[root >> 1] ^ root & 1


def _initial_values(module: Module) -> dict[int, int]:
    """The module's, carried back through plain wires, so that they reach the latches."""
    values: dict[int, int] = {}
    for literal, value in module.initial.items():
        while literal not in values:
            values[literal] = value
            driver = module.drivers[literal >> 1]
            if driver and driver.code == WIRE and not driver.operands[0] & 1:
                literal = driver.operands[0]
        if values[literal] != value:
            driver, name = module.drivers[literal >> 1], shown(module.names[literal >> 1])
            raise error_at(driver.line if driver else 1, f"{name} starts as both 0 and 1")
    return values
