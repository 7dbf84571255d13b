"""Asks the binary before each model request, and ties Hermes's reports to that question."""

from __future__ import annotations

import dataclasses
import time
import uuid
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

from hermes_constants import get_default_hermes_root

from .bridge import Json
from .events import Hook
from .meter import Meter, select, usage_of

GATE_SECONDS = 2.0
MAX_ATTEMPTS = 4096
GATE_FAILED = (
    "cost-sentinel stopped this request, because it is in block mode and could not check the budget: {cause}\n"
    "Mend that, or run `/cost warn` (in a shell: `cost-sentinel warn`) to go on without a hard limit; "
    "without the binary, delete {mode_file}. Then send your prompt again."
)


@dataclasses.dataclass
class _Attempt:
    approx_input_tokens: int | None
    event_id: str = dataclasses.field(default_factory=lambda: uuid.uuid4().hex)
    refused: bool = False
    booked: bool = False


class Gate:
    def __init__(self, hook: Hook, meter: Meter) -> None:
        self._hook, self._meter = hook, meter
        self._attempts: OrderedDict[object, _Attempt] = OrderedDict()

    def check_turn(self, name: str, fields: Json) -> Json | None:
        refusal = self._ask(name, select(fields))
        return {"action": "block", "message": refusal} if refusal else None

    def note_request(self, _name: str, fields: Json) -> None:
        self._begin(fields, fields.get("approx_input_tokens"))

    def execute(self, request: Any, next_call: Callable[[Any], Any], **fields: Any) -> Any:
        noted = self._attempts.get(_key(fields))
        attempt = self._begin(fields, noted.approx_input_tokens if noted else None)
        call = select(fields | {"event_id": attempt.event_id, "approx_input_tokens": attempt.approx_input_tokens})
        try:
            if refusal := self._ask("llm_execution", call):
                attempt.refused = True
                return _response(refusal, call)
            started = time.time()
            response = next_call(request)
            # Hermes does not report every reply that it is billed for, such as one cut at its length limit.
            if usage := usage_of(response, fields):
                ending = {"usage": usage, "api_duration": time.time() - started, "finish_reason": _ending(response)}
                self._meter.book("post_api_request", call | ending)
                attempt.booked = True
            return response
        finally:
            if not attempt.booked:
                self._hook.post("llm_release", call)

    def report(self, name: str, fields: Json) -> None:
        attempt = self._attempts.get(_key(fields)) or _Attempt(None)
        repeat = attempt.booked and name == "post_api_request" and not fields.get("moa_references")
        if not attempt.refused and not repeat:
            self._meter.book(name, fields | {"event_id": attempt.event_id})

    def _begin(self, fields: Json, approx_input_tokens: int | None) -> _Attempt:
        self._attempts[_key(fields)] = attempt = _Attempt(approx_input_tokens)
        if len(self._attempts) > MAX_ATTEMPTS:
            self._attempts.popitem(last=False)
        return attempt

    def _ask(self, name: str, call: Json) -> str | None:
        """Return the refusal, if there is one."""
        if self._hook.stuck() and not _refusal_for(""):
            return None
        reply = self._hook.ask(name, call, GATE_SECONDS)
        self._hook.post_notices(call.get("session_id", ""))
        return _refusal_for(reply["error"]) if "error" in reply else reply.get("message")


def _key(fields: Json) -> object:
    return fields.get("session_id"), fields.get("api_request_id")


def _refusal_for(cause: str) -> str | None:
    """Answer for a gate that cannot: only block mode refuses."""
    mode_file = get_default_hermes_root() / "plugin-data" / "cost-sentinel" / "mode"
    try:
        blocking = mode_file.read_bytes().strip() == b"block"
    except OSError:
        blocking = False
    return GATE_FAILED.format(cause=cause, mode_file=mode_file) if blocking else None


def _ending(response: Any) -> str | None:
    if choices := getattr(response, "choices", None):
        return getattr(choices[0], "finish_reason", None)
    return getattr(response, "stop_reason", None) or getattr(response, "status", None)


def _response(text: str, call: Json) -> Any:
    """Make a refusal look like the provider's reply; anything else would be retried."""
    common = {"id": f"cost-sentinel-{call['event_id']}", "model": call.get("model"), "usage": None}
    if call.get("api_mode") == "anthropic_messages":
        return _record(**common, role="assistant", stop_reason="end_turn", content=[_record(type="text", text=text)])
    if call.get("api_mode") == "codex_responses":
        part = _record(type="output_text", text=text)
        item = _record(type="message", role="assistant", status="completed", content=[part])
        return _record(**common, status="completed", output_text=text, output=[item])
    message = _record(role="assistant", content=text, tool_calls=None)
    return _record(**common, choices=[_record(index=0, finish_reason="stop", message=message)])


def _record(**members: Any) -> Any:
    """Return a dataclass instance, which unlike a namespace survives plugin isolation."""
    return dataclasses.make_dataclass("Refusal", members)(**members)
