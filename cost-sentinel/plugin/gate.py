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
from .response import describe, describe_failure, estimate_tool_tokens, read_usage, refusal, stream_refusal

MAX_REMEMBERED_IDS = 4096
MAX_STREAM_ERROR_CHARACTERS = 40
GATE_FAILED = (
    "cost-sentinel stopped this request, because it is in block mode and could not check the budget: {cause}\n"
    "Fix that, or run `/cost warn` (in a shell: `cost-sentinel warn`) to go on without a hard limit; "
    "without the binary, delete {mode_file}. Then send your prompt again."
)


@dataclasses.dataclass
class _Attempt:
    """What some hooks tell about one attempt at a request, kept for the later hooks that lack it."""

    call: Json = dataclasses.field(default_factory=dict)
    streams: int = 0
    stream_errors: list[str] = dataclasses.field(default_factory=list)
    priced: bool = False
    refused: bool = False

    def complete(self, call: Json) -> Json:
        """Add to a call the size of its input, and the errors of the streams that Hermes sent again.

        Each such stream was billed, so only the first report after it names it.
        """
        retried = self.stream_errors[: max(self.streams - 1, 0)]
        self.streams = 0
        return {"approx_input_tokens": self.call.get("approx_input_tokens", 0), "retried": retried} | call


class Gate:
    """The llm_execution middleware, and the hooks that Hermes fires around it."""

    def __init__(self, hook: Hook, meter: Meter) -> None:
        self._hook, self._meter = hook, meter
        # Hooks differ in which ids they carry, so the latest attempt is kept under its request, turn and session.
        self._attempts: OrderedDict[object, _Attempt] = OrderedDict()

    def check_turn(self, name: str, fields: Json) -> Json | None:
        message = self._ask(name, select(fields) | {"gate_follows": True})
        return {"action": "block", "message": message} if message else None

    def note_request(self, name: str, fields: Json) -> None:
        attempt = _Attempt(select(fields))
        self._remember(fields.get("api_request_id"), attempt)
        if name != "pre_auxiliary_call":  # A side call must not be taken for the latest request of its turn.
            self._remember(fields.get("turn_id"), attempt)
            self._remember(fields.get("session_id"), attempt)

    def note_stream(self, name: str, fields: Json) -> None:
        """Count the streams of an attempt, since no other hook shows that Hermes sent a broken one again."""
        attempt = self._find(fields.get("turn_id"))
        if name == "on_stream_start":
            attempt.streams += 1
        elif not fields.get("finished"):
            attempt.stream_errors.append(str(fields.get("error"))[:MAX_STREAM_ERROR_CHARACTERS])

    def execute(self, request: Any, next_call: Callable[[Any], Any], **fields: Any) -> Any:
        """Send a request if the binary admits it, and report how it ended."""
        attempt = self._find(fields.get("api_request_id"))
        self._remember(fields.get("turn_id"), attempt)
        call = select(fields) | {"event_id": uuid.uuid4().hex}
        if message := self._ask("llm_execution", attempt.complete(call)):
            attempt.refused = True
            stream_refusal(message, call)
            return refusal(message, call)
        if not callable(next_call):  # Hermes sends the request itself when a middleware fails, and hooks report it.
            raise RuntimeError("this request is admitted; under plugin isolation Hermes has to send it itself")
        started = time.time()
        try:
            response = next_call(request)
        except BaseException as error:
            call = attempt.complete(call) | describe_failure(error)
            call["approx_input_tokens"] += estimate_tool_tokens(request)
            self._hook.call("llm_release", call)
            raise
        # No hook reports some of the replies that are billed, such as one that was cut at its length limit.
        call = attempt.complete(call) | describe(response, request) | {"api_duration": time.time() - started}
        if usage := read_usage(response, call):
            call["usage"] = {key: value for key, value in vars(usage).items() if key != "raw_usage"}
            attempt.priced = True
        else:
            call["approx_input_tokens"] += estimate_tool_tokens(request)
        self._meter.record("post_api_request", call, usage, fields.get("base_url"))
        return response

    def record(self, name: str, fields: Json) -> None:
        """Forward a hook's report of a call. The binary merges it with the middleware's, if there was one."""
        attempt = self._find(fields.get("api_request_id"))
        call = attempt.complete(select(fields))
        call |= {"event_id": uuid.uuid4().hex, "from_hook": True, "refused": attempt.refused}
        self._meter.record(name, call, None if attempt.priced else call.get("usage"), fields.get("base_url"))

    def end_turn(self, name: str, fields: Json) -> None:
        """Forward the end of a turn with its last request, from which the binary prices what no hook reported."""
        if last := self._attempts.pop(fields.get("turn_id") or fields.get("session_id"), None):
            self._hook.call(name, last.call | select(fields) | {"base_url": last.call.get("base_url")})
        self._meter.wait_for_prices()  # Hermes may exit next, without running exit handlers.

    def _find(self, key: object) -> _Attempt:
        return self._attempts.get(key) or _Attempt()

    def _remember(self, key: object, attempt: _Attempt) -> None:
        if key:
            self._attempts[key] = attempt
            self._attempts.move_to_end(key)
        if len(self._attempts) > MAX_REMEMBERED_IDS:
            self._attempts.popitem(last=False)

    def _ask(self, name: str, call: Json) -> str | None:
        """Return the text of the refusal, or None if the request may go ahead."""
        reply = self._hook.ask(name, call)
        if "error" in reply and "message" not in reply:
            return _refuse_in_block_mode(reply["error"])
        return reply.get("message")


def _refuse_in_block_mode(cause: str) -> str | None:
    """Answer in place of a binary that could not, going by the mode file."""
    mode_file = get_default_hermes_root() / "plugin-data" / "cost-sentinel" / "mode"
    try:
        blocking = mode_file.read_bytes().strip() == b"block"
    except OSError:
        blocking = False
    return GATE_FAILED.format(cause=cause, mode_file=mode_file) if blocking else None
