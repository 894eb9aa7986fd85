"""Each gate as an expression, which is the same in C and in Verilog."""

from functools import cache

from optidyno.boolgp.circuits import gates, lookups

_EXPRESSIONS = {
    gates.AND: "{0} & {1}",
    gates.OR: "{0} | {1}",
    gates.NAND: "~({0} & {1})",
    gates.NOR: "~({0} | {1})",
    gates.XOR: "{0} ^ {1}",
    gates.XNOR: "~({0} ^ {1})",
    gates.NOT: "~{0}",
    gates.IF: "({0} & {1}) | (~{0} & {2})",
    gates.ANDNOT: "{0} & ~{1}",
    gates.ORNOT: "{0} | ~{1}",
}


@cache
def expression(code: int) -> str:
    """A template for `str.format`, which takes the operands."""
    if code in _EXPRESSIONS:
        return _EXPRESSIONS[code]
    stack: list[str] = []
    for step in lookups.recipe(code):
        if arity := gates.ARITY[step]:
            operands = (f"({each})" if " " in each else each for each in stack[-arity:])
            stack[-arity:] = [_EXPRESSIONS[step].format(*operands)]
        else:
            stack.append(f"{{{step}}}")
    return stack[0]
