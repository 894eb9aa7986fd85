"""A `Program` as LLVM IR that evaluates a group of points at once, one to a SIMD lane.

Lanes run across members, not along x, so any objective vectorises and no sum is reordered.
"""

from typing import Any

from llvmlite import binding, ir

from optidyno.compiler.codegen.cpu import lanes
from optidyno.compiler.codegen.cpu.lanes import BYTE, I32, I64, POINTER
from optidyno.compiler.codegen.cpu.operations import ENTRY_POINT, ENTRY_TYPE, Operations, hand_over
from optidyno.compiler.ir import LANES, QUAD, Buffer, Kind, Op, Program, Value, padded
from optidyno.compiler.passes.dependence import accesses, dependents
from optidyno.compiler.passes.placement import stored_kind

_LONG, _COSTLY = 300, 8000  # operations in the program, and in one evaluation


def to_llvm(program: Program, gene_size: int, item_size: int) -> str:
    """Genes and costs have `gene_size` bytes, and the arithmetic between has `item_size`."""
    return str(_Writer(program, gene_size, item_size, count_lanes(program, item_size)).module)


def count_lanes(program: Program, item_size: int) -> int:
    """Half the lanes cost 7% on a full batch, but compile sooner and waste less on a small one."""
    is_long = sum(1 for _ in program.values()) > _LONG
    is_costly = program.lane_work > _COSTLY and not binding.get_host_cpu_features().get("avx512f")
    is_crowded = is_long or is_costly or bool(program.outputs)
    return LANES // 2 if item_size == 8 and is_crowded else LANES


def buffer_start(program: Program, buffer: Buffer) -> int:
    """In the scratch memory, in bytes, for float64. Each entry has a number for each lane."""
    return 8 * count_lanes(program, 8) * (1 + program.working_numbers[Kind.INT] + buffer.offset)


def scratch_bytes(program: Program) -> int:
    """The working memory that each call needs: the lanes' faults, their genes, and the buffers."""
    return 8 * LANES * (1 + padded(program.dim) + sum(program.working_numbers.values()))


class _Writer(Operations):
    def __init__(self, program: Program, gene_size: int, item_size: int, lane_count: int) -> None:
        self.module = ir.Module()
        function = ir.Function(self.module, ENTRY_TYPE, ENTRY_POINT)
        rows, count, costs, reals, ints, self._scratch = function.args
        for pointer in (rows, costs, reals, ints, self._scratch):
            pointer.add_attribute("noalias")
        code = ir.IRBuilder(function.append_basic_block())
        super().__init__(code, lane_count, item_size, reals, ints, count)
        self._gene_size = gene_size
        self._varying = dependents(program.body, set(accesses(program.body, Op.GENE, Op.LOAD)))
        self._genes = Buffer(
            Kind.REAL, padded(program.dim), offset=program.working_numbers[Kind.REAL]
        )
        before_reals = 8 * self._lanes * (1 + program.working_numbers[Kind.INT])
        self._starts = {
            kind: code.gep(self._scratch, [I64(offset)], source_etype=BYTE)
            for kind, offset in ((Kind.INT, 8 * self._lanes), (Kind.REAL, before_reals))
        }
        if lane_count == LANES:
            self._evaluate(program, rows, count, costs)
        else:
            groups = code.udiv(code.add(count, I64(lane_count - 1)), I64(lane_count))
            with lanes.repeat(code, groups) as group:
                first = code.mul(group, I64(lane_count))
                own_rows = code.gep(rows, [first], source_etype=I64)
                own_costs = code.gep(costs, [first], source_etype=lanes.real_type(gene_size))
                left = lanes.intrinsic(code, "smin", code.sub(count, first), I64(lane_count))
                self._evaluate(program, own_rows, left, own_costs)
        code.ret_void()

    def _evaluate(self, program: Program, rows: Any, count: Any, costs: Any) -> None:
        code = self._code
        code.store(lanes.constant(ir.VectorType(I32, self._lanes), 0), self._faults)
        self._transpose(rows)
        self._block(program.body)
        gene = lanes.real_type(self._gene_size)
        for place, each in enumerate(program.results):
            result = self._wide(self._get(each))
            if self._gene_size < self._item_size:
                result = code.fptrunc(result, lanes.like(result, gene))
            code.store(result, lanes.at(code, costs, place * LANES, gene), align=self._gene_size)
        with code.if_then(lanes.any_lane(code, code.not_(self._sound_lanes())), likely=False):
            code.store(code.load(self._faults), self._scratch, align=4)
            hand_over(code, (rows, count, costs, self._reals, self._ints, self._scratch))

    def _address(self, buffer: Buffer, entry: Any, lane: int = 0) -> Any:
        place = self._code.add(
            self._code.mul(entry, I64(self._lanes)), I64(buffer.offset * self._lanes + lane)
        )
        start = self._starts[stored_kind(buffer)]
        return self._code.gep(start, [place], source_etype=self._stored_type(buffer))

    def _transpose(self, rows: Any) -> None:
        """From a row for each point to a vector for each gene, in blocks of four by four."""
        code, real = self._code, lanes.real_type(self._gene_size)
        quad = ir.VectorType(real, QUAD)
        for first in range(0, self._lanes, QUAD):
            starts = [
                code.load(code.gep(rows, [I64(first + n)], source_etype=I64), typ=POINTER)
                for n in range(QUAD)
            ]
            with lanes.repeat(code, I64(self._genes.size // QUAD)) as counter:
                gene = code.mul(counter, I64(QUAD))
                places = [code.gep(start, [gene], source_etype=real) for start in starts]
                a, b, c, d = (code.load(place, typ=quad, align=self._gene_size) for place in places)
                if self._gene_size < self._item_size:
                    a, b, c, d = (
                        code.fpext(n, lanes.like(n, self._types[Kind.REAL])) for n in (a, b, c, d)
                    )
                for odd, picks in enumerate(([0, 4, 2, 6], [1, 5, 3, 7])):
                    top, bottom = lanes.shuffle(code, a, b, picks), lanes.shuffle(code, c, d, picks)
                    for column, halves in ((odd, [0, 1, 4, 5]), (odd + 2, [2, 3, 6, 7])):
                        target = self._address(self._genes, code.add(gene, I64(column)), first)
                        code.store(
                            lanes.shuffle(code, top, bottom, halves), target, align=self._item_size
                        )

    def _load(self, access: Value) -> Any:
        buffer, entry = access.detail or self._genes, self._get(access.args[0])
        code, element = self._code, self._stored_type(buffer)

        def read(lane: int) -> Any:
            return code.load(
                self._address(buffer, lanes.lane(code, entry, lane), lane), typ=element
            )

        if lanes.is_vector(entry):
            return lanes.lane_by_lane(code, element, self._lanes, read)
        vector = ir.VectorType(element, self._lanes)
        return code.load(self._address(buffer, entry), typ=vector, align=self._item_size)

    def _store(self, access: Value, stored: Any) -> None:
        code, entry, stored = self._code, self._get(access.args[0]), self._wide(stored)
        if not lanes.is_vector(entry):
            code.store(stored, self._address(access.detail, entry), align=self._item_size)
            return
        for lane in range(self._lanes):
            place = self._address(access.detail, lanes.lane(code, entry, lane), lane)
            code.store(lanes.lane(code, stored, lane), place)
