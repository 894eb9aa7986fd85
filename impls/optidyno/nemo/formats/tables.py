"""`read`: a table or a search space, whose kind is told from its contents. It may be gzipped."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from os import PathLike
from typing import Any

import msgspec

from optidyno.core import checks, files
from optidyno.core.errors import InvalidInput
from optidyno.nemo.formats import cells, csv, kernel_tuner, log, t1, t4
from optidyno.nemo.history import STATUSES, Measurement
from optidyno.nemo.objectives.table import Table, matching
from optidyno.nemo.spaces.parameters import is_number
from optidyno.nemo.types import Config

MOST_BYTES = 2**28
# A list, or an object after comments, is not read, but its error should be JSON's and not CSV's.
_JSON = re.compile(r'\s*+(\{|(\[|((//|#|```).*+\s*+)++)\s*+\{\s*+")')


def read(
    path: str | PathLike[str],
    *,
    parameters: Sequence[str] | None = None,
    metrics: Sequence[str] = (),
    where: Mapping[str, Any] | None = None,
) -> Table | Any:  # a union with ConfigurationSpace would fail the type checks of every caller
    """A `Table` of measurements to tune, or from a T1 file, a `ConfigurationSpace` to search.

    A table is a CSV file, T4 results, a Kernel Tuner cache, a tuning log or a result's JSON.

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
        if not _JSON.match(text):
            return Table(csv.parse(text, parameters, metrics, where))
        if parameters is not None:
            raise InvalidInput("it names its own parameters, so they cannot be given")
        if log.FORMAT in text.lstrip().partition("\n")[0]:
            return _kept(_of_log(text), where)
        if not t1.is_t1(document := _loaded(text)):
            return _kept(_of_json(document), where)
        if where:
            raise InvalidInput("it is a T1 search space, so it has no rows to choose from")
        return t1.parse(document)
    except InvalidInput as error:
        raise InvalidInput(f"{path}: {error}") from None
    except OSError as error:
        raise InvalidInput(f"cannot read {path}: {error.strerror or error}") from None


def _loaded(text: str) -> Any:
    try:
        return json.loads(text)
    except RecursionError:
        raise InvalidInput("its JSON is nested too deeply") from None
    except ValueError as error:
        with suppress(ValueError, RecursionError):
            if "cache" in (document := json.loads(kernel_tuner.closed(text))):
                return document
        raise InvalidInput(f"it is not valid JSON: {error}") from None


def _of_json(document: Mapping[str, Any]) -> Table:
    if "cache" in document or "tune_params_keys" in document:
        return kernel_tuner.parse(document)
    if document.get("format") == "optidyno-tuning":
        return _of_result(document)
    if "results" in document:
        return t4.parse(document)
    raise InvalidInput(
        'it is not a Kernel Tuner cache, with "cache"; a T1 space, with "ConfigurationSpace"; '
        'T4 results, with "results"; or a tuning log or result of optidyno'
    )


def _of_log(text: str) -> Table:
    contents = log.parse(text)
    names = contents.header["parameters"]
    return Table([(cells.config_of(config, names), each) for config, each in contents.measured])


class _Trial(msgspec.Struct):
    config: Config
    metrics: dict[str, Any]
    status: str
    detail: str = ""


class _Result(msgspec.Struct):
    solution: Config
    trials: list[_Trial]
    units: dict[str, str] = {}


def _of_result(record: Mapping[str, Any]) -> Table:
    if (version := record.get("version")) != 1:
        raise InvalidInput(
            f"it is a result of version {version!r:.40}, and this release reads 1; upgrade optidyno"
        )
    result = cells.converted(record, _Result, "trials", "a whole tuning result")
    names, rows = list(result.solution), []
    for each in result.trials:
        if each.status not in STATUSES:
            raise InvalidInput(f"a trial has the status {each.status!r:.40}")
        metrics = {name: float(n) for name, n in each.metrics.items() if is_number(n)}
        measurement = Measurement(metrics, each.status, each.detail)
        rows.append((cells.config_of(each.config, names), measurement))
    return Table(rows, result.units)


def _kept(table: Table, where: Mapping[str, Any]) -> Table:
    rows = table._rows
    for name, value in where.items():
        column = matching(name, list(table.space), "parameter")
        kept = cells.rows_with(column, value, [config[column] for config, _ in rows])
        rows = [rows[each] for each in kept]
    return Table(rows, table.units) if where else table
