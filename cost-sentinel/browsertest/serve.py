"""Serves a home's installed dashboard folder as Hermes does, at a loopback address that it prints."""

import importlib.util
import json
import os
import socket
import sys
import types
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

home = Path(os.environ["HERMES_HOME"])
sys.modules["hermes_constants"] = types.SimpleNamespace(get_hermes_home=lambda: home)

dashboard = home / "plugins" / "cost-sentinel" / "dashboard"
manifest = json.loads((dashboard / "manifest.json").read_text())
spec = importlib.util.spec_from_file_location(
    f"hermes_dashboard_plugin_{manifest['name']}", dashboard / manifest["api"]
)
module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(module)

app = FastAPI()
app.include_router(module.router, prefix=f"/api/plugins/{manifest['name']}")
app.mount(f"/dashboard-plugins/{manifest['name']}", StaticFiles(directory=dashboard))
listener = socket.create_server(("127.0.0.1", 0))
listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # as on a socket that uvicorn makes
print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
