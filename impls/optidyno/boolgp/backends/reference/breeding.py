"""How programs are made: the reference. The compiled backends take the same draws, in this order.

A parent is any winner of the last generation's tournaments. Since each child picks its own, four
children in a row are already a random tournament.
"""

import itertools
from collections.abc import Iterator, Sequence

from optidyno.boolgp import draws
from optidyno.boolgp.backends.job import SHARE_STEPS, Job
from optidyno.boolgp.circuits import programs
from optidyno.boolgp.circuits.gates import ARITY
from optidyno.boolgp.draws import below

ATTEMPTS = 8
MUTATION_DEPTH = 4
LEAF_ACCEPTANCE = 2**32 // 9
"""Half of the nodes are leaves, so this puts nine cuts in ten at a gate."""

Stream = Iterator[int]


class Parent:
    """A program, with the depth of each node."""

    def __init__(self, program: bytes) -> None:
        self.program, self.depths = program, programs.depths(program)

    def pick_subtree(self, stream: Stream) -> tuple[int, int]:
        """Its first node and its root, which is its last."""
        for _ in range(ATTEMPTS):
            word = next(stream)
            root = below(word, len(self.program))
            if ARITY[self.program[root]] or word >> 32 < LEAF_ACCEPTANCE:
                break
        start = root
        while start and self.depths[start - 1] > self.depths[root]:
            start -= 1
        return start, root


def make_child(job: Job, parents: Sequence[Parent], generation: int, child: int) -> bytes:
    """One program of a generation: a random tree at first, and then a crossover or a mutant."""
    settings, key = job.settings, draws.child_key(job.key, generation, child)
    stream = (draws.draw(key, counter) for counter in itertools.count())
    if generation == 0:  # ramped half-and-half
        least, most = settings.initial_depth
        depth = least + child // 2 % (most - least + 1)
        return _grow(job, stream, depth, settings.max_nodes, is_full=bool(child % 2))

    operator = below(next(stream), SHARE_STEPS)
    mother = parents[below(next(stream), len(parents))]
    if operator < job.operator_limits[0]:
        father = parents[below(next(stream), len(parents))]
        if program := _cross(job, stream, mother, father):
            return program
    elif operator < job.operator_limits[1]:
        start, root = mother.pick_subtree(stream)
        before, after = mother.program[:start], mother.program[root + 1 :]
        depth = min(MUTATION_DEPTH, settings.max_depth - mother.depths[root])
        room = settings.max_nodes - len(before) - len(after)
        return before + _grow(job, stream, depth, room, is_full=False) + after
    return _mutate_one_node(job, stream, mother.program)


def _cross(job: Job, stream: Stream, mother: Parent, father: Parent) -> bytes | None:
    for _ in range(ATTEMPTS):
        start, root = mother.pick_subtree(stream)
        graft_start, graft_root = father.pick_subtree(stream)
        graft = slice(graft_start, graft_root + 1)
        program = mother.program[:start] + father.program[graft] + mother.program[root + 1 :]
        depth = mother.depths[root] + max(father.depths[graft]) - father.depths[graft_root]
        if len(program) <= job.settings.max_nodes and depth <= job.settings.max_depth:
            return program
    return None


def _mutate_one_node(job: Job, stream: Stream, program: bytes) -> bytes:
    """Another node of the same arity, where there is one."""
    place, word = below(next(stream), len(program)), next(stream)
    code, gates, last = program[place], job.settings.gates, job.binary_gates - 1
    if ARITY[code] == 0:
        code = (code + 1 + below(word, job.fitness.inputs - 1)) % job.fitness.inputs
    elif ARITY[code] == 2:
        other = gates[below(word, last)]
        code = gates[last] if other == code else other
    return program[:place] + bytes([code]) + program[place + 1 :]


def _grow(job: Job, stream: Stream, depth: int, room: int, is_full: bool) -> bytes:
    """A random tree of at most `room` nodes, written from the root and then turned round."""
    nodes, pending = bytearray(), [0]
    while pending:
        level, word = pending.pop(), next(stream)
        gate = job.settings.gates[below(word, len(job.settings.gates))]
        fits = level < depth and len(nodes) + 1 + len(pending) + ARITY[gate] <= room
        if fits and (is_full or level == 0 or word >> 63):
            nodes.append(gate)
            pending += [level + 1] * ARITY[gate]
        else:
            nodes.append(below(word, job.fitness.inputs))
    return bytes(reversed(nodes))
