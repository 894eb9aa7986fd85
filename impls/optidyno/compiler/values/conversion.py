"""From anything that NumPy would take as an array, to a staged one."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from optidyno.compiler.refusal import NeedsConstant, NeedsPython, Unsupported
from optidyno.compiler.values.array import arrays, elements
from optidyno.compiler.values.array.arrays import Array
from optidyno.compiler.values.array.elements import Elements, Index
from optidyno.compiler.values.array.ragged import Ragged
from optidyno.compiler.values.builder import builder
from optidyno.compiler.values.compound import merging
from optidyno.compiler.values.compound.merging import Union
from optidyno.compiler.values.compound.objects import List, concrete, described, is_known
from optidyno.compiler.values.compound.tables import Rows
from optidyno.compiler.values.scalar import entries, numbers, raising, scalars
from optidyno.compiler.values.scalar.entries import REAL, Dtype
from optidyno.compiler.values.scalar.numbers import Staged
from optidyno.compiler.values.scalar.scalars import Scalar

_DATA_PACKAGES = ("builtins", "array", "fractions", "decimal", "numpy", "scipy", "pandas", "torch")


@dataclass(eq=False)
class Series(Staged):
    """A pandas series whose values depend on x."""

    values: Array | Ragged
    index: Any


def is_pandas(thing: object) -> bool:
    return type(thing).__module__.partition(".")[0] == "pandas"


def contents_of(thing: List) -> tuple[Any, ...] | Rows:
    contents: tuple[Any, ...] | Rows | Union = merging.possible(thing.slot.read())
    if not isinstance(contents, Union):
        return contents
    return rows_of([(flag, as_rows(each)) for flag, each in contents.options])


def rows_of(options: Sequence[tuple[Scalar, Any]]) -> Rows:
    """Whichever of these sequences is the one. Each has a `length` and an `item`."""
    length = merging.first_of([(flag, numbers.python_int(each.length)) for flag, each in options])
    filled = [(flag, each) for flag, each in options if scalars.bounds(each.length)[1] > 0]

    def item(position: Scalar) -> Any:
        def within(each: Any) -> Scalar:
            most = getattr(each, "capacity", scalars.bounds(each.length)[1])
            return scalars.clamp(position, 0, int(min(most, 2**40)) - 1)

        return merging.first_of([(flag, each.item(within(each))) for flag, each in filled])

    is_live = any(getattr(each, "is_live", True) for _, each in options)
    return Rows(numbers.as_number(length).entry, item, reads_table=is_live)


def as_rows(contents: tuple[Any, ...] | Rows) -> Rows:
    if isinstance(contents, Rows):
        return contents
    return Rows(len(contents), lambda position: pick(contents, position))


def pick(things: Any, position: Scalar) -> Any:
    """`things[position]` for a list or a tuple. The position is inside it wherever it counts."""
    if not scalars.varies(position):
        return things[position]
    state, key = builder(), (pick, id(things))
    if (found := state.recall(key)) is None:
        state.remember(key, found := (things, _picker(things)))
    return found[1](scalars.clamp(position, 0, len(things) - 1))


def _picker(things: Sequence[Any]) -> Any:
    types, first = set(map(type, things)), things[0]
    builder().spend(len(things) // 16)
    if all(each is first for each in things):
        return lambda position: first
    are_numbers = all(numbers.is_number(n) and not numbers.is_subclassed(n) for n in things)
    if are_numbers and (picker := _number_picker(things, types)):
        return picker
    is_tuple, lengths = isinstance(first, tuple), set()
    if len(types) == 1 and (is_tuple or type(first) is list):
        lengths = set(map(len, things))
    if len(lengths) == 1 and len(first) > elements.FEW and not is_tuple:
        width, cell = len(first), _picker([each for row in things for each in row])
        return lambda row: _frozen(
            Rows(width, lambda n: cell(elements.flat_index((row, n), (0, width))))
        )
    if len(lengths) == 1:
        columns = [_picker(column) for column in zip(*things, strict=True)]
        if is_tuple:
            return lambda row: tuple.__new__(type(first), (each(row) for each in columns))
        return lambda row: _frozen(tuple(each(row) for each in columns))
    if types == {np.ndarray} and len({(each.shape, each.dtype) for each in things}) == 1:
        rows = arrays.outside(np.array(things))
        return lambda row: rows.view(first.shape, lambda index: (row, *index), None)

    def one_by_one(position: Scalar) -> Any:
        if position.shared and builder().loops_since(-1):
            raise NeedsConstant("picks one of several unlike things by a position that varies")
        builder().spend(len(things))
        return merging.first_of([(scalars.eq(position, n), each) for n, each in enumerate(things)])

    return one_by_one


def _frozen(contents: Any) -> List:
    row = List(contents)
    row.freeze()
    row.is_copy = True
    return row


def _number_picker(things: Sequence[Any], types: set[type]) -> Any:
    if int in types and max(abs(each) for each in things if type(each) is int) >= 2**63:
        raise NeedsConstant("needs integers wider than 64 bits")
    if types <= {bool, int, float, np.float64} and len(types) == 1:
        table, is_python = elements.from_data(np.array(things)), np.float64 not in types
        return lambda position: numbers.number(table.at(position), table.dtype, is_python)
    sorts, parts = zip(*map(merging.taken_apart, things), strict=True)
    if len(set(sorts)) > 1:
        return None
    columns = []
    for column in zip(*parts, strict=True):
        kind = max(map(scalars.kind_of, column))
        dtype = (entries.BOOL, entries.INT, REAL)[kind]
        column = tuple(scalars.convert(each, kind) for each in column)
        is_uniform = all(scalars.is_same(each, column[0]) for each in column)
        columns.append(column[0] if is_uniform else elements.listed(column, (len(column),), dtype))
    return lambda position: merging.build_number(
        sorts[0].detail, [n.at(position) if isinstance(n, Elements) else n for n in columns]
    )


def check_data(thing: Any) -> None:
    """Refuses a known thing that would run the user's code as NumPy converts it."""
    if isinstance(thing, np.ndarray):
        thing = list(thing.flat) if thing.dtype.hasobject else ()
    if isinstance(thing, list | tuple | deque):
        for each in thing:
            if type(each) not in (int, float):
                check_data(each)
    elif not numbers.is_number(thing):
        cls = type(thing)
        if cls.__module__.partition(".")[0] not in _DATA_PACKAGES:
            raise NeedsPython(f"makes an array of a {cls.__name__}")


def as_ragged(thing: Any) -> Array | Ragged:
    if isinstance(thing, Array | Ragged):
        return thing
    if isinstance(thing, np.ndarray):
        return arrays.outside(thing)
    if numbers.is_number(thing):
        given = numbers.as_number(thing)
        array = arrays.new(elements.listed([given.entry], (), given.dtype))
        array.storage.holds_ints = given.is_int
        return (
            array
            if entries.varies(given.entry) or given.is_int
            else arrays.new(np.array(entries.to_known(given.entry), given.dtype))
        )
    if isinstance(thing, Series):
        return thing.values
    if is_pandas(thing):
        dtypes = thing.dtypes if hasattr(thing, "columns") else [getattr(thing, "dtype", REAL)]
        if not all(isinstance(each, np.dtype) for each in dtypes):  # pd.NA is not NaN
            raise Unsupported("computes with a pandas extension dtype; use .to_numpy(float)")
        return arrays.outside(np.asarray(thing))
    if not isinstance(thing, List | list | tuple | range):
        refusal = Unsupported if isinstance(thing, Staged) or thing is None else NeedsPython
        raise refusal(f"computes with {described(thing)}; numbers and arrays compile")
    if is_known(thing):
        check_data(given_items := concrete(thing))
        data = np.array(given_items)
        entries.supported(data.dtype)
        return arrays.new(data)
    contents = contents_of(thing) if isinstance(thing, List) else thing
    return _from_rows(contents) if isinstance(contents, Rows) else _from_items(contents)


def as_array(thing: Any) -> Array:
    array = as_ragged(thing)
    return array.whole() if isinstance(array, Ragged) else array


def read(thing: Any) -> Elements:
    return as_array(thing).read()


def _as_item(thing: Any) -> Any:
    """A number or an array."""
    return thing if numbers.is_number(thing) else as_array(thing)


def _promoted(items: Sequence[Any]) -> tuple[Dtype, Scalar]:
    """The type of an array of these, and whether it really holds integers."""
    options = [[_typed(each) for _, each in merging.options_of(item)] for item in items]
    dtypes = [{each.dtype for each in row} for row in options]
    dtype = np.result_type(*set().union(*dtypes))
    if any(len(each) > 1 for each in dtypes) and {dtype} not in dtypes:
        raise NeedsConstant("makes an array whose type depends on x")
    flags = (
        row[0].is_whole if isinstance(row[0], numbers.Number) else _holds_ints(row[0])
        for row in options
    )
    return entries.supported(dtype), dtype == REAL and scalars.both(*flags)


def _typed(item: Any) -> Any:
    return numbers.as_number(item) if numbers.is_number(item) else item


def _holds_ints(array: Array) -> Scalar:
    return array.dtype.kind in "biu" or array.storage.holds_ints


def _elements_as(item: Any, dtype: Dtype) -> Elements:
    def cast(option: Any) -> Any:
        if numbers.is_number(option):
            return numbers.number(numbers.as_number(option).cast(dtype), dtype)
        return arrays.new(converted(option.read(), dtype))

    merged = merging.distribute(cast, item)
    if not numbers.is_number(merged):
        return read(merged)
    entry = numbers.as_number(merged).entry
    return Elements((), dtype, lambda index: entry)


def converted(source: Elements, dtype: Dtype) -> Elements:
    if source.dtype == dtype:
        return source
    return Elements(
        source.shape, dtype, lambda i: entries.cast(source.at(*i), dtype), source.full_cost + 1
    )


def _from_items(things: Sequence[Any]) -> Array:
    items = [merging.distribute(_as_item, each) for each in things]
    dtype, holds_ints = _promoted(items)
    pieces = [_elements_as(each, dtype) for each in items]
    shape = (len(pieces), *pieces[0].shape)
    if any(each.shape != shape[1:] for each in pieces):
        raise NeedsConstant("makes an array of rows that differ in shape")
    if pieces[0].size <= scalars.ALWAYS_WRITTEN_OUT:
        content = elements.listed([n for each in pieces for n in each.flat()], shape, dtype)
    else:
        content = joined(
            [each.view((1, *shape[1:]), lambda index: index[1:]) for each in pieces], 0
        )
    array = arrays.new(content)
    array.storage.holds_ints = holds_ints
    return array


def _from_rows(rows: Rows) -> Array | Ragged:
    count, table = rows.capacity, rows.table
    if not count:
        return arrays.new(np.zeros(0))
    example = merging.distribute(_as_item, rows.item(0))
    dtype, holds_ints = _promoted([example])
    shape = (count, *_elements_as(example, dtype).shape)
    if table and (path := table.only_column(dtype)):
        content = table.column(path, count)
    else:
        buffer = elements.new_buffer(shape, dtype)

        def copy_row(row: Scalar) -> None:
            item = _elements_as(merging.distribute(_as_item, rows.item(row)), dtype)
            if item.shape != shape[1:]:
                raise NeedsConstant("makes an array of rows whose shapes vary")

            def put(index: Index) -> None:
                elements.store(buffer, elements.flat_index((row, *index), shape), item.at(*index))

            elements.for_each(item.shape, put)

        scalars.repeat(count, copy_row)
        content = elements.in_buffer(buffer, shape, dtype)
    array = arrays.new(content)
    if holds_ints is not False:  # only if every row holds them

        def step(flags: Any, row: Scalar) -> list[Scalar]:
            is_whole = _promoted([merging.distribute(_as_item, rows.item(row))])[1]
            return [scalars.both(flags[0], scalars.either(is_whole, scalars.le(rows.length, row)))]

        (array.storage.holds_ints,) = scalars.fold(count, [True], step)
    if not scalars.varies(rows.length):
        return array
    if array.ndim > 1:  # an empty list has one axis
        raising.defer_if(scalars.eq(rows.length, 0), "made a matrix of an empty list")
    return Ragged(array, 0, scalars.clamp(rows.length, 0, count))


def joined(pieces: Sequence[Elements], axis: int) -> Elements:
    """They have one type, and differ in shape only along the axis."""
    dtype, starts = pieces[0].dtype, np.cumsum([0, *(each.shape[axis] for each in pieces)]).tolist()
    shape = (*pieces[0].shape[:axis], starts[-1], *pieces[0].shape[axis + 1 :])
    placed = [(start, each) for start, each in zip(starts, pieces, strict=False) if each.size]

    def element(index: Index) -> Any:
        chosen, position = entries.cast(0, dtype), index[axis]
        for start, piece in placed:
            last = piece.shape[axis] - 1
            if scalars.le(start, position) is False or scalars.le(position, start + last) is False:
                continue
            inside = scalars.clamp(scalars.sub(position, start), 0, last)
            entry = piece.at(*index[:axis], inside, *index[axis + 1 :])
            chosen = entries.select(scalars.le(start, position), entry, chosen)
        return chosen

    whole = Elements(shape, dtype, element, sum(each.full_cost + 1 for each in pieces))
    if whole.size <= elements.FEW:
        return elements.listed(whole.flat(), shape, dtype)
    is_cheap = sum(each.full_cost > 0 and each.size > 1 for each in pieces) <= 1
    if len(placed) <= scalars.ALWAYS_WRITTEN_OUT and (
        is_cheap or whole.size > elements.WORTH_STORING
    ):
        return whole
    buffer = elements.new_buffer(shape, dtype)
    for start, piece in placed:

        def put(index: Index, start: int = start, piece: Elements = piece) -> None:
            moved = (*index[:axis], scalars.add(index[axis], start), *index[axis + 1 :])
            elements.store(buffer, elements.flat_index(moved, shape), piece.at(*index))

        elements.for_each(piece.shape, put)
    return elements.in_buffer(buffer, shape, dtype)
