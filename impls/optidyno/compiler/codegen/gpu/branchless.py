"""Writes float64's exponential, and division by what no pass changes, with no branches."""

from optidyno.compiler.codegen.gpu.cuda import Writer
from optidyno.compiler.codegen.polynomials import BY_ITEM_SIZE
from optidyno.compiler.ir import Loop, Op, Program, Value, walk
from optidyno.compiler.passes import dependence

PRELUDE = f"""#define LN2_PARTS {", ".join(map(repr, BY_ITEM_SIZE[8].ln2_parts))}
#define EXP_COEFFICIENTS {", ".join(map(repr, BY_ITEM_SIZE[8].exponential))}
#include "branchless.cuh"
"""

_TINY = 1e-280


class BranchlessWriter(Writer):
    """Its code needs `PRELUDE`."""

    is_float64 = True
    by_constants: set[Value]
    """The divisions whose divisor is the same in every pass."""

    def _expression(self, value: Value, args: list[str]) -> str:
        if self.is_float64 and value.op is Op.CALL and value.detail == "exp":
            return f"branchless_exp({args[0]})"
        if self.is_float64 and value in self.by_constants:  # set up once, outside the loop
            may_be_tiny = value.args[1].low < _TINY and value.args[1].high > -_TINY
            return f"Divisor({args[1]}, {int(may_be_tiny)}).into({args[0]})"
        return super()._expression(value, args)


def by_constants(loop: Loop, varying: set[Value]) -> set[Value]:
    divisions = dependence.accesses(loop.body, Op.DIV)
    return {each for each in divisions if each in varying and each.args[1] not in varying}


class OwnDataWriter(BranchlessWriter):
    """For float64, with a problem to each thread."""

    def __init__(self, program: Program) -> None:
        loops = (step for step in walk(program.body) if isinstance(step, Loop))
        self.by_constants = {
            n for k in loops for n in by_constants(k, dependence.varying_in(k, ()))
        }
        super().__init__(program, is_wider=False, has_own_data=True)
