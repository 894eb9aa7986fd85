"""One call of `evolve`: the search, then shrinking, then a proof or a grade of the circuit."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from optidyno.boolgp import draws
from optidyno.boolgp.circuit import Circuit
from optidyno.boolgp.circuits import words
from optidyno.boolgp.circuits.netlist import Netlist
from optidyno.boolgp.evolution import checkpoint, parts
from optidyno.boolgp.evolution.search import Search
from optidyno.boolgp.evolution.state import State
from optidyno.boolgp.problems.problem import Problem, spec_of
from optidyno.boolgp.problems.spec import Spec, Table
from optidyno.boolgp.progress import Progress, Report
from optidyno.boolgp.proof.prover import Prover
from optidyno.boolgp.result import Result
from optidyno.core import rng
from optidyno.core.clock import Clock, Halt
from optidyno.core.errors import InvalidInput
from optidyno.core.progress import asks_to_stop
from optidyno.core.result import Stop

_SEARCH_KEY, _HOLDOUT_KEY, _SHRINK_KEY, _VERDICT_KEY = range(4)
_ESTIMATE_COLUMNS = 2**15
_CUT_SHORT = (Stop.INTERRUPTED, Stop.CALLBACK, Stop.MAX_SECONDS)


@dataclass(frozen=True, kw_only=True)
class Driver:
    problem: Problem
    state: State
    prover: Prover
    clock: Clock
    max_generations: int
    effort: float
    cost: str
    path: Path | None
    callback: Report | None
    show: Report
    notes: list[str]

    def run(self) -> Result:
        problem, state = self.problem, self.state
        spec, held_out = self._hold_out()
        stop = Search(
            spec=spec,
            state=state,
            key=self._key(_SEARCH_KEY),
            prover=self.prover,
            clock=self.clock,
            max_generations=self.max_generations,
            report=lambda output, errors, cases: self._report(
                "search", output=problem.outputs[output], errors=errors, cases=cases
            ),
            save=self._save if self.path else None,
            sees_all=self.callback is not None,
        ).run()
        netlist = parts.join(state.parts, spec.inputs, state.settings.gates)
        if self.effort and netlist.gates and stop not in _CUT_SHORT:
            kept = spec if stop == Stop.SOLVED else spec.as_answered_by(netlist)
            netlist = self._shrink(netlist, kept) if kept else netlist

        value, proof = self._judge(netlist, is_proved=stop == Stop.SOLVED)
        if proof or stop == Stop.SOLVED:
            stop = Stop.SOLVED if proof else Stop.TARGET
        remark = "Proved right." if proof else f"NOT SOLVED: {100 * value:.3g}% of it is wrong."
        return Result(
            solution=Circuit(problem.name, problem.inputs, problem.outputs, netlist, remark),
            value=value,
            evaluations=state.generations * state.settings.population,
            seconds=self._seconds(),
            stop=stop,
            backend=self.prover.backend.name,
            seed=state.seed,
            compile_seconds=self.clock.set_aside["compile"],
            notes=tuple(dict.fromkeys(self.notes)),
            proof=proof,
            generations=state.generations,
            operations=state.operations,
            counterexamples=state.counterexamples,
            splits=len(state.parts) - spec.outputs,
            evolved_nodes=sum(len(part.program) for part in state.parts),
            shrink_seconds=self.clock.set_aside["shrink"],
            holdout_accuracy=1 - held_out.packed.share_wrong(netlist) if held_out else None,
            interrupted=self.clock.is_interrupted,
        )

    def _key(self, purpose: int) -> int:
        return draws.draw(rng.root_key(self.state.seed) % 2**64, purpose)

    def _seconds(self) -> float:
        return self.state.seconds + self.clock.seconds - self.clock.set_aside["shrink"]

    def _report(self, stage: str, **details: Any) -> None:
        details |= {"generations": self.state.generations, "operations": self.state.operations}
        now = Progress(stage=stage, seconds=self._seconds(), **details)
        try:
            self.show(now)
            if self.callback and not self.clock.is_cancelled:
                self.clock.is_cancelled = asks_to_stop(self.callback, now)
        except KeyboardInterrupt:
            self.clock.is_interrupted = True

    def _save(self) -> None:
        assert self.path
        try:
            checkpoint.save(self.path, self.problem, self.state, self._seconds())
        except OSError as error:  # the run is worth more than its copy
            self.notes.append(f"A checkpoint could not be saved: {error}.")

    def _hold_out(self) -> tuple[Spec, Table | None]:
        spec, share = spec_of(self.problem), self.state.settings.holdout
        if not share:
            return spec, None
        if spec.table is None:
            raise InvalidInput("holdout needs a table of rows, and this problem is a formula")
        rows = len(spec.table)
        if not 0 < (count := round(share * rows)) < rows:
            raise InvalidInput(
                f"holdout={share} of {rows:,} rows leaves none to test or to learn on"
            )
        order = words.shuffled(self._key(_HOLDOUT_KEY), rows)
        kept, held = spec.table.take(order[count:]), spec.table.take(order[:count])
        return replace(spec, table=kept, formula=None), held

    def _shrink(self, netlist: Netlist, spec: Spec) -> Netlist:
        with self.clock.timing("compile"):
            from optidyno.boolgp.shrinking.annealing import Annealer

            gates = self.state.settings.gates if self.cost == "gates" else None
            annealer = Annealer(netlist, spec, gates, self.prover, self._key(_SHRINK_KEY))
        try:
            with self.clock.timing("shrink"):
                annealer.run(self.effort, lambda size: self._report("shrink", gates=size))
        except Halt:
            self.notes.append("Shrinking was cut short, so the circuit may be larger than need be.")
        return annealer.best

    def _judge(self, netlist: Netlist, is_proved: bool) -> tuple[float, str | None]:
        """The share of wrong answers, and the method of proof if there are none.

        `is_proved` says that the search proved each part, and shrinking each change.
        """
        spec, key = spec_of(self.problem), self._key(_VERDICT_KEY)
        self._report("prove", gates=len(netlist.gates))
        if spec.table is not None:
            value = spec.table.packed.share_wrong(netlist)
            return value, None if value else "exhaustive"
        assert spec.formula
        if not is_proved:
            cases = spec.sample(key, _ESTIMATE_COLUMNS)
            count = words.WORD * cases.inputs.shape[1]
            self.notes.append(f"The share of wrong answers is estimated from {count:,} cases.")
            return max(cases.share_wrong(netlist), 1 / (count * spec.outputs)), None
        miter = spec.formula.miter(netlist)
        try:
            case, method = self.prover.fully(miter)
        except Halt:  # a quick proof is still worth its moment
            case, method = replace(self.prover, pause=lambda: None).quickly(miter, key)
        if case is not None:
            raise RuntimeError(f"optidyno has a fault: a circuit it proved is wrong on case {case}")
        return 0.0, method
