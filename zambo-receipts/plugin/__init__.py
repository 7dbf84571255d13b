"""Gives Hermes the zambo-receipts hooks, tools, command and skill. The binary does the work."""

from __future__ import annotations

import os
import sys
from contextvars import ContextVar
from functools import partial
from typing import Any

from .bridge import FOLDER, Binary, Json
from .hook import Hook

SETTINGS = ("api_url", "auto_journal", "auto_wrap", "journal_results", "publish", "daily_calls")
WRAP = {
    "name": "zambo_wrap_session",
    "description": "Wrap this session's tool calls into a checkable receipt. Unless publishing is off, "
    "this makes a PUBLIC page: put no secret or personal data in the summary or goal.",
    "parameters": {
        "type": "object",
        "properties": {
            "summary": {"type": "string", "description": "What was done (public)"},
            "goal": {"type": "string", "description": "What was asked (public)"},
        },
    },
}
VERIFY = {
    "name": "zambo_verify_receipt",
    "description": "Fetch a Zambo receipt and recompute its hashes. "
    "That shows the record is unchanged, not that the work is good.",
    "parameters": {
        "type": "object",
        "properties": {"receipt_id": {"type": "string", "description": "A receipt's id or link"}},
        "required": ["receipt_id"],
    },
}
STATUS = {
    "name": "zambo_session_status",
    "description": "Show this session's recorded calls and receipt link.",
    "parameters": {"type": "object", "properties": {}},
}


def register(ctx: Any) -> None:
    binary = Binary("zambo-receipts", ctx, SETTINGS)
    hook = Hook(binary, ctx)

    chat: ContextVar[str] = ContextVar("chat", default="")

    def report_call(name: str, fields: Json) -> None:
        provenance = sys.modules.get("tools.skill_provenance")  # This knows if the review is making the call.
        origin = getattr(provenance, "get_current_write_origin", str)()
        hook.call(name, {**fields, "origin": origin, "pid": os.getpid()})

    def begin_turn(name: str, fields: Json) -> None:
        hook.call(name, {key: fields.get(key) for key in ("session_id", "task_id")})  # Only the ids are passed on.

    def end_session(name: str, fields: Json) -> str | None:
        hook.call(name, fields)
        return hook.take_notices(fields.get("session_id") or "") or None

    def for_session(command: list[str], keys: tuple[str, ...], args: Json, **ids: object) -> str:
        session = ids.get("session_id") or ids.get("task_id") or ""
        texts = [f"--{key}={args[key]}" for key in keys if args.get(key)]
        return binary.tool([*command, "--json", f"--own={session}", *texts])

    def verify(args: Json, **_: object) -> str:
        return binary.tool(["verify", "--json", "--id-only", "--", str(args.get("receipt_id") or "")])

    def note_chat(_name: str, fields: Json) -> None:
        if (fields.get("surface"), fields.get("command")) == ("gateway", "receipt"):
            chat.set(fields.get("session_key") or "")

    def receipt(raw_args: str, session_id: str = "", session_key: str = "") -> str:
        # Hermes 0.20.3 passes neither. There a gateway names the chat to pre_command, and the CLI knows its session.
        cli = getattr(getattr(ctx, "_manager", None), "_cli_ref", None)
        session_id, session_key = session_id or getattr(cli, "session_id", ""), session_key or chat.get()
        chat.set("")
        return binary.chat(raw_args, [f"--session={session_id or ''}", f"--chat={session_key}"])

    for name in ("on_session_start", "on_session_end", "subagent_start", "post_compaction"):
        hook.forward(name)
    hook.forward("pre_tool_call", report_call)
    hook.forward("post_tool_call", report_call)
    hook.forward("pre_llm_call", begin_turn)
    hook.forward("pre_command", note_chat)
    hook.forward("transform_llm_output", hook.add_notices)
    hook.forward("on_session_finalize", end_session)
    wrap, status = (
        partial(for_session, ["wrap", "--publish"], ("summary", "goal")),
        partial(for_session, ["status"], ()),
    )
    for schema, handler in ((WRAP, wrap), (VERIFY, verify), (STATUS, status)):
        ctx.register_tool(schema["name"], "zambo_receipts", schema, handler)
    ctx.register_command("receipt", receipt, "Link to this session's receipt, or verify one", "[ID]")
    ctx.register_skill("zambo-receipts", FOLDER / "skills" / "zambo-receipts" / "SKILL.md")
