"""A Boolean function to evolve a circuit for."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from optidyno.boolgp.circuits.gates import MAX_INPUTS
from optidyno.boolgp.problems.spec import Spec
from optidyno.core.errors import InvalidInput

MAX_OUTPUTS = 1024


@dataclass(frozen=True, eq=False, repr=False)
class Problem:
    """A Boolean function, from `read`, `from_table` or a built-in such as `multiplexer`."""

    name: str
    """What results and exported circuits call it."""
    inputs: tuple[str, ...]
    """Their names, in order."""
    outputs: tuple[str, ...]
    """Their names, in order."""
    _spec: Spec

    def __post_init__(self) -> None:
        check_names(self.inputs, self.outputs)

    def __repr__(self) -> str:
        return f"<Problem {self.name}: {len(self.inputs)} in, {len(self.outputs)} out>"


def spec_of(problem: object) -> Spec:
    """A problem's `Spec`. Anything else is refused."""
    if not isinstance(problem, Problem):
        raise InvalidInput(
            f"expected a problem, such as boolgp.multiplexer(11) or boolgp.read(path), "
            f"not {problem!r:.80}"
        )
    return problem._spec


def check_size(inputs: int, outputs: int) -> None:
    for count, kind, most in ((inputs, "inputs", MAX_INPUTS), (outputs, "outputs", MAX_OUTPUTS)):
        if not 1 <= count <= most:
            raise InvalidInput(f"there are {count:,} {kind}, and there must be from 1 to {most:,}")


def check_names(inputs: Sequence[str], outputs: Sequence[str]) -> None:
    check_size(len(inputs), len(outputs))
    for name, uses in Counter([*inputs, *outputs]).items():
        if not isinstance(name, str) or not name:
            raise InvalidInput(f"a name must be a string that is not empty, not {name!r}")
        if uses > 1:
            raise InvalidInput(f"the name {name!r} is used {uses} times")


def numbered(prefix: str, count: int) -> tuple[str, ...]:
    return tuple(f"{prefix}{place}" for place in range(count))


def default_outputs(count: int) -> tuple[str, ...]:
    return ("y",) if count == 1 else numbered("y", count)
