"""Gives Hermes the tallyseal tool, command and skill. The binary does the work."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from .bridge import FOLDER, Binary, Json, Unavailable

SETTINGS = (
    *("root", "source", "report", "source_sha256", "group_by", "sum", "amount_column", "round", "where", "negate"),
    *("decimals", "decimal_mark", "date_order", "encoding", "footer_rows", "blank_amount", "keys", "accept", "jobs"),
)
FLAGS = ("job", "source", "report", "out", "max-issues")
SWITCHES = ("explain", "json")
# At first the model sees only the first sentence of the description, and only 60 characters of that.
CHECK = {
    "name": "tallyseal_check",
    "description": "Describe the CSV summary job, and check your report. "
    "The report is compared, group by group, with the source that the operator has pinned. "
    "Call it before you write the report too: `job` in its answer gives the folder, the files and the rules, and "
    "`report_columns` the header, with one row for each group. Count the records that meet `where` (trimmed, in any "
    "case), flip the sign of those that meet `negate`, and skip the last `footer_rows` rows. Write each `sum` as a "
    "plain decimal, exact unless `round` gives places; `total_minor` is the sum times 10^`decimals`. "
    "Periods are written 2026, 2026-03 or 2026-03-31. "
    "It answers pass, fail with record numbers and hints, or blocked with the reason. "
    "It shows no cell and seals nothing. For the full rules, load the skill tallyseal:tallyseal with skill_view.",
    "parameters": {
        "type": "object",
        "properties": {"job": {"type": "string", "description": "The job's name, if the operator has set up several."}},
        "additionalProperties": False,
    },
}


def register(ctx: Any) -> None:
    binary = Binary("tallyseal", ctx, SETTINGS)

    def check(args: Json | None = None, **_: object) -> str:
        others = dict(args or {})
        job = others.pop("job", None) or ""
        if others or not isinstance(job, str):
            return json.dumps({"error": "the only argument is job, a name; the operator's settings decide the rest"})
        return json.dumps(json.loads(binary.tool(["check", "--json", f"--job={job}"])), separators=(",", ":"))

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
    check = actions.add_parser("check", help="compare the report with the pinned source")
    check.add_argument("--explain", action="store_true", help="show expected and reported values")
    check.add_argument("--max-issues", metavar="N", help="list at most N issues")
    seal = actions.add_parser("seal", help="check again and publish the checked bytes")
    seal.add_argument("--out", required=True, metavar="PATH", help="the new file")
    for action in (check, seal):
        action.add_argument("--json", action="store_true", help="print JSON, also with --explain")
        action.add_argument("--job", metavar="NAME", help="use the settings of this job")
        action.add_argument("--source", metavar="FILE", help="read the source from this file")
        action.add_argument("--report", metavar="FILE", help="read the report from this file")


def _flags(parsed: Namespace) -> list[str]:
    given = {flag: getattr(parsed, flag.replace("-", "_"), None) for flag in FLAGS}
    flags = [f"--{flag}={value}" for flag, value in given.items() if value is not None]
    return flags + [f"--{switch}" for switch in SWITCHES if getattr(parsed, switch, False)]
