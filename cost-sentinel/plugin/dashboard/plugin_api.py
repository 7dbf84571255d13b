"""The backend of the Desktop pane and the dashboard tab. Each route runs the binary and passes its answer on."""

import importlib.util
import json
import sys
from pathlib import Path
from typing import Any

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import JSONResponse

Json = dict[str, Any]

# Hermes loads this file by its path, outside the plugin's package, so it cannot import its neighbours.
spec = importlib.util.spec_from_file_location(f"{__name__}_bridge", Path(__file__).parents[1] / "bridge.py")
assert spec and spec.loader
bridge = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(bridge)
binary = bridge.Binary("cost-sentinel")


def get_summary(days: str = "7", include_errors: bool = False, sessions: str = "", profile: str = "") -> Response:
    by_session = {"by": "session", "limit": sessions} if sessions else {}
    return run("report", {"days": days, "include-errors": include_errors, "profile": profile} | by_session)


def get_budget(profile: str = "") -> Response:
    return post_budget({}, profile)


def post_budget(body: Json, profile: str = "") -> Response:
    return run("rest-budget", {"profile": profile}, stdin=json.dumps(body, ensure_ascii=False))


def post_price(body: Json, profile: str = "") -> Response:
    if body.keys() != {"model", "input", "output"} or not isinstance(body["model"], str):
        raise HTTPException(400, "a price has model, input and output")
    return run("price", {"input": body["input"], "output": body["output"], "profile": profile}, body["model"])


def run(command: str, flags: Json, *args: str, stdin: str = "") -> Response:
    # JSON's spelling of a value has no character that an argument cannot hold.
    options = [f"--{name}=" + json.dumps(value, ensure_ascii=False).strip('"') for name, value in flags.items()]
    try:
        result = binary.run([command, "--json", *options, "--", *args], stdin)
        answer = json.loads(result.stdout)
    except bridge.Unavailable as error:
        raise HTTPException(503, str(error)) from error
    except ValueError as error:
        raise HTTPException(503, result.stderr.strip() or f"cost-sentinel ended with status {result.status}") from error
    if result.status != 0:
        raise HTTPException(400 if answer["code"] == "invalid" else 500, answer["error"])
    return JSONResponse(answer)  # FastAPI would be slow to check a plain dict, which it does value by value.


# None of these is async, so FastAPI runs them off the gateway's event loop.
router = APIRouter()
router.add_api_route("/summary", get_summary)
router.add_api_route("/budget", get_budget)
router.add_api_route("/budget", post_budget, methods=["POST"])
router.add_api_route("/price", post_price, methods=["POST"])
