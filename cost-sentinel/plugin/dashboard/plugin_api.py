"""The backend of the Desktop pane and the dashboard tab: each route runs the binary and passes its answer on."""

import importlib.util
import json
import sys
from pathlib import Path
from typing import Any

from fastapi import APIRouter, HTTPException
from fastapi.responses import JSONResponse

Json = dict[str, Any]

# Hermes loads this file by its path, outside the plugin's package, so it cannot import its neighbours.
spec = importlib.util.spec_from_file_location(f"{__name__}_bridge", Path(__file__).parents[1] / "bridge.py")
assert spec and spec.loader
bridge = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(bridge)
binary = bridge.Binary("cost-sentinel")

# These commands take a value, which the binary judges.
SETTERS = {
    "daily_limit_usd": ["set", "--per=day"],
    "monthly_limit_usd": ["set", "--per=month"],
    "session_limit_usd": ["set", "--per=session"],
    "scope": ["scope"],
}
# A mode is a command of its own, and no other command may be reached that way.
MODES = ("block", "warn", "off")
KEYS = (*SETTERS, "enforce", "resumed_today")


def get_summary(days: str = "7", include_errors: bool = False, profile: str = "", sessions: str = "") -> JSONResponse:
    """The caller names the profile when one backend serves several."""
    options = {"days": days, "include-errors": include_errors, "profile": profile}
    if sessions:
        options |= {"by": "session", "limit": sessions}
    return JSONResponse(run("report", *flags(options)))  # FastAPI would walk a plain dict value by value.


def get_budget() -> Json:
    return budget(run("report", "--days=1"))


def post_budget(body: Json) -> Json:
    changes = {key: value for key, value in body.items() if value is not None}
    if unknown := sorted(changes.keys() - {*KEYS, "resume_usd"}):
        raise HTTPException(400, f"the budget has {', '.join(KEYS)}, not {json.dumps(unknown[0])}")
    if "enforce" in changes and changes["enforce"] not in MODES:
        raise HTTPException(400, f"enforce takes {' or '.join(MODES)}, not {json.dumps(changes['enforce'])}")
    if not isinstance(changes.get("resumed_today", False), bool):
        raise HTTPException(400, "resumed_today takes true or false")

    commands = [[*SETTERS[key], "--", argument(changes[key])] for key in SETTERS if key in changes]
    if "resume_usd" in changes:
        if len(changes) > 1:
            raise HTTPException(400, "send resume_usd by itself")
        commands.append(["resume", "--", argument(changes["resume_usd"])])
    for command in commands[1:]:  # A refused value must not leave an earlier one applied.
        run(command[0], "--dry-run", *command[1:])
    if "enforce" in changes:
        commands.append([changes["enforce"]])
    if changes.get("resumed_today"):
        commands.append(["resume", "today"])
    answers = [run(*command) for command in commands]
    return budget(answers[-1]) if answers else get_budget()


def post_price(body: Json) -> Json:
    if body.keys() != {"model", "input", "output"} or not isinstance(model := body.pop("model"), str):
        raise HTTPException(400, "a price has model, input and output")
    return run("price", *flags(body), "--", model)


def budget(answer: Json) -> Json:
    return {key: answer[key] for key in (*KEYS, "problem") if key in answer}


def flags(options: Json) -> list[str]:
    return [f"--{name}={argument(value)}" for name, value in options.items()]


def argument(value: object) -> str:
    """Spell a value as JSON does, which leaves no character that an argument cannot hold."""
    return json.dumps(value, ensure_ascii=False).strip('"')


def run(command: str, *args: str) -> Json:
    try:
        result = binary.run([command, "--json", *args])
    except bridge.Unavailable as error:
        raise HTTPException(503, str(error)) from error
    try:
        answer: Json = json.loads(result.stdout)
    except ValueError as error:
        raise HTTPException(503, result.stderr.strip() or f"cost-sentinel ended with status {result.status}") from error
    if result.status != 0:
        raise HTTPException(400 if answer["code"] == "invalid" else 500, answer["error"])
    return answer


# None of these is async, so FastAPI runs them off the gateway's event loop.
router = APIRouter()
router.add_api_route("/summary", get_summary)
router.add_api_route("/budget", get_budget)
router.add_api_route("/budget", post_budget, methods=["POST"])
router.add_api_route("/price", post_price, methods=["POST"])
