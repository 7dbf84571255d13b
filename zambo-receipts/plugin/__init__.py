"""Gives Hermes the zambo-receipts hooks, tools, command and skill. The binary does the work."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .bridge import FOLDER, Binary, Json
from .events import TURN_END_SECONDS, Hook

SETTINGS = ("api_url", "auto_journal", "auto_wrap", "journal_results", "publish", "daily_calls")
WRAP = (
    "Wrap this session's tool calls into a checkable receipt. Unless publishing is off, this makes a PUBLIC page: "
    "put no secret or personal data in the summary or goal."
)
VERIFY = (
    "Fetch a Zambo receipt and recompute its hashes. That shows the record is unchanged, not that the work is good."
)
STATUS = "Show this session's recorded calls, backlog and receipt link."


def register(ctx: Any) -> None:
    binary = Binary("zambo-receipts", ctx, SETTINGS)
    hook = Hook(binary, ctx)

    def end(name: str, fields: Json) -> str | None:
        hook.post(name, fields)
        hook.drain(TURN_END_SECONDS)  # Hermes may exit next, without running exit handlers
        return hook.take_notices(fields.get("session_id") or "") or None

    def tool(name: str, description: str, texts: dict[str, str], argv: Callable[[Json, str], list[str]]) -> None:
        def handler(
            args: Json | None = None, session_id: str | None = None, task_id: str | None = None, **_: object
        ) -> str:
            hook.drain()
            return binary.tool(argv(args or {}, f"--session={session_id or task_id or ''}"))

        properties = {key: {"type": "string", "description": text} for key, text in texts.items()}
        parameters = {
            "type": "object",
            "properties": properties,
            "required": [key for key in texts if key == "receipt_id"],
        }
        ctx.register_tool(
            name, "zambo_receipts", {"name": name, "description": description, "parameters": parameters}, handler
        )

    def command(raw_args: str, session_id: str = "") -> str:
        hook.drain()
        return binary.chat(raw_args, [f"--session={session_id}"] if session_id else [])

    for name in ("post_tool_call", "on_session_start", "subagent_start", "post_compaction"):
        hook.forward(name)
    for name in ("on_session_end", "on_session_finalize"):
        hook.forward(name, end)
    tool("zambo_wrap_session", WRAP, {"summary": "What was done (public)", "goal": "What was asked (public)"}, _wrap)
    tool("zambo_verify_receipt", VERIFY, {"receipt_id": "A receipt's id or link"}, _verify)
    tool("zambo_session_status", STATUS, {}, lambda _, session: ["status", "--json", session])
    ctx.register_command("receipt", command, "Show the last receipt, or verify one", "[ID]")
    ctx.register_skill("zambo-receipts", FOLDER / "skills" / "zambo-receipts" / "SKILL.md")


def _wrap(args: Json, session: str) -> list[str]:
    return [
        "wrap",
        "--json",
        "--publish",
        session,
        *(f"--{key}={args[key]}" for key in ("summary", "goal") if args.get(key)),
    ]


def _verify(args: Json, _session: str) -> list[str]:
    return ["verify", "--json", "--id-only", "--", str(args.get("receipt_id") or "")]
