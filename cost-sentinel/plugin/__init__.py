"""Gives Hermes the cost-sentinel gate, hooks, tool, command and skill. The binary holds the rules."""

from __future__ import annotations

import contextlib
from typing import Any

from .bridge import FOLDER, Binary, Json
from .events import TURN_END_SECONDS, Hook
from .gate import Gate
from .meter import Meter

MAX_DAYS = 90
REPORT = {
    "name": "cost_report",
    "description": "Report model spend and what is left of the budget. Read-only; by day, by model and recent calls.",
    "parameters": {
        "type": "object",
        "properties": {
            "days": {"type": "integer", "minimum": 1, "maximum": MAX_DAYS, "description": "Days to cover (default 7)"},
            "include_errors": {"type": "boolean", "description": "List failed calls among the recent ones"},
        },
    },
}


def register(ctx: Any) -> None:
    binary = Binary("cost-sentinel")
    hook = Hook(binary, ctx)
    meter = Meter(hook)
    gate = Gate(hook, meter)

    def settle(*_: object) -> None:
        meter.wait_for_prices()
        hook.drain(TURN_END_SECONDS)  # Hermes may exit next, without running exit handlers

    def report(args: Json, **_: object) -> str:
        days = 7 if args.get("days") is None else args["days"]
        with contextlib.suppress(TypeError, ValueError, OverflowError):  # the binary says what is wrong with it
            days = min(max(int(days), 1), MAX_DAYS)
        hook.drain()
        return binary.tool(
            ["report", "--json", f"--days={days}", f"--include-errors={args.get('include_errors') or 0}"]
        )

    def command(raw_args: str) -> str:
        hook.drain()
        return binary.chat(raw_args)

    ctx.register_middleware("llm_execution", gate.execute)
    hook.forward("pre_llm_call", gate.check_turn)
    hook.forward("pre_api_request", gate.note_request)
    hook.forward("post_api_request", gate.report)
    hook.forward("api_request_error", gate.report)
    hook.forward("post_auxiliary_call", meter.book)
    hook.forward("subagent_start", meter.link)
    hook.forward("post_compaction", meter.link)
    hook.forward("transform_llm_output", hook.add_notices)
    hook.forward("on_session_end", settle)
    ctx.register_tool(REPORT["name"], "cost", REPORT, report)
    ctx.register_command(
        "cost", command, "Show spend, or change the budget", "[status|set USD|block|warn|resume|log|...]"
    )
    ctx.register_skill("cost-sentinel", FOLDER / "skills" / "cost-sentinel" / "SKILL.md")
