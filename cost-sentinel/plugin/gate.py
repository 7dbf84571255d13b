"""Asks the binary before each model request, and tells it all that Hermes shows of how the request ended."""

from __future__ import annotations

import dataclasses
import time
import uuid
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

from hermes_constants import get_default_hermes_root

from .bridge import Json
from .hook import Hook
from .meter import Meter, select
from .response import describe, describe_failure, member, read_usage, refusal

MAX_KEYS = 4096
CHARACTERS_A_TOKEN = 4
GATE_FAILED = (
    "cost-sentinel stopped this request, because it is in block mode and could not check the budget: {cause}\n"
    "Mend that, or run `/cost warn` (in a shell: `cost-sentinel warn`) to go on without a hard limit; "
    "without the binary, delete {mode_file}. Then send your prompt again."
)


@dataclasses.dataclass
class _Attempt:
    """What only some of the hooks tell about one attempt at a request."""

    call: Json = dataclasses.field(default_factory=dict)
    streams: int = 0
    stream_errors: list[str] = dataclasses.field(default_factory=list)
    priced: bool = False
    refused: bool = False

    def report(self, call: Json) -> Json:
        """Add the input's size, and the errors of all streams but the last, which only the first report needs."""
        retried, self.streams = self.stream_errors[: max(self.streams - 1, 0)], 0
        return {"approx_input_tokens": self.call.get("approx_input_tokens", 0), "retried": retried} | call


class Gate:
    def __init__(self, hook: Hook, meter: Meter) -> None:
        self._hook, self._meter = hook, meter
        self._attempts: OrderedDict[object, _Attempt] = OrderedDict()  # The latest of each request, turn and session.

    def check_turn(self, name: str, fields: Json) -> Json | None:
        message = self._ask(name, select(fields) | {"gate_follows": True})
        return {"action": "block", "message": message} if message else None

    def note_request(self, name: str, fields: Json) -> None:
        keys = ["api_request_id"] if name == "pre_auxiliary_call" else ["api_request_id", "turn_id", "session_id"]
        attempt = _Attempt(select(fields))
        for key in filter(None, map(fields.get, keys)):
            self._remember(key, attempt)

    def note_stream(self, name: str, fields: Json) -> None:
        """Count the streams of an attempt, since Hermes sends a broken one again without another word."""
        attempt = self._find(fields.get("turn_id"))
        if name == "on_stream_start":
            attempt.streams += 1
        elif not fields.get("finished"):
            attempt.stream_errors.append(str(fields.get("error"))[:40])

    def execute(self, request: Any, next_call: Callable[[Any], Any], **fields: Any) -> Any:
        attempt = self._find(fields.get("api_request_id"))
        self._remember(fields.get("turn_id"), attempt)
        call, base_url = select(fields) | {"event_id": uuid.uuid4().hex}, fields.get("base_url")
        if message := self._ask("llm_execution", attempt.report(call)):
            attempt.refused = True
            return refusal(message, call)
        if not callable(next_call):  # Hermes sends the request when a middleware fails, and the hooks book it.
            raise RuntimeError("this request is admitted; under plugin isolation Hermes has to send it itself")
        started = time.time()
        try:
            response = next_call(request)
        except BaseException as error:
            self._hook.call("llm_release", _with_tools(attempt.report(call), request) | describe_failure(error))
            raise
        # Hermes does not report every reply that it is billed for, such as one cut at its length limit.
        call = attempt.report(call) | describe(response, request) | {"api_duration": time.time() - started}
        if usage := read_usage(response, call):
            call["usage"] = {key: value for key, value in vars(usage).items() if key != "raw_usage"}
            attempt.priced = True
        self._meter.book("post_api_request", call if usage else _with_tools(call, request), usage, base_url)
        return response

    def report(self, name: str, fields: Json) -> None:
        attempt = self._find(fields.get("api_request_id"))
        call = attempt.report(select(fields))
        call |= {"event_id": uuid.uuid4().hex, "from_hook": True, "refused": attempt.refused}
        self._meter.book(name, call, None if attempt.priced else call.get("usage"), fields.get("base_url"))

    def end_turn(self, name: str, fields: Json) -> None:
        if last := self._attempts.pop(fields.get("turn_id") or fields.get("session_id"), None):
            self._hook.call(name, last.call | select(fields) | {"base_url": last.call.get("base_url")})
        self._meter.wait_for_prices()  # Hermes may exit next, without running exit handlers.

    def _find(self, key: object) -> _Attempt:
        return self._attempts.get(key) or _Attempt()

    def _remember(self, key: object, attempt: _Attempt) -> None:
        if key:
            self._attempts[key] = attempt
            self._attempts.move_to_end(key)
        if len(self._attempts) > MAX_KEYS:
            self._attempts.popitem(last=False)

    def _ask(self, name: str, call: Json) -> str | None:
        """Return the refusal, if there is one."""
        reply = self._hook.ask(name, call)
        return reply.get("message") or (_refusal_for(reply["error"]) if "error" in reply else None)


def _with_tools(call: Json, request: Any) -> Json:
    """Add the tools' schemas to Hermes's estimate of a request's input, which covers only the messages."""
    tools = len(str(member(request, "tools") or "")) // CHARACTERS_A_TOKEN
    return call | {"approx_input_tokens": call["approx_input_tokens"] + tools}


def _refusal_for(cause: str) -> str | None:
    """Answer for a gate that cannot: only block mode refuses."""
    mode_file = get_default_hermes_root() / "plugin-data" / "cost-sentinel" / "mode"
    try:
        blocking = mode_file.read_bytes().strip() == b"block"
    except OSError:
        blocking = False
    return GATE_FAILED.format(cause=cause, mode_file=mode_file) if blocking else None
