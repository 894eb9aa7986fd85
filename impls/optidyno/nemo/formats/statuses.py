"""The columns of a tuning table that say whether a run worked."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from optidyno.core.errors import InvalidInput
from optidyno.nemo.formats.cells import NUMBERS

# Column names, in lower case and without spaces or marks.
_STATUS = re.compile(r"status|outcome|(run|job|trial|task|http|response)?status(code)?|invalidity")
_MAYBE_STATUS = re.compile(r".*(status|state)|result|phase")
_GOOD_FLAG = re.compile(
    r"(is)?(ok|valid|correct|success|successful|succeeded|pass|passed|verified)"
)
_BAD_FLAG = re.compile(r"(is|has)?(fail|failed|failure|crashed|invalid|timedout|oom|error)")
_MESSAGE = re.compile(r"(error|err|failure|exception)(message|msg|reason)?")
_EXIT_CODE = re.compile(r"(exit|return|ret|error)(code|status)|exitval|exitvalue|errno")
_MAYBE_EXIT_CODE = re.compile(r"rc|exit|ret")

# The words of Slurm, Optuna, MLflow, Ray Tune, W&B, Kubernetes and Kernel Tuner, and plain ones.
_NOTHING = re.compile(r"|-|none|null|nan|n/?a|no ?errors?")
_SUCCESS = re.compile(
    r"ok|okay|true|yes|y|good|success(ful(ly)?)?|succeeded|pass(ed)?|correct|valid|verified|done"
    r"|completed?|cd|finished|(exit(ed)?|ok) \(?0\)?|200 ok|0:0|no ?errors?|[✓✔✅]"
)
_FAILURE = re.compile(
    r".*(fail|error|crash|timeout|timed? ?out|deadline|cancel|kill|abort|fault|exception).*"
    r"|(wrong|invalid|incorrect|incomplete|unfinished|unsuccessful|not|out of me|requeue)\b.*"
    r"|out of me.*|requeued|invalidconfig|false|no|n|bad|nok|ko|oom|dnf|skipped|pruned|preempted"
    r"|evicted|stopped|interrupted|diverged|infeasible|revoked|unknown|compile|runtime|correctness"
    r"|constraints|running|pending|waiting|queued|scheduled|paused|suspended|completing"
    r"|configuring|resizing|terminating|f|ca|to|nf|pd|r|sig[a-z]+|\d+:\d+|exit(ed)? \(?\d+\)?"
    r"|-|none|null|nan|n/?a|[✗✘❌]"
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
    kinds = _STATUS, _MAYBE_STATUS, _GOOD_FLAG, _BAD_FLAG, _MESSAGE, _EXIT_CODE, _MAYBE_EXIT_CODE
    if not any(kind.fullmatch(key) for kind in kinds):
        return None
    counts = Counter(column)
    codes = {value for value in counts if type(value) in NUMBERS}
    words = {value: _word(value) for value in counts if value not in codes}
    are_whole, is_mostly_0 = all(n % 1 == 0 for n in codes), 2 * counts[0] > len(column)

    if _BAD_FLAG.fullmatch(key) or _MESSAGE.fullmatch(key):
        if is_ranked or not are_whole or (codes - {0, 1} and not is_mostly_0):
            return None  # such as a model's error
        fine = {v for v, w in words.items() if _NOTHING.fullmatch(w) or w in ("no", "n", "ok")}
        return set(counts) - fine - {0}
    good = {value for value, word in words.items() if _SUCCESS.fullmatch(word)}
    if _EXIT_CODE.fullmatch(key) or (
        _MAYBE_EXIT_CODE.fullmatch(key) and are_whole and (is_mostly_0 or _has_signals(codes))
    ):  # a blank beside 0s is a run that never exited
        return set(counts) - good - {0} - (set() if counts[0] or good else {""})
    if _GOOD_FLAG.fullmatch(key):
        if codes - {0, 1}:  # such as a count of correct answers
            return None
        good |= {1}
    elif not _STATUS.fullmatch(key):
        said = {words[value] for value in good} | ({"terminated"} & set(words.values()))
        if not (_MAYBE_STATUS.fullmatch(key) and said - {"true", "yes", "y"}):
            return None
    if codes and not _GOOD_FLAG.fullmatch(key):
        good |= _good_codes(name, table, codes, bool(good))
    for value, word in words.items():
        if not word or (word == "terminated" and set(words.values()) <= _RAY_STATES):
            good.add(value)
        elif value not in good and not _FAILURE.fullmatch(word) and word != "terminated":
            raise InvalidInput(
                f"line {lines[column.index(value)]} has {value!r:.40} for {name}, which could mean "
                "success or failure; write ok or failed, or pick the good rows with --where"
            )
    return set(counts) - good


def _has_signals(codes: set[Any]) -> bool:
    """A process that a signal ends gives minus its number, or in a shell, 128 more than it."""
    return 0 in codes and any(code in (-6, -9, -11, -15, 134, 137, 139, 143) for code in codes)


def _good_codes(
    name: str, table: Mapping[str, Sequence[Any]], codes: set[Any], has_words: bool
) -> set[Any]:
    """The numbers that mean success in a column whose name does not tell."""
    if (http := {code for code in codes if 200 <= code <= 206}) and 0 not in codes:
        return http
    if codes == {0, 1}:  # exit codes, or a flag
        # A metric has numbers in all the rows of one code, and in none of the other's.
        shapes = [
            {(code, type(cell) in NUMBERS) for code, cell in zip(table[name], other, strict=True)}
            for other in table.values()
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
