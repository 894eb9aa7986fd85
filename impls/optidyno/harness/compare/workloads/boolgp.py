"""The work of `optidyno bench boolgp`: evaluating programs, and finding a right circuit."""

import random
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from optidyno import boolgp, meter
from optidyno.harness.compare.contender import Contender
from optidyno.harness.compare.counting import BadAnswer
from optidyno.harness.compare.workload import Goal, Request, Run, Workload, place, timed

_PROGRAMS, _NODES, _TURNS = 256, 255, 5
_OVERRUN = 1.1
_RATE = "operations_per_second"
_DETAILS = ("proof", "generations", "splits", "shrink_seconds", "operations")


def random_program(nodes: int, inputs: tuple[str, ...], seed: int) -> str:
    """In reverse Polish. Each gate divides its leaves at random."""
    draws, pending, backwards = random.Random(seed), [(nodes + 1) // 2], []
    while pending:
        if (leaves := pending.pop()) == 1:
            backwards.append(draws.choice(inputs))
        else:
            backwards.append(draws.choice(("and", "or", "nand", "nor")))
            pending += (some := draws.randrange(1, leaves)), leaves - some
    return " ".join(reversed(backwards))


def _evaluating(
    size: int, count: int, programs: int, contender: Contender, seconds: float
) -> list[Run]:
    """A call with one round is taken from a call with many, so no one's set-up is timed."""
    inputs = boolgp.multiplexer(size).inputs
    numbers = np.random.default_rng(0).choice(2**size, count, replace=False)
    cases = (numbers[:, None] >> np.arange(size) & 1).astype(bool)
    bits = sum(name.startswith("a") for name in inputs)
    answers = cases[np.arange(count), bits + numbers % 2**bits]
    given = [random_program(_NODES, inputs, seed) for seed in range(programs)]
    outputs = boolgp.Circuit.from_programs(given, inputs)(cases)
    expected = (outputs != answers[:, None]).sum(0)

    def call(repeats: int) -> float:
        offered = {"programs": given, "inputs": inputs, "cases": cases, "answers": answers}
        taken, errors = timed(partial(contender, **offered, repeats=repeats))
        if not np.array_equal(errors, expected):
            raise BadAnswer("its counts of errors are wrong")
        return taken

    call(1)  # compiles
    once, more = min(call(1), call(1)), 1
    while call(1 + more) - once < max(seconds / 3, once):
        if (more := 4 * more) > 2**20:
            raise BadAnswer("it takes no longer for more repeats")
    turns = ((call(1 + more) - once) / more for _ in range(_TURNS if seconds > 1 else 1))
    return [{_RATE: programs * _NODES * count / n, "details": {"seconds": n}} for n in turns]


def _circuit(given: Any, problem: boolgp.Problem) -> boolgp.Circuit:
    found = getattr(given, "solution", getattr(given, "x", given))
    if isinstance(found, str | list):
        found = boolgp.Circuit.from_programs(found, problem.inputs)
    if not isinstance(found, boolgp.Circuit):
        raise BadAnswer(f"it returned {given!r:.60}, not a Circuit or a reverse Polish program")
    return found


def multiplexer_from_a_file(size: int) -> boolgp.Problem:
    """As a user would bring it: a PLA with a cube for each address."""
    bits = sum(name.startswith("a") for name in boolgp.multiplexer(size).inputs)
    cubes = (
        f"{n:0{bits}b}"[::-1] + f"{'-' * n}1".ljust(size - bits, "-") for n in range(size - bits)
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.pla"
        path.write_text(f".i {size}\n.o 1\n" + "".join(f"{each} 1\n" for each in cubes))
        return boolgp.read(path)


def _solving(
    size: int, seeds: int, device: str, contender: Contender, limit: float, is_read: bool = False
) -> list[Run]:
    """The whole call is timed, and the runner proves the circuit."""
    problem, runs = (multiplexer_from_a_file if is_read else boolgp.multiplexer)(size), []

    def solve(seed: int, seconds: float) -> Any:
        return contender(problem=problem, max_seconds=seconds, seed=seed, device=device)

    shared: Run = {}
    solve(0, 1 if device == "cuda" else limit)  # it may have code to compile
    if device == "cuda" and (peak := meter.gpu_memory(partial(solve, 0, 1)).peak):
        shared = {"gpu_bytes": peak, "gibibytes": peak / 2**30}
    for seed in range(1, seeds + 1):
        with meter.Meter(gpu=0 if device == "cuda" else None) as block:
            given = solve(seed, limit)
        circuit = _circuit(given, problem)
        is_right, is_late = bool(boolgp.prove(circuit, problem)), block.seconds > _OVERRUN * limit
        run: Run = {"seconds": block.seconds, "right": is_right and not is_late}
        run["notes"] = ["it took longer than max_seconds, so its circuit does not count"] * is_late
        if getattr(given, "solved", False) and not is_right:
            run["notes"] += ["it claims a circuit that is wrong"]
        if device == "cuda" and (operations := getattr(given, "operations", 0)):
            run["gpu_joules_per_operation"] = block.gpu.joules and block.gpu.joules / operations
            run[_RATE] = operations / given.seconds
        if isinstance(given, boolgp.Result):
            run["details"] = {"seed": seed} | {name: getattr(given, name) for name in _DETAILS}
        runs.append(run | shared | {"gates": circuit.gate_count if run["right"] else None})
    return runs


def _sweeping(contender: Contender, seed: int) -> list[Run]:
    """Each program is new, so that compiling it is part of its time."""
    problem = boolgp.multiplexer(37)
    program = random_program(1001, problem.inputs, seed)
    circuit = boolgp.Circuit.from_programs(program, problem.inputs)
    seconds, _ = timed(partial(contender, circuit=circuit, problem=problem))
    return [{"seconds": seconds, "details": {"gates": circuit.gate_count}}]


def plan(request: Request) -> Iterator[Workload]:
    """Everything here is timed."""
    work = partial(Workload, is_timed=True)

    def evaluating(size: int, count: int) -> Workload:
        name = f"1 CPU core, evaluating mux{size} on {count:,} cases"
        measure = partial(_evaluating, size, count, _PROGRAMS // (4 if request.is_quick else 1))
        goals = [Goal("speed ≥ 300× deap", _RATE, 300, peer="deap gp.compile")]
        return work(name, ("boolgp.evaluate",), measure, [request.seconds], goals=goals)

    def solving(
        device: str, size: int, seeds: int, limit: float, *goals: Goal, is_read: bool = False
    ) -> Workload:
        name = f"{place(device)}, solving mux{size}" + " from a PLA file" * is_read
        measure = partial(_solving, size, seeds, device, is_read=is_read)
        options: Any = {"device": device, "goals": goals, "sizes": {"max_seconds": limit}}
        return work(name, ("boolgp.evolve",), measure, [limit], **options)

    def within(seconds: float) -> Goal:
        return Goal(f"proved in ≤ {seconds:g} s", "seconds", most=seconds)

    yield evaluating(20, 2048)
    yield solving("cuda", 20, 3, 60, within(1.5))
    if not request.is_quick:
        yield evaluating(37, 8192)
        rate, memory = Goal("≥ 2.5e+14 GPop/s", _RATE, 2.5e14), Goal("≤ 1 GiB", "gibibytes", most=1)
        yield solving("cuda", 37, 3, 60, within(20), rate, memory)
        yield solving("cuda", 37, 3, 60, within(20), is_read=True)
        yield solving("cuda", 70, 1, 180, within(180))
        name, goals = (
            "GPU, all 2³⁷ cases of a 1,001-node program",
            [Goal("≤ 1 s", "seconds", most=1)],
        )
        yield work(name, ("boolgp.count_errors",), _sweeping, range(3), device="cuda", goals=goals)
        yield solving("cpu", 11, 5, 30)
    yield solving("cpu", 6, 3, 5)
