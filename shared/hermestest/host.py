"""A stand-in for Hermes's plugin loader, for the adapters' tests. It runs the real binaries."""

from __future__ import annotations

import contextlib
import contextvars
import importlib.util
import json
import logging
import os
import re
import subprocess
import sys
import tempfile
import time
import types
import unittest
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

BINARY = Path(os.environ["HERMES_TOOLS_BINARY"])
current_home: contextvars.ContextVar[Path] = contextvars.ContextVar("home")


def provide(name: str, **members: object) -> None:
    """Make a Hermes module importable."""
    sys.modules[name] = types.ModuleType(name)
    vars(sys.modules[name]).update(members)


def _root() -> Path:
    home = current_home.get()
    return home.parent.parent if home.parent.name == "profiles" else home


provide("hermes_constants", get_hermes_home=current_home.get, get_default_hermes_root=_root)
logging.getLogger().addHandler(logging.NullHandler())
_started: list[subprocess.Popen[bytes]] = []


class _NotedPopen(subprocess.Popen[bytes]):
    def __init__(self, args: list[str], **options: Any) -> None:
        super().__init__(args, **options)
        if args[1:] == ["hook"]:
            _started.append(self)


vars(subprocess)["Popen"] = _NotedPopen


def children() -> list[subprocess.Popen[bytes]]:
    """Return the `hook` children that are running."""
    return [child for child in _started if child.poll() is None]


class Host:
    """The `ctx` that a plugin registers with, and the calls that Hermes would then make."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self.settings: dict[str, object] = {}
        self.hooks: dict[str, Callable[..., Any]] = {}
        self.tools: dict[str, Callable[..., str]] = {}
        self.schemas: dict[str, Any] = {}
        self.commands: dict[str, Any] = {}
        self.skills: list[Path] = []
        self.unloaders: list[Callable[[], None]] = []
        self.posted: list[str] = []
        self.in_chat = False  # Without a live chat, post_message fails.
        self.folder = home / "plugins" / BINARY.name
        current_home.set(home)
        if not self.folder.exists():
            # Without PATH it finds no older Hermes to write the manifest for.
            subprocess.run([BINARY, "install"], env={"HERMES_HOME": str(home)}, check=True, capture_output=True)
        name = f"plugin_{uuid.uuid4().hex}"
        spec = importlib.util.spec_from_file_location(name, self.folder / "__init__.py")
        assert spec and spec.loader
        self.module = sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(self.module)
        self.module.register(self)
        # `hermes plugins validate` on 0.23 fails a plugin that registers what its manifest does not list.
        lists = re.findall(r"^provides_\w+:.*(?:\n .*)*", (self.folder / "plugin.yaml").read_text(), re.M)
        undeclared = {*self.hooks, *self.tools} - set(re.findall(r"\w+", " ".join(lists)))
        assert not undeclared, f"plugin.yaml does not list {undeclared}"

    def register_hook(self, name: str, callback: Callable[..., Any]) -> None:
        self.hooks[name] = callback

    register_middleware = register_hook

    def register_tool(self, name: str, _toolset: str, schema: Any, handler: Callable[..., str]) -> None:
        self.tools[name], self.schemas[name] = handler, schema

    def register_command(self, name: str, handler: Callable[..., str], *_: str) -> None:
        self.commands[name] = handler

    def register_cli_command(self, name: str, _help: str, *setup_and_handler: Callable[..., Any]) -> None:
        self.commands[name] = setup_and_handler

    def register_skill(self, _name: str, path: Path) -> None:
        self.skills.append(path)

    def on_unload(self, callback: Callable[[], None]) -> None:
        self.unloaders.append(callback)

    def get_config(self, key: str, default: object = None) -> object:
        return self.settings.get(key, default)

    def post_message(self, text: str) -> Any:
        """Like Hermes 0.23, report failure only in the handle."""
        if self.in_chat:
            self.posted.append(text)
        return types.SimpleNamespace(ok=self.in_chat, pending=False)

    def unload(self) -> None:
        for callback in self.unloaders:
            callback()

    def fire(self, name: str, **fields: object) -> Any:
        return self.hooks[name](**fields)

    def tool(self, name: str, args: dict[str, object], **ids: object) -> Any:
        return json.loads(self.tools[name](args, **ids))

    def shell(self, *args: str) -> str:
        """Run the binary as a person would, in the current profile."""
        env = os.environ | {"HERMES_HOME": str(current_home.get())}
        return subprocess.run([BINARY, *args], env=env, check=True, capture_output=True, text=True).stdout

    @contextlib.contextmanager
    def binary_at(self, path: Path) -> Iterator[None]:
        (self.folder / "binary-path").write_text(str(path))
        yield
        (self.folder / "binary-path").write_text(str(BINARY))


class AdapterTest(unittest.TestCase):
    """Each test gets the adapter installed and loaded in a new home."""

    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        self.addCleanup(_started.clear)
        self.addCleanup(self.eventually, lambda: not children())
        self.host = self.load()

    def load(self) -> Host:
        host = Host(self.scratch / "home")
        self.addCleanup(host.unload)
        return host

    def script(self, text: str) -> Path:
        """Write a shell script to stand in for the binary."""
        path = self.scratch / uuid.uuid4().hex
        path.write_text(f"#!/bin/sh\n{text}\n")
        path.chmod(0o700)
        return path

    def eventually(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + 20
        while not condition():
            self.assertLess(time.monotonic(), deadline, "waited in vain")
            time.sleep(0.01)
