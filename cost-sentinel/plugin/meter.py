"""Books calls at once, and sends the figure of Hermes's pricing engine when it comes."""

from __future__ import annotations

import contextlib
import contextvars
import dataclasses
import functools
import queue
import threading
import time
import uuid
from importlib import import_module
from typing import Any

from .bridge import Json
from .events import Hook

# No prompt, reply or tool argument is among these.
FIELDS = (
    *("event_id", "session_id", "task_id", "turn_id", "api_request_id", "platform", "model", "provider", "base_url"),
    *("api_mode", "api_call_count", "approx_input_tokens", "usage", "started_at", "ended_at", "api_duration"),
    *("finish_reason", "response_model", "aux_task", "streaming", "status_code", "error", "error_type"),
    *("parent_session_id", "child_session_id", "old_session_id"),
)
ADVISOR_FIELDS = ("label", "model", "provider", "usage", "cost_usd", "cost_status", "cost_source")
PRICE_SECONDS = 0.2


def select(fields: Json) -> Json:
    kept = {key: fields[key] for key in FIELDS if fields.get(key) is not None}
    if advisors := fields.get("moa_references"):
        kept["moa_references"] = [{key: advisor.get(key) for key in ADVISOR_FIELDS} for advisor in advisors]
    return kept


def usage_of(response: object, fields: Json) -> Json | None:
    """Return the tokens that Hermes would report for a provider's response."""
    with contextlib.suppress(Exception):  # not a public interface; without it, post_api_request still reports
        normalize = import_module("agent.usage_pricing").normalize_usage
        usage = normalize(getattr(response, "usage", None), provider=fields["provider"], api_mode=fields["api_mode"])
        if usage.total_tokens:
            return {key: value for key, value in vars(usage).items() if key != "raw_usage"}
    return None


class Meter:
    def __init__(self, hook: Hook) -> None:
        self._hook = hook
        self._unpriced: queue.Queue[tuple[contextvars.Context, Json]] = queue.Queue()
        self._thread: threading.Thread | None = None

    def link(self, name: str, fields: Json) -> None:
        self._hook.post(name, select(fields))

    def book(self, name: str, fields: Json) -> None:
        call = {"event_id": uuid.uuid4().hex, **select(fields)}
        self._hook.post(name, call, lambda: _broadcast(call, None))
        if call.get("usage"):
            self._unpriced.put((contextvars.copy_context(), call))
            if not self._thread:
                self._thread = threading.Thread(target=self._work, name="cost-sentinel prices", daemon=True)
                self._thread.start()

    def wait_for_prices(self) -> None:
        with self._unpriced.all_tasks_done:
            self._unpriced.all_tasks_done.wait_for(lambda: not self._unpriced.unfinished_tasks, PRICE_SECONDS)

    def _work(self) -> None:
        while True:
            context, call = self._unpriced.get()
            with contextlib.suppress(Exception):  # the price that the binary found stands
                context.run(self._price, call)
            self._unpriced.task_done()

    def _price(self, call: Json) -> None:
        engine = import_module("agent.usage_pricing")
        known = {field.name for field in dataclasses.fields(engine.CanonicalUsage)}
        usage = engine.CanonicalUsage(**{key: value for key, value in call["usage"].items() if key in known})
        found = engine.estimate_usage_cost(
            call["model"], usage, provider=call.get("provider"), base_url=call.get("base_url")
        )
        if found.amount_usd is not None:
            cost = {"amount_usd": f"{found.amount_usd:f}", "status": found.status, "source": found.source}
            update = {"event_id": call["event_id"], "session_id": call.get("session_id"), "cost": cost}
            self._hook.post("cost_update", update, lambda: _broadcast(call, float(found.amount_usd)))


def _broadcast(call: Json, cost_usd: float | None) -> None:
    if events := _events():
        payload = {"day": time.strftime("%Y-%m-%d", time.gmtime()), "cost_usd": cost_usd, "model": call.get("model")}
        events.broadcast_plugin_event("cost-sentinel", "cost.updated", payload)


@functools.cache
def _events() -> Any:
    with contextlib.suppress(ImportError):  # older releases have none, and the pane polls
        return import_module("hermes_cli.plugin_events")
