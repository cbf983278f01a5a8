"""How long we wait for the Hub: a deadline for each call, and the only place where an outage is retried.

Calls run on daemon threads, so that one that hangs can be left behind and never keeps the process from exiting.
"""

import contextvars
import logging
import math
import os
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from typing import TypeVar

import tenacity

from physgrade.errors import SetupError
from physgrade.hub.refusals import HubUnavailableError

T = TypeVar("T")
Item = TypeVar("Item")

ATTEMPTS = 8
PATIENCE_VARIABLE, PATIENCE_S = "PHYSGRADE_HUB_PATIENCE_SECONDS", 90.0  # the sum of the waits between attempts
TIMEOUT_S = 75.0  # for one call; the Hub itself gives a commit 60 s
SLOWEST_BYTES_PER_S = 10_000  # a transfer gets more time, as on a line of this speed
WARN_AFTER_S = 10.0
LONGEST_WAIT_S = 310  # the Hub's rate limits reset every five minutes
_MOST_AT_ONCE = 16
_WARN_EVERY_S = 30

_log = logging.getLogger("physgrade")
_is_in_attempt = contextvars.ContextVar("is_in_attempt", default=False)


class Patience:
    """One for all the threads that talk to a repo, so that they sit out an outage once and report it once."""

    def __init__(self) -> None:
        self._has_given_up = False
        self._warned_at: dict[str, float] = {}

    def with_retries(self, action: Callable[[], T]) -> T:
        """Repeats the action while the Hub is unavailable. Within another such action, only the outer one repeats."""
        if _is_in_attempt.get():
            return action()
        patience_s = _patience_s()
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(HubUnavailableError),
            stop=partial(self._should_stop, patience_s),
            wait=partial(_wait_s, patience_s),
            before_sleep=self._warn_of_retry,
            reraise=True,
        )
        try:
            result: T = retrying(once, action)
        except HubUnavailableError:
            self._has_given_up = True
            raise
        if retrying.statistics["attempt_number"] > 1:  # waiting helps again
            self._has_given_up = False
        return result

    def within_deadline(self, call: Callable[[], T], n_bytes: int = 0) -> T:
        """A timeout on each read would not do, since an answer that trickles in never meets it."""
        deadline, future = time.monotonic() + allowed_seconds(n_bytes), _in_background(call)
        while not wait([future], min(WARN_AFTER_S, deadline - time.monotonic())).done:
            if time.monotonic() >= deadline:
                raise HubUnavailableError("The Hub did not answer in time.")
            self._warn("A transfer with the Hub is still going." if n_bytes else "Still waiting for the Hub to answer.")
        return future.result()

    def _should_stop(self, patience_s: float, state: tenacity.RetryCallState) -> bool:
        """Attempts that hang use up the patience too, or a silent Hub would take eight deadlines."""
        is_spent = self._has_given_up or (state.seconds_since_start or 0) - state.idle_for > max(patience_s, TIMEOUT_S)
        return state.attempt_number >= (2 if is_spent else ATTEMPTS)

    def _warn_of_retry(self, state: tenacity.RetryCallState) -> None:
        error = _error_of(state)
        when = f" in {state.upcoming_sleep:.0f} s" if error.wait_s else ""
        self._warn(error.what, f" Trying again{when}.")

    def _warn(self, message: str, more: str = "") -> None:
        if (now := time.monotonic()) - self._warned_at.get(message, -math.inf) > _WARN_EVERY_S:
            self._warned_at[message] = now
            _log.warning("%s%s", message, more)


def once(action: Callable[[], T]) -> T:
    """Runs the action with no retries in any of its steps."""
    token = _is_in_attempt.set(True)
    try:
        return action()
    finally:
        _is_in_attempt.reset(token)


def allowed_seconds(n_bytes: int) -> float:
    return TIMEOUT_S + n_bytes / SLOWEST_BYTES_PER_S


def overlapped(function: Callable[[Item], T], items: Iterable[Item]) -> list[T]:
    """Like `map`, with the calls under way at the same time."""
    slots = threading.Semaphore(_MOST_AT_ONCE)
    futures = [_in_background(partial(function, item), slots) for item in items]
    try:
        return [future.result() for future in futures]
    finally:
        for future in futures:
            future.cancel()


def _in_background(call: Callable[[], T], slot: AbstractContextManager[object] | None = None) -> Future[T]:
    future: Future[T] = Future()

    def run() -> None:
        with slot or nullcontext():
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(call())
                except BaseException as error:
                    future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    return future


def _patience_s() -> float:
    with suppress(ValueError):
        if 0 <= (seconds := float(os.environ.get(PATIENCE_VARIABLE) or PATIENCE_S)) < math.inf:
            return seconds
    raise SetupError(f"{PATIENCE_VARIABLE} is not a number of seconds. Correct it, or unset it.")


def _wait_s(patience_s: float, state: tenacity.RetryCallState) -> float:
    """Each wait is twice the one before, unless the Hub asks for longer."""
    doubling = patience_s * 2.0 ** (state.attempt_number - 1) / (2.0 ** (ATTEMPTS - 1) - 1)
    asked = _error_of(state).wait_s
    return max(doubling, min(asked + 1, LONGEST_WAIT_S) if asked else 0)  # the Hub rounds its seconds down


def _error_of(state: tenacity.RetryCallState) -> HubUnavailableError:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, HubUnavailableError)
    return error
