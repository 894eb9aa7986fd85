"""`reference/breeding.py`, compiled. A stream of draws is a key, and a count of those used."""

from typing import Any

import numpy as np

from optidyno.boolgp.backends import jit
from optidyno.boolgp.backends.jit import below, draw
from optidyno.boolgp.backends.job import SHARE_STEPS
from optidyno.boolgp.backends.numba.state import ARITY, Rules, Winners
from optidyno.boolgp.backends.reference.breeding import ATTEMPTS, LEAF_ACCEPTANCE, MUTATION_DEPTH


@jit.once_inlined
def copy(source: Any, start: int, end: int, child: Any, at: int) -> int:
    """Returns the place after the last node written."""
    for offset in range(end - start):
        child[np.uint64(at + offset)] = source[np.uint64(start + offset)]
    return at + end - start


@jit.once_inlined
def write_depths(program: Any, length: int, depths: Any, pending: Any) -> None:
    top = np.uint64(0)
    pending[top] = 0
    for place in range(length - 1, -1, -1):
        depth = pending[top]
        depths[np.uint64(place)] = depth
        for sibling in range(3):  # always three, so that nothing branches on the arity
            pending[top + np.uint64(sibling)] = depth + np.uint64(1)
        top += np.uint64(ARITY[program[np.uint64(place)]]) - np.uint64(1)


@jit.once
def _pick_subtree(parents: Winners, parent: int, key: Any, used: int) -> tuple[Any, ...]:
    """Its first node, its root, its height, and the draws used."""
    root = 0
    for _ in range(ATTEMPTS):
        word, used = draw(key, used), used + 1
        root = below(word, parents.lengths[parent])
        if ARITY[parents.programs[parent, root]] or word >> 32 < LEAF_ACCEPTANCE:
            break
    depths, start = parents.depths[parent], root
    deepest = depths[root]
    while start and depths[np.uint64(start - 1)] > depths[root]:
        start -= 1
        deepest = jit.larger(deepest, depths[np.uint64(start)])
    return start, root, np.int64(deepest) - np.int64(depths[root]), used


@jit.once
def _grow(
    rules: Rules, key: Any, used: int, depth: int, room: int, is_full: bool, tree: Any, pending: Any
) -> int:
    length, waiting = 0, 1
    pending[0] = 0
    while waiting:
        waiting -= 1
        level, word = np.int64(pending[waiting]), draw(key, used + length)
        gate = rules.gates[below(word, len(rules.gates))]
        fits = level < depth and length + 1 + waiting + ARITY[gate] <= room
        if fits and (is_full or level == 0 or word >> 63 != 0):
            tree[length] = gate
            for _ in range(ARITY[gate]):
                pending[waiting] = level + 1
                waiting += 1
        else:
            tree[length] = below(word, rules.inputs)
        length += 1
    for place in range(length // 2):
        tree[place], tree[length - 1 - place] = tree[length - 1 - place], tree[place]
    return length


@jit.once_inlined
def _mutate_one_node(rules: Rules, key: Any, used: int, child: Any, length: int) -> None:
    place, word = below(draw(key, used), length), draw(key, used + 1)
    code, last = child[place], rules.binary_gates - 1
    if ARITY[code] == 0:
        child[place] = (code + 1 + below(word, rules.inputs - 1)) % rules.inputs
    elif ARITY[code] == 2:
        other = rules.gates[below(word, last)]
        child[place] = rules.gates[last] if other == code else other


@jit.once
def first_child(rules: Rules, key: Any, member: int, child: Any, pending: Any) -> Any:
    depth = rules.shallowest + member // 2 % (rules.deepest - rules.shallowest + 1)
    return _grow(rules, key, 0, depth, rules.max_nodes, member % 2 == 1, child, pending)


@jit.once_inlined
def later_child(rules: Rules, parents: Winners, key: Any, child: Any, pending: Any) -> Any:
    operator = below(draw(key, 0), SHARE_STEPS)
    mother, used = below(draw(key, 1), len(parents.lengths)), 2
    program, length = parents.programs[mother], jit.int64(parents.lengths[mother])
    if operator < rules.crossover_limit:
        father, used = below(draw(key, used), len(parents.lengths)), used + 1
        for _ in range(ATTEMPTS):
            start, root, _, used = _pick_subtree(parents, mother, key, used)
            graft_start, graft_root, height, used = _pick_subtree(parents, father, key, used)
            is_small = length - (root - start) + (graft_root - graft_start) <= rules.max_nodes
            if is_small and parents.depths[mother, root] + height <= rules.max_depth:
                copy(program, 0, start, child, 0)
                end = copy(parents.programs[father], graft_start, graft_root + 1, child, start)
                return copy(program, root + 1, length, child, end)
    elif operator < rules.mutation_limit:
        start, root, _, used = _pick_subtree(parents, mother, key, used)
        depth = jit.smaller(MUTATION_DEPTH, rules.max_depth - parents.depths[mother, root])
        room = rules.max_nodes - start - (length - root - 1)
        copy(program, 0, start, child, 0)
        size = _grow(rules, key, used, depth, room, False, child[start:], pending)
        return copy(program, root + 1, length, child, start + size)
    copy(program, 0, length, child, 0)
    _mutate_one_node(rules, key, used, child, length)
    return length
