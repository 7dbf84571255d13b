"""Starts an adapter's binary, for the profile that is calling."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hermes_constants import get_hermes_home

Json = dict[str, Any]

FOLDER = Path(__file__).parent
# The gateway's environment holds API keys, so only these are passed on.
INHERITED = (
    *("PATH", "HOME", "TMPDIR", "TZ", "HERMES_TIMEZONE", "HERMES_DATA_DIR_SUFFIX"),
    *("SYSTEMROOT", "USERPROFILE", "LOCALAPPDATA", "TEMP", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "NO_PROXY", "no_proxy"),
)
RUN_SECONDS = 600.0


class Unavailable(Exception):
    """The binary could not be started or gave no answer."""


class Result(NamedTuple):
    status: int
    stdout: str
    stderr: str


class Profile(NamedTuple):
    home: Path
    settings: str


class Binary:
    """A tool's executable, run for the profile that is calling."""

    def __init__(self, name: str, ctx: Any = None, settings: Sequence[str] = ()) -> None:
        self.name, self._ctx, self._keys = name, ctx, settings
        self._cache = object(), ""
        loader = threading.current_thread()
        if loader.name == "plugin-discovery":
            threading.Thread(target=_drop_toolset_cache, args=[loader, get_hermes_home()], daemon=True).start()

    def profile(self) -> Profile:
        """Return the calling profile's home, and the plugin's settings there as JSON."""
        # Each get_config looks at the disk, so the settings are read only when Hermes has loaded its config again.
        # Where Hermes has no such loader, the config is a new object each time, and so they are always read.
        loader = sys.modules.get("hermes_cli.config") if self._keys else None
        config = getattr(loader, "load_config_readonly", object)()
        cached_config, text = self._cache
        if config is not cached_config:
            settings = {key: value for key in self._keys if (value := self._ctx.get_config(key)) is not None}
            text = json.dumps({self.name: settings}, ensure_ascii=False, default=str)
            self._cache = config, text
        return Profile(get_hermes_home(), text)

    def start(self, args: Sequence[str], profile: Profile, **options: Any) -> subprocess.Popen[bytes]:
        env = {name: os.environ[name] for name in INHERITED if name in os.environ}
        env |= {"HERMES_HOME": str(profile.home), "HERMES_PLUGIN_SETTINGS": profile.settings}
        try:
            path = os.fsdecode((FOLDER / "binary-path").read_bytes())
            pipes: Json = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            return subprocess.Popen([path, *args], env=env, **pipes, **options)
        except (FileNotFoundError, PermissionError) as error:
            raise Unavailable(f"cannot start {self.name} ({error}); run `{self.name} install` again") from error
        except (OSError, ValueError) as error:
            raise Unavailable(f"cannot start {self.name}: {error}") from error

    def run(self, args: Sequence[str], stdin: str = "") -> Result:
        with self.start(args, self.profile(), stderr=subprocess.PIPE) as child:
            try:
                output = child.communicate(stdin.encode(errors="replace"), RUN_SECONDS)
            except subprocess.TimeoutExpired as error:
                child.kill()
                raise Unavailable(f"{self.name} gave no answer in {RUN_SECONDS:.0f} s") from error
        return Result(child.returncode, *(stream.decode(errors="replace") for stream in output))

    def tool(self, args: Sequence[str]) -> str:
        """Run a subcommand that prints JSON, for a model tool."""
        try:
            result = self.run(args)
        except Unavailable as error:
            return json.dumps({"error": str(error)})
        return result.stdout.strip() or json.dumps({"error": self._failure(result)})

    def chat(self, text: str, args: Sequence[str] = ()) -> str:
        """Answer a slash command."""
        try:
            result = self.run(["chat", *args], text)
        except Unavailable as error:
            return str(error)
        return (result.stdout + result.stderr).strip() or self._failure(result)

    def _failure(self, result: Result) -> str:
        return result.stderr.strip() or f"{self.name} ended with status {result.status}"


def _drop_toolset_cache(loader: threading.Thread, home: Path) -> None:
    """Make the next `hermes chat` wait for its plugins.

    While this cache exists, Hermes checks the toolsets before the plugins have loaded, and then prints
    "Unknown toolsets" in its answer. The loader thread writes the cache as it ends.
    """
    loader.join()
    with contextlib.suppress(OSError):
        (home / "cache" / "plugin_toolset_keys.json").unlink()
