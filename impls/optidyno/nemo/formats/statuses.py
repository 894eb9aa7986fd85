"""The columns of a tuning table that say whether a run worked."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from optidyno.core.errors import InvalidInput
from optidyno.nemo.formats.cells import NUMBERS
from optidyno.nemo.formats.columns import METRIC

VERDICT = re.compile(r"status|outcome|valid|ok|correct|success", re.I)
"""The statuses that are left out of a row's metrics. A log's fingerprint depends on the list."""

# Column names, in lower case and without spaces or marks.
_STEP = "(?:build|compile|run|exec|test|check|verify|job|trial|task|process|http|response)?"
_STATUS = re.compile(f"{_STEP}(status(code)?|outcome)|invalidity")
_MAYBE_STATUS = re.compile(r".*(status|state)|result|phase")
_GOOD_FLAG = re.compile(
    f"(is|{_STEP})(ok|valid|correct|success|successful|succeeded|passed|verified)|(is)?pass"
)
_BAD_FLAG = re.compile(
    f"(is|has|{_STEP})(fail|failed|crashed|invalid|timedout|oom)"
    "|(is|has)?(error|failure|exception)(message|msg)?"
)
_EXIT_CODE = re.compile(r".*(exit|return)(code|status)|(ret|error)(code|status)|exitval(ue)?|errno")
_MAYBE_EXIT_CODE = re.compile(f"{_STEP}(rc|exit|ret)|signal")
_NAMES = _STATUS, _MAYBE_STATUS, _GOOD_FLAG, _BAD_FLAG, _EXIT_CODE, _MAYBE_EXIT_CODE

# The words of Slurm, Optuna, MLflow, Ray Tune, W&B, Kubernetes and Kernel Tuner, and plain ones.
_NO_ERROR = re.compile(r"|-|none|null|nan|n/?a|no|n|ok|success|no ?errors?")
_ENDING = re.compile(
    r"ok|success(ful)?|succeeded|pass(ed)?|done|completed?|cd|finished|terminated"
    r"|fail(ed|ure)?|error|crashed|killed|timeout|cancell?ed"
)
_GOOD_WORD = (
    r"(ok|okay|true|yes|y|good|success(ful(ly)?)?|succeeded|pass(ed)?|correct|valid|verified|done"
    r"|completed?|cd|finished|(no|without) ?(error|failure)s?|[✓✔✅])"
)
_SUCCESS = re.compile(rf"{_GOOD_WORD}( {_GOOD_WORD}| \(?0\)?)*|exit(ed)? \(?0\)?|200 ok|0:0")
_NEGATED = re.compile(r"(no|not|non|never|without)\W+(fail|error|crash).*|.*\W(free|tolerant)")
_FAILURE = re.compile(
    r".*(fail|error|crash|timeout|timed? ?out|deadline|cancel|kill|abort|(?<!de)fault|exception).*"
    r"|(wrong|invalid|incorrect|incomplete|unfinished|unsuccessful|not|out of me|requeue)\b.*"
    r"|out of me.*|requeued|invalidconfig|false|no|n|bad|nok|ko|oom|dnf|skipped|pruned|preempted"
    r"|evicted|stopped|interrupted|diverged|infeasible|revoked|unknown|compile|runtime|correctness"
    r"|constraints|running|pending|waiting|queued|scheduled|paused|suspended|completing"
    r"|configuring|resizing|terminat(ed|ing)|f|ca|to|nf|pd|r|sig[a-z]+|\d+:\d+|exit(ed)? \(?\d+\)?"
    r"||-|none|null|nan|n/?a|[✗✘❌]"
)
_RAY_STATES = {"terminated", "error", "running", "pending", "paused", ""}


def _word(value: Any) -> str:
    """Without an enum's name, as in TrialState.COMPLETE, or the + where sacct cuts a word."""
    text = re.sub(r"^\w*(state|status)\.|[+.!]$", "", str(value).lower())
    return " ".join(text.replace("_", " ").split())


def failures(
    name: str, table: Mapping[str, Sequence[Any]], lines: Sequence[int], *, is_ranked: bool
) -> set[Any] | None:
    """The values in a column that mark a failure, or None if it is no column of statuses."""
    key, column = re.sub(r"[\W_]", "", name.lower()), table[name]
    if not any(kind.fullmatch(key) for kind in _NAMES):
        return None
    counts = Counter(column)
    codes = {value for value in counts if type(value) in NUMBERS}
    words = {value: _word(value) for value in counts if value not in codes}
    good = {value for value, word in words.items() if _SUCCESS.fullmatch(word)}
    are_whole = all(code % 1 == 0 for code in codes)
    are_exit_codes = are_whole and (2 * counts[0] > len(column) or _has_signals(codes))

    if _BAD_FLAG.fullmatch(key):
        if is_ranked or (codes - {0, 1} and not are_exit_codes):  # such as a model's error
            return None
        return set(counts) - {0} - {v for v, word in words.items() if _NO_ERROR.fullmatch(word)}
    if _EXIT_CODE.fullmatch(key) or (_MAYBE_EXIT_CODE.fullmatch(key) and are_exit_codes):
        return set(counts) - good - {0 if counts[0] or good else ""}
    if _GOOD_FLAG.fullmatch(key):
        if codes - {0, 1} or not (codes or good or False in counts):  # such as a count of answers
            return None
        good |= {1, ""}
    elif _STATUS.fullmatch(key) or (_MAYBE_STATUS.fullmatch(key) and _are_states(words.values())):
        good |= _good_codes(name, table, codes, bool(good)) if codes else set()
        good |= set() if 0 in good else {""}  # a blank beside exit codes is a run that never ended
    else:
        return None
    if set(words.values()) <= _RAY_STATES:
        good |= {value for value, word in words.items() if word == "terminated"}
    for value, word in words.items():
        if value not in good and (_NEGATED.fullmatch(word) or not _FAILURE.fullmatch(word)):
            raise InvalidInput(
                f"line {lines[column.index(value)]} has {value!r:.40} for {name}, which could mean "
                "success or failure; write ok or failed, or pick the good rows with --where"
            )
    return set(counts) - good


def _are_states(words: Iterable[str]) -> bool:
    """Whether a column such as `state` has a word that only the end of a run is called."""
    return any(map(_ENDING.fullmatch, words))


def _has_signals(codes: set[Any]) -> bool:
    """A process that a signal ends gives minus its number, or in a shell, 128 more than it."""
    return 0 in codes and any(code in (-6, -9, -11, -15, 134, 137, 139, 143) for code in codes)


def _are_readings(name: str, column: Sequence[Any]) -> list[bool]:
    """A script may write 0 or -1 for the time of a run that failed."""
    floor = 0 if METRIC.search(name) else -math.inf
    return [type(cell) in NUMBERS and cell > floor for cell in column]


def _good_codes(
    name: str, table: Mapping[str, Sequence[Any]], codes: set[Any], has_words: bool
) -> set[Any]:
    """The numbers that mean success in a column whose name does not tell."""
    if (http := {code for code in codes if 200 <= code <= 206}) and 0 not in codes:
        return http
    if codes == {0, 1}:  # exit codes, or a flag
        # A metric has readings in all the rows of one code, and in none of the other's.
        shapes = [
            set(zip(table[name], _are_readings(*other), strict=True)) for other in table.items()
        ]
        if len(working := {n for n in codes if {(n, True), (1 - n, False)} in shapes}) == 1:
            return working
        if table[name].count(0) > table[name].count(1):
            return {0}
    elif 0 in codes or (has_words and 1 not in codes):
        return {0}
    elif codes == {1}:
        return codes
    shown = ", ".join(f"{code:g}" for code in sorted(codes)[:6])
    raise InvalidInput(
        f"the column {name!r} holds {shown}, and it is not clear which means success; "
        "rename it to exit_code if 0 does or to ok if 1 does, or pick the good rows with --where"
    )
