"""Reads a provider's response, and shapes a refusal like one."""

from __future__ import annotations

import contextlib
import dataclasses
from importlib import import_module
from typing import Any

from .bridge import Json


def member(value: Any, *path: str) -> Any:
    """Return a nested member of an object or a dict, or None."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else getattr(value, key, None)
    return value


def read_usage(response: Any, call: Json) -> Any:
    """Return a response's tokens as Hermes's pricing engine takes them, or None."""
    with contextlib.suppress(Exception):  # This is no public interface. Without it, post_api_request still reports.
        engine = import_module("agent.usage_pricing")
        usage = engine.normalize_usage(response.usage, provider=call.get("provider"), api_mode=call.get("api_mode"))
        # Gemini and xAI count thinking in the total alone, and bill it as output.
        thinking = (member(response, "usage", "total_tokens") or 0) - usage.total_tokens
        if thinking > 0 and usage.total_tokens:
            reasoning = max(usage.reasoning_tokens, thinking)
            usage = dataclasses.replace(usage, output_tokens=usage.output_tokens + thinking, reasoning_tokens=reasoning)
        if usage.total_tokens:
            return usage
    return None


def describe(response: Any, request: Any) -> Json:
    """Return what a response says of its ending, its model and its price."""
    usage, choices = member(response, "usage"), member(response, "choices")
    ending = member(choices[0], "finish_reason") if choices else member(response, "stop_reason")
    # Older releases lose the level of service from a stream, so the one that was asked for stands in.
    served = member(response, "service_tier") or member(usage, "speed")
    asked = member(request, "service_tier") or member(request, "extra_body", "speed")
    return {
        "finish_reason": ending or member(response, "status"),
        "cut_off": member(response, "id") == "partial-stream-stub",
        "response_model": member(response, "model"),
        "service_tier": served or asked,
        "charge": {
            "cost": member(usage, "cost", "total_cost") or member(usage, "cost"),  # Perplexity sends an object.
            "cost_in_usd_ticks": member(usage, "cost_in_usd_ticks"),
            "is_byok": member(usage, "is_byok") is True,
            "upstream_inference_cost": member(usage, "cost_details", "upstream_inference_cost"),
        },
    }


def describe_failure(error: BaseException) -> Json:
    """Return the types of an exception and of its causes, and the HTTP status if one of them has it."""
    causes = [error]
    while len(causes) < 8 and (cause := causes[-1].__cause__):
        causes.append(cause)
    status = next(filter(None, (member(cause, "status_code") for cause in causes)), None)
    return {"error_causes": [type(cause).__name__ for cause in causes], "status_code": status}


def refusal(text: str, call: Json) -> Any:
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
