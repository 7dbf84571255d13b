"""Reads a provider's request and response, and shapes a refusal like a response."""

from __future__ import annotations

import contextlib
import dataclasses
from importlib import import_module
from typing import Any

from .bridge import Json

CHARACTERS_PER_TOKEN = 4
MAX_CAUSES = 8


def member(value: Any, *path: str) -> Any:
    """Return a nested member of an object or a dict, or None."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else getattr(value, key, None)
    return value


def read_usage(response: Any, call: Json) -> Any:
    """Return a response's tokens as Hermes's pricing engine takes them, or None."""
    with contextlib.suppress(Exception):  # The engine is private to Hermes. Without it, the hooks still report.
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
    """Return what a response says about how it ended, which model gave it and what it cost."""
    usage, choices = member(response, "usage"), member(response, "choices")
    ending = member(choices[0], "finish_reason") if choices else member(response, "stop_reason")
    # Older releases of Hermes lose the service tier of a streamed reply, so the one that was asked for stands in.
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
    while len(causes) < MAX_CAUSES and (cause := causes[-1].__cause__):
        causes.append(cause)
    status = next(filter(None, (member(cause, "status_code") for cause in causes)), None)
    return {"error_causes": [type(cause).__name__ for cause in causes], "status_code": status}


def estimate_tool_tokens(request: Any) -> int:
    """Estimate the size of the tools' schemas, which Hermes leaves out of its estimate of a request's input."""
    return len(str(member(request, "tools") or "")) // CHARACTERS_PER_TOKEN


def stream_refusal(text: str, call: Json) -> None:
    """Show a refusal to a client that streams from Hermes's API server, which sends it nothing but streamed text."""
    if call.get("platform") == "api_server":
        with contextlib.suppress(Exception):  # The agent is private to Hermes, and has no callback unless it streams.
            agent = import_module("agent.subagent_lifecycle").get_active_subagent_parent()
            agent.stream_delta_callback("\n\n" + text if call.get("api_call_count", 1) > 1 else text)


def refusal(text: str, call: Json) -> Any:
    """Return a refusal in the shape of the provider's reply, since Hermes would retry after anything else."""
    common = {"id": f"cost-sentinel-{call['event_id']}", "model": call.get("model"), "usage": None}
    if call.get("api_mode") == "anthropic_messages":
        return _object(**common, role="assistant", stop_reason="end_turn", content=[_object(type="text", text=text)])
    if call.get("api_mode") == "codex_responses":
        part = _object(type="output_text", text=text)
        item = _object(type="message", role="assistant", status="completed", content=[part])
        return _object(**common, status="completed", output_text=text, output=[item])
    message = _object(role="assistant", content=text, tool_calls=None)
    return _object(**common, choices=[_object(index=0, finish_reason="stop", message=message)])


def _object(**members: Any) -> Any:
    """Return a dataclass instance, which unlike a namespace survives plugin isolation."""
    return dataclasses.make_dataclass("Refusal", members)(**members)
