"""Turn a failed call into the status, the `Stop` and the message of a trial."""

from dataclasses import replace

from fimbench.measure.calls import CallResult
from fimbench.measure.trial_limits import Limits
from fimbench.model.stops import Stop, StopReason
from fimbench.storage.records import Trial

_MAX_DETAIL_LENGTH = 2000


class TrialStoppedError(Exception):
    """Carries the record of a trial that has no result."""

    def __init__(self, trial: Trial) -> None:
        self.trial = trial


def build_failed_trial(trial: Trial, call: CallResult, limits: Limits) -> Trial:
    """`call.value` is an error message that has been redacted."""
    stop = {
        "timeout": Stop(StopReason.TIME_LIMIT, limits.seconds, call.phase),
        "memory": Stop(StopReason.MEMORY_LIMIT, limits.bytes, call.phase),
        "error": Stop(StopReason.ERROR, phase=call.phase),
    }[call.status]
    detail = _describe_stop(stop, call.value).encode(errors="replace").decode()
    return replace(trial, status=call.status, detail=detail[:_MAX_DETAIL_LENGTH], stop=stop)


def _describe_stop(stop: Stop, message: str) -> str:
    if stop.limit is None:
        return message
    is_timeout = stop.reason is StopReason.TIME_LIMIT
    if stop.phase == "untimed":
        resource = "time" if is_timeout else "memory"
        description = f"far over the {resource} limit while loading, warming up or converting"
    else:
        limit = f"{stop.limit:g} s" if is_timeout else f"{stop.limit / 2**20:,.0f} MiB"
        description = f"over the limit of {limit}"
    return f"{description} ({message})" if message else description
