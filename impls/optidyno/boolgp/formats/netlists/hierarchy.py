"""Picks a file's top module, and replaces each instance in it by what it stands for."""

import graphlib
from collections import deque
from collections.abc import Sequence

from optidyno.boolgp.formats.netlists import cells
from optidyno.boolgp.formats.netlists.modules import (
    WIRE,
    Instance,
    Module,
    check_size,
    error_at,
    shown,
)

_MAX_DEPTH = 100


def flatten(modules: Sequence[Module], likely_top: Module | None) -> Module:
    """The top is `likely_top`, or else the only module, of those that no other uses."""
    by_name: dict[str, Module] = {}
    for module in modules:
        if by_name.setdefault(module.name, module) is not module:
            raise error_at(module.first_line, f"{shown(module.name)} is defined twice")
    sizes = _sizes(by_name)
    used = {instance.kind for module in modules for instance in module.instances}
    top, *others = [module for module in modules if module.name not in used]
    if likely_top in others:
        top = likely_top
    elif others and likely_top is not top:
        raise error_at(
            others[0].first_line,
            f"both {shown(top.name)} and {shown(others[0].name)} could be the top module; "
            f"remove one, or put (* top *) before one",
        )
    check_size(sizes[top.name], top.first_line)
    top.nets_elsewhere = 0
    waiting = deque((instance, 0) for instance in top.instances)
    while waiting:
        instance, depth = waiting.popleft()
        top.line = instance.line
        if depth > _MAX_DEPTH:
            raise top.error(f"modules are nested more than {_MAX_DEPTH} deep")
        if instance.kind in by_name:
            inner = _copy(top, by_name[instance.kind], instance, is_in_top=not depth)
            waiting += ((each, depth + 1) for each in inner)
        else:
            cells.add(top, instance)
    top.latches.sort(key=lambda latch: latch.line)
    return top


def _sizes(by_name: dict[str, Module]) -> dict[str, int]:
    """The nets in each module, with those of its instances."""
    uses = {
        name: [each.kind for each in module.instances if each.kind in by_name]
        for name, module in by_name.items()
    }
    sizes: dict[str, int] = {}
    try:
        for name in graphlib.TopologicalSorter(uses).static_order():
            own = len(by_name[name].drivers) + len(by_name[name].instances)
            sizes[name] = min(own + sum(sizes[each] for each in uses[name]), 2**62)
    except graphlib.CycleError as error:
        module = by_name[error.args[1][0]]
        raise error_at(module.first_line, f"{shown(module.name)} contains itself") from None
    return sizes


def _copy(top: Module, module: Module, instance: Instance, is_in_top: bool) -> list[Instance]:
    """Add a module's nets and latches to the top. Returns the instances inside it."""
    if instance.parameters:
        raise top.error(f"{shown(module.name)} has no parameters")
    offset = 2 * len(top.drivers) - 2

    def moved(literal: int) -> int:
        return literal if literal < 2 else literal + offset

    for name, driver in zip(module.names[1:], module.drivers[1:], strict=True):
        top.new_net(name, driver and driver._replace(operands=tuple(map(moved, driver.operands))))
    for _, literal in module.inputs:
        top.drivers[moved(literal) >> 1] = None
    top.initial |= {moved(literal): value for literal, value in module.initial.items()}
    outer_names = {}
    for inner, outer, is_output in _joints(top, module, instance):
        if is_output:
            top.drive(outer, WIRE, moved(inner))
            outer_names[inner] = top.names[outer >> 1]
        else:
            top.drive(moved(inner), WIRE, outer)
    for latch in module.latches:
        outer_name = outer_names.get(latch.output) if is_in_top else None
        copy = latch._replace(
            name=outer_name or f"{instance.name}.{latch.name}",
            output=moved(latch.output),
            following=moved(latch.following),
            clock=latch.clock and moved(latch.clock),
            reset=latch.reset and latch.reset._replace(signal=moved(latch.reset.signal)),
        )
        top.latches.append(copy)
    return [
        each._replace(
            name=f"{instance.name}.{each.name}",
            connections={pin: list(map(moved, bits)) for pin, bits in each.connections.items()},
        )
        for each in module.instances
    ]


def _joints(top: Module, module: Module, instance: Instance) -> list[tuple[int, int, bool]]:
    """For each connected bit: the module's literal, the top's, and whether it is an output."""
    joints = []
    for key, bits in instance.connections.items():
        if key not in module.pins:
            port = shown(key) if isinstance(key, str) else f"number {key + 1}"
            raise top.error(f"{shown(module.name)} has no port {port}")
        is_output, inner = module.pins[key]
        joints += [
            (a, b, is_output)
            for a, b in zip(inner, top.fitted(bits, len(inner)) if bits else [], strict=False)
        ]
    return joints
