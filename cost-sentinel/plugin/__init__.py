"""Gives Hermes the cost-sentinel gate, hooks, tool, command and skill. The binary holds the rules."""

from __future__ import annotations

import contextlib
import re
from typing import Any

from .bridge import FOLDER, Binary, Json
from .gate import Gate
from .hook import Hook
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

    def report(args: Json, **_: object) -> str:
        days = 7 if args.get("days") is None else args["days"]
        with contextlib.suppress(TypeError, ValueError, OverflowError):  # The binary says what is wrong with it.
            days = min(max(int(days), 1), MAX_DAYS)
        text = binary.tool(
            ["report", "--json", f"--days={days}", f"--include-errors={args.get('include_errors') or 0}"]
        )
        return re.sub(r"\n *", "", text)  # The user would pay for the indentation in every later request.

    def command(raw_args: str) -> str:
        return binary.chat(raw_args)

    ctx.register_middleware("llm_execution", gate.execute)
    hook.forward("pre_llm_call", gate.check_turn)
    for name in ("pre_api_request", "pre_auxiliary_call"):
        hook.forward(name, gate.note_request)
    for name in ("on_stream_start", "on_stream_end"):
        hook.forward(name, gate.note_stream)
    for name in ("post_api_request", "api_request_error", "post_auxiliary_call"):
        hook.forward(name, gate.record)
    for name in ("subagent_start", "post_compaction"):
        hook.forward(name, meter.link_sessions)
    hook.forward("transform_llm_output", hook.add_notices)
    hook.forward("on_session_end", gate.end_turn)
    ctx.register_tool(REPORT["name"], "cost", REPORT, report)
    ctx.register_command(
        "cost", command, "Show spend, or change the budget", "[status|set USD|block|warn|resume|log|...]"
    )
    ctx.register_skill("cost-sentinel", FOLDER / "skills" / "cost-sentinel" / "SKILL.md")
