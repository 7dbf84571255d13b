"""Sends each call to the binary at once, and the figure of Hermes's pricing engine when that is ready."""

from __future__ import annotations

import contextlib
import contextvars
import dataclasses
import queue
import re
import sys
import threading
import time
from importlib import import_module
from typing import Any

from .bridge import Json
from .hook import Hook

# No prompt, reply or tool argument is among these.
FIELDS = (
    *("event_id", "session_id", "turn_id", "api_request_id", "platform", "model", "provider", "api_mode"),
    *("api_call_count", "approx_input_tokens", "usage", "started_at", "ended_at", "api_duration", "finish_reason"),
    *("response_model", "aux_task", "status_code", "error_type", "turn_exit_reason"),
    *("parent_session_id", "child_session_id", "old_session_id"),
)
ADVISOR_FIELDS = ("model", "provider", "usage", "cost_usd", "cost_status", "cost_source")
# This keeps the scheme and the host of an address. The rest, such as a user or a query, can hold a key.
ADDRESS = re.compile(r"(\w+://)?(?:[^/?#]*@)?([^/?#]*)")
MAX_ERROR_CHARACTERS = 400
PRICE_WAIT_SECONDS = 0.2


def select(fields: Json) -> Json:
    """Return the part of a hook's fields that the binary gets. They can be saved in pending/ as they are."""
    kept = {key: fields[key] for key in FIELDS if fields.get(key) is not None}
    if address := ADDRESS.match(str(fields.get("base_url") or "")):
        kept["base_url"] = "".join(address.groups(""))
    if error := fields.get("error"):
        error = error if isinstance(error, dict) else {"message": error}
        kept["error"] = {"type": error.get("type"), "message": str(error.get("message") or "")[:MAX_ERROR_CHARACTERS]}
    if advisors := fields.get("moa_references"):
        kept["moa_references"] = [{key: advisor.get(key) for key in ADVISOR_FIELDS} for advisor in advisors]
    return kept


class Meter:
    """Reports calls, and prices them on a thread of its own, since the engine can stall on the network."""

    def __init__(self, hook: Hook) -> None:
        self._hook = hook
        self._unpriced: queue.Queue[tuple[contextvars.Context, Json, Any, str | None]] = queue.Queue()
        self._thread: threading.Thread | None = None

    def link_sessions(self, name: str, fields: Json) -> None:
        """Forward a hook that makes one session part of another."""
        self._hook.call(name, select(fields))

    def record(self, name: str, call: Json, usage: Any, base_url: str | None) -> None:
        """Report a call, and have the engine price its usage, which is the engine's own object or a hook's dict."""
        self._hook.call(name, call)
        _refresh_pane(call, None)
        if usage:
            self._unpriced.put((contextvars.copy_context(), call, usage, base_url))
            if not self._thread:
                self._thread = threading.Thread(target=self._work, name="cost-sentinel prices", daemon=True)
                self._thread.start()

    def wait_for_prices(self) -> None:
        """Give the engine a moment to price the calls that it has not come to yet."""
        with self._unpriced.all_tasks_done:
            self._unpriced.all_tasks_done.wait_for(lambda: not self._unpriced.unfinished_tasks, PRICE_WAIT_SECONDS)

    def _work(self) -> None:
        while True:
            context, *job = self._unpriced.get()
            with contextlib.suppress(Exception):  # The call keeps the price that the binary found.
                context.run(self._price, *job)
            self._unpriced.task_done()

    def _price(self, call: Json, usage: Any, base_url: str | None) -> None:
        engine = import_module("agent.usage_pricing")
        if isinstance(usage, dict):
            known = {field.name for field in dataclasses.fields(engine.CanonicalUsage)}
            usage = engine.CanonicalUsage(**{key: value for key, value in usage.items() if key in known})

        def estimate(model: str, tier: str | None) -> Any:
            raw = (usage.raw_usage or {}) | {"service_tier": tier, "speed": tier}
            served = dataclasses.replace(usage, raw_usage=raw)
            return engine.estimate_usage_cost(model, served, provider=call.get("provider"), base_url=base_url)

        tier = call.get("service_tier")
        models = dict.fromkeys([call.get("response_model"), call.get("model")])  # The model that answered goes first.
        for model in filter(None, models):
            found = estimate(model, tier)
            if found.amount_usd is None:
                continue
            cost = {
                "amount_usd": f"{found.amount_usd:f}",
                "status": found.status,
                "source": found.source,
                "pricing_version": found.pricing_version,
                "tier_priced": bool(tier) and estimate(model, None).amount_usd != found.amount_usd,
            }
            self._hook.call("cost_update", call | {"cost": cost})
            _refresh_pane(call, float(found.amount_usd))
            return


def _refresh_pane(call: Json, cost_usd: float | None) -> None:
    # Sending the event imports tui_gateway.server, which takes over stdout. Unless that is loaded, no pane listens.
    if "tui_gateway.server" in sys.modules:
        with contextlib.suppress(Exception):  # Older releases have no events, and the pane polls.
            day = time.strftime("%Y-%m-%d", time.gmtime())
            payload = {"day": day, "cost_usd": cost_usd, "model": call.get("model")}
            import_module("hermes_cli.plugin_events").broadcast_plugin_event("cost-sentinel", "cost.updated", payload)
