"""Gives Hermes the tallyseal tool, command and skill. The binary does the work."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from .bridge import FOLDER, Binary, Unavailable

SETTINGS = (
    *("root", "source_sha256", "group_by", "amount_column"),
    *("decimals", "decimal_mark", "encoding", "footer_rows", "blank_amount", "keys"),
)
CHECK = {
    "name": "tallyseal_check",
    "description": "Check report.csv, group by group, against the pinned source. "
    "Returns pass, fail with record numbers and hints, or blocked with the reason. It shows no cell and seals nothing.",
    "parameters": {"type": "object", "properties": {}, "additionalProperties": False},
}


def register(ctx: Any) -> None:
    binary = Binary("tallyseal", ctx, SETTINGS)

    def check(_args: object = None, **_: object) -> str:
        return json.dumps(json.loads(binary.tool(["check", "--json"])), separators=(",", ":"))

    def command(parsed: Namespace) -> int:
        try:
            result = binary.run([parsed.tallyseal_action, *_flags(parsed)])
        except Unavailable as error:
            print(error, file=sys.stderr)
            return 1
        sys.stdout.write(result.stdout)
        sys.stderr.write(result.stderr)
        return result.status

    ctx.register_tool(CHECK["name"], "tallyseal", CHECK, check)
    ctx.register_cli_command("tallyseal", "Check or seal the CSV report", _describe, command)
    ctx.register_skill("tallyseal", FOLDER / "skills" / "tallyseal" / "SKILL.md")


def _describe(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="tallyseal_action", required=True)
    check = actions.add_parser("check", help="compare report.csv with the pinned source.csv")
    check.add_argument("--explain", action="store_true", help="show expected and reported values")
    check.add_argument("--max-issues", metavar="N", help="list at most N issues")
    seal = actions.add_parser("seal", help="check again and publish the checked bytes")
    seal.add_argument("--out", required=True, metavar="PATH", help="the new file")


def _flags(parsed: Namespace) -> list[str]:
    if parsed.tallyseal_action == "seal":
        return [f"--out={parsed.out}"]
    return ["--explain"] * parsed.explain + [f"--max-issues={parsed.max_issues}"] * bool(parsed.max_issues)
