"""`read`: a recorded table, whose kind is told from its contents. It may be gzipped."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

from optidyno.core import checks, files
from optidyno.core.errors import InvalidInput
from optidyno.nemo.formats import cells, csv, kernel_tuner, log
from optidyno.nemo.objectives.table import Row, Table, matching

MOST_BYTES = 2**28


def read(
    path: str | PathLike[str],
    *,
    parameters: Sequence[str] | None = None,
    metrics: Sequence[str] = (),
    where: Mapping[str, Any] | None = None,
) -> Table:
    """A CSV file, a Kernel Tuner cache or a tuning log, to pass to `tune`.

    Args:
        parameters: A CSV's parameter columns. By default they are inferred.
        metrics: Columns that are known to be measurements, which helps the inference.
        where: Keeps only the rows with these values, such as `{"dataset": "squad"}`.
    """
    path = checks.path("path", path)
    if isinstance(parameters, str) or isinstance(metrics, str):
        raise InvalidInput("parameters and metrics must be lists of column names")
    if not isinstance(where := {} if where is None else where, Mapping):
        raise InvalidInput(f"where must be a dict of columns and values, not {where!r:.80}")
    try:
        text = files.read_text(path, MOST_BYTES, may_be_gzipped=True)
        if not text.lstrip().startswith("{"):
            return Table(csv.parse(text, parameters, metrics, where))
        if parameters is not None:
            raise InvalidInput("it names its own parameters, so they cannot be given")
        is_log = log.FORMAT in text.lstrip().partition("\n")[0]
        return Table(_kept(_of_log(text) if is_log else kernel_tuner.parse(text), where))
    except InvalidInput as error:
        raise InvalidInput(f"{path}: {error}") from None
    except OSError as error:
        raise InvalidInput(f"cannot read {path}: {error.strerror or error}") from None


def _of_log(text: str) -> list[Row]:
    contents = log.parse(text)
    names = contents.header["parameters"]
    return [(cells.config_of(config, names), each) for config, each in contents.measured]


def _kept(rows: list[Row], where: Mapping[str, Any]) -> list[Row]:
    for name, value in where.items() if rows else ():
        column = matching(name, list(rows[0][0]), "parameter")
        kept = cells.rows_with(column, value, [config[column] for config, _ in rows])
        rows = [rows[each] for each in kept]
    return rows
