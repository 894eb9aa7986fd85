"""Turns Triton's configurations into a space to search, and its points back into them."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import triton
from numpy.random import default_rng

from optidyno.core.errors import InvalidInput
from optidyno.nemo.history import Measurement
from optidyno.nemo.objectives.table import Table
from optidyno.nemo.spaces.parameters import label_of
from optidyno.nemo.spaces.space import Space
from optidyno.nemo.types import Config, Point

_OPTIONS = "num_warps", "num_stages", "num_ctas", "maxnreg"
_TWIN = "(variant)"
"""A parameter that numbers the configurations that differ only in their hooks."""
_MOST_CONFIGS = 2**18


class Candidates(NamedTuple):
    """What may be tried for one key."""

    space: Space
    listed: Mapping[Point, triton.Config] | None = None
    constants: Sequence[str] = ()
    """Arguments of the kernel, which are in the space so that restrictions can name them."""

    @classmethod
    def of_configs(cls, configs: Sequence[triton.Config]) -> "Candidates":
        """A parameter that a configuration leaves out has the value None."""
        given = [each.all_kwargs() for each in configs]
        names = list({name: None for each in given for name in each})
        rows = [{name: label_of(each.get(name)) for name in names} for each in given]
        twins = Counter[tuple[Any, ...]]()
        numbers = []
        for row in rows:
            numbers.append(twins[values := tuple(row.values())])
            twins[values] += 1
        if any(numbers):
            rows = [row | {_TWIN: number} for row, number in zip(rows, numbers, strict=True)]
        space = Table([(row, Measurement()) for row in rows]).space_from(None, None)
        return cls(space, dict(zip(filter(None, space.row_points), configs, strict=True)))

    @classmethod
    def of_space(cls, given: Any, restrictions: Any, arguments: Mapping[str, Any]) -> "Candidates":
        """`arguments` are the key's, by name."""
        constants = {} if restrictions is None else {n: [value] for n, value in arguments.items()}
        space = Space(given | constants if constants else given, restrictions)
        if not space.size:
            raise InvalidInput("no configuration meets the restrictions")
        return cls(space, None, [*constants])

    def config(self, values: Config) -> triton.Config:
        """From a configuration of the space."""
        if self.listed is not None:
            return self.listed[self.space.match(values)]
        meta = {name: value for name, value in values.items() if name not in self.constants}
        options = {name: meta.pop(name) for name in _OPTIONS if name in meta}
        return triton.Config(meta, **options)

    def first(self) -> triton.Config:
        return self.config(self.space.config(next(self.space.shuffled(bool, default_rng(0)))))

    def identity(self) -> list[Any]:
        """It differs if what may be tried does. Restrictions count only where they are listed."""
        space = self.space
        ends = [[each.label(place) for place in each.ends] for each in space.parameters]
        values = [list(map(label_of, each.listed)) for each in space.parameters]
        points = (
            None if space.listed is None else hashlib.sha256(space.listed.tobytes()).hexdigest()
        )
        return [space.names, space.sizes.tolist(), ends, values, points]

    def configs(self) -> list[triton.Config]:
        """Every one, for what needs Triton's list."""
        if self.space.size > _MOST_CONFIGS:
            raise InvalidInput(f"the space is too large to list; the limit is {_MOST_CONFIGS:,}")
        return [self.config(self.space.config(each)) for each in self.space.every_point()]
