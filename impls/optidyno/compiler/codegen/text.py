"""A `Program` as text. It also keys the cache, so it shows all that the code depends on."""

from optidyno.compiler.ir import RUN, Block, Kind, Loop, Op, Program, Value, is_small_angle

_INFIX = {Op.ADD: "+", Op.SUB: "-", Op.MUL: "*", Op.DIV: "/", Op.LT: "<", Op.LE: "<="}
_INFIX |= {
    Op.EQ: "==",
    Op.NE: "!=",
    Op.AND: "&",
    Op.OR: "|",
    Op.XOR: "^",
    Op.SHL: "<<",
    Op.SHR: ">>",
}


def to_text(program: Program) -> str:
    return "\n".join(_Writer(program).lines)


class _Writer:
    def __init__(self, program: Program) -> None:
        room = (f"{count} {kind.name.lower()}s" for kind, count in program.working_numbers.items())
        self.lines = [f"cost(x[{program.dim}]), with working memory for {' and '.join(room)}:"]
        self._names: dict[Value, str] = {}
        self._block(program.body, "  ")
        self.lines.append(f"  return {', '.join(map(self._name, program.results))}")

    def _name(self, value: Value) -> str:
        """The letter gives its kind."""
        if value.op is Op.CONST:
            return repr(value.detail)
        return self._names.setdefault(value, f"{'bir'[value.kind]}{len(self._names)}")

    def _block(self, block: Block, indent: str) -> None:
        for step in block:
            if isinstance(step, Loop):
                self._loop(step, indent)
            elif step.op is not Op.CONST:
                self.lines.append(indent + self._statement(step))

    def _loop(self, loop: Loop, indent: str) -> None:
        name = self._name
        self.lines += [f"{indent}{name(n.current)} = {name(n.initial)}" for n in loop.carried]
        count = "count()" if loop.count is None else f"range({name(loop.count)})"
        condition = f", while {name(loop.running)}" if loop.running else ""
        condition += f", summing {RUN} at a time" * loop.has_runs
        self.lines.append(f"{indent}for {name(loop.counter)} in {count}{condition}:")
        self._block(loop.body, indent + "  ")
        if loop.carried:
            currents = ", ".join(name(each.current) for each in loop.carried)
            followings = ", ".join(name(each.following) for each in loop.carried)
            self.lines.append(f"{indent}  {currents} = {followings}")

    def _statement(self, value: Value) -> str:
        args = [self._name(each) for each in value.args]
        if value.op is Op.STORE:
            return f"{_entry('work', value, args[0])} = {args[1]}"
        if value.op is Op.FAULT:
            return f"if {args[0]}: fault {value.detail}"
        return f"{self._name(value)} = {_expression(value, args)}"


def _entry(memory: str, value: Value, place: str) -> str:
    numbers = "reals" if value.kind is Kind.REAL else "ints"
    return f"{numbers}.{memory}[{value.detail.offset} + {place}]"


def _expression(value: Value, args: list[str]) -> str:
    match value.op:
        case Op.GENE:
            return f"x[{args[0]}]"
        case Op.PARAMETER:
            return f"reals.data[{value.detail}]"
        case Op.TABLE | Op.LOAD:
            return _entry("data" if value.op is Op.TABLE else "work", value, args[0])
        case Op.CHECKED:
            return f"{args[0]}; if {args[1]}: fault {value.detail}"
        case Op.CALL:
            is_small = value.detail in ("sin", "cos") and is_small_angle(value.args[0])
            return f"{'small_' * is_small}{value.detail}({', '.join(args)})"
        case Op.TANGENT:
            return f"d {args[0]} / d x[{value.detail}]"
        case Op.SELECT:
            return f"{args[1]} if {args[0]} else {args[2]}"
        case Op.CONVERT:
            return f"{value.kind.name.lower()}({args[0]})"
    if value.op in _INFIX:
        return f" {_INFIX[value.op]} ".join(args)
    return f"{value.op.name.lower()}({', '.join(args)})"
