"""Passes Hermes's events to one kept `hook` child for each profile, and shows the notices that come back."""

from __future__ import annotations

import contextlib
import contextvars
import json
import logging
import math
import os
import re
import signal
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .bridge import Binary, Json, Profile, Unavailable

DEADLINE_SECONDS = 5.0  # The binary answers sooner, even when its database hangs.
BYTES_PER_SECOND = 10e6  # A large event gets more time.
PAUSE_SECONDS = 60.0  # A binary that hangs twice is left alone for this long.
POST_SECONDS = 0.5  # A hook waits this long for Hermes to post a notice.
# Hermes does not deliver a reply that starts or ends with one of these markers.
SILENT = re.compile(r"\A\[SILENT]|\A(SILENT|NO[_ ]REPLY)$|^(\[SILENT]|SILENT|NO[_ ]REPLY)\Z", re.I | re.M)


class _Child:
    """One profile's `hook` process, started when it is needed."""

    def __init__(self, binary: Binary) -> None:
        self._binary = binary
        self._process: subprocess.Popen[bytes] | None = None
        self._settings = ""
        self._deadline, self._paused_until = math.inf, 0.0
        self._lock = threading.RLock()

    def exchange(self, line: bytes, profile: Profile) -> Json:
        """Send one event and return its reply. If the process gives none, a new one gets a second try."""
        with self._lock:
            if profile.settings != self._settings:
                self.stop()
            if time.monotonic() > self._paused_until:
                for _ in range(2):
                    deadline = time.monotonic() + DEADLINE_SECONDS + len(line) / BYTES_PER_SECOND
                    if (reply := self._send(self._process or self._start(profile), line, deadline)) is not None:
                        return reply
                if time.monotonic() > deadline:
                    self._paused_until = deadline + PAUSE_SECONDS
            raise Unavailable(f"{self._binary.name} gave no answer")

    def stop(self) -> None:
        """Close the child's input, which makes it exit."""
        with self._lock:
            process, self._process = self._process, None
            if process and process.stdin:
                with contextlib.suppress(OSError):
                    process.stdin.close()

    def _send(self, process: subprocess.Popen[bytes], line: bytes, deadline: float) -> Json | None:
        assert process.stdin and process.stdout
        self._deadline, reply = deadline, None
        try:
            with contextlib.suppress(OSError):  # A child that stops reading an event still replies with the reason.
                process.stdin.write(line)
                process.stdin.flush()
            with contextlib.suppress(ValueError, TypeError):
                reply = dict(json.loads(process.stdout.readline()))
        finally:
            self._deadline = math.inf
            if reply is None:  # This covers Ctrl-C too, after which the next event would get this one's reply.
                self.stop()
        return reply

    def _start(self, profile: Profile) -> subprocess.Popen[bytes]:
        # The child gets a session of its own, so that Ctrl-C in the terminal does not reach it.
        self._process = self._binary.start(["hook"], profile, stderr=subprocess.DEVNULL, start_new_session=True)
        self._settings = profile.settings
        threading.Thread(target=self._watch, args=[self._process], daemon=True).start()
        return self._process

    def _watch(self, process: subprocess.Popen[bytes]) -> None:
        """Kill a child that is overdue, since a read from a pipe has no timeout on every system."""
        while process.poll() is None:
            time.sleep(0.25)
            if process is self._process and time.monotonic() > self._deadline:
                with contextlib.suppress(OSError):
                    process.kill() if sys.platform == "win32" else os.killpg(process.pid, signal.SIGKILL)
        with self._lock:
            if process is self._process:
                self.stop()
            if process.stdout:
                process.stdout.close()


class Hook:
    """An adapter's connection to its binary's `hook` command."""

    def __init__(self, binary: Binary, ctx: Any) -> None:
        self._binary, self._ctx = binary, ctx
        self._children: dict[Path, _Child] = {}
        self._notices: dict[str, list[str]] = {}
        self._last_problem: str | None = None
        ctx.on_unload(self.close)

    def forward(self, name: str, handler: Callable[[str, Json], object] | None = None) -> None:
        """Register a Hermes hook, if this release has it. Without a handler, its fields go to the binary."""

        def callback(**fields: Any) -> object:
            if handler:
                return handler(name, fields)
            self.call(name, fields)
            return None

        if name in getattr(sys.modules.get("hermes_cli.plugins"), "VALID_HOOKS", (name,)):
            self._ctx.register_hook(name, callback)

    def ask(self, name: str, fields: Json) -> Json:
        """Like `call`, but for a question, which is not saved when the binary cannot run."""
        return self.call(name, fields, keep=False)

    def call(self, name: str, fields: Json, keep: bool = True) -> Json:
        """Send an event, given as a hook's keyword arguments, and return the reply."""
        extra = {"event_id": uuid.uuid4().hex, "ended_at": time.time(), "scripted": _scripted(), **fields}
        parent = extra.pop("parent_session_id", None)
        session = extra.pop("session_id", None) or parent or ""
        event = {"hook_event_name": name, "session_id": session, "extra": extra}
        line = _encode(event | {"tool_name": extra.pop("tool_name", None), "tool_input": extra.pop("args", None)})
        profile = self._binary.profile()
        child = self._children.get(profile.home) or self._children.setdefault(profile.home, _Child(self._binary))
        try:
            reply = child.exchange(line, profile)
        except Unavailable as error:
            reply = {"error": str(error)}
            if keep:
                self._save(line, profile.home / "plugin-data" / self._binary.name)
        self._report(reply, session)
        return reply

    def take_notices(self, session: str) -> str:
        """Return the notices that could not be posted, for the caller to show some other way."""
        return "\n".join(self._notices.pop(session, []))

    def add_notices(self, _name: str, fields: Json) -> str | None:
        """Handle transform_llm_output by putting the notices under the turn's reply."""
        notices = self.take_notices(fields.get("session_id") or "")
        if not notices:
            return None
        reply = str(fields.get("response_text") or "").strip()
        return notices if SILENT.search(reply) else f"{reply}\n\n{notices}"

    def close(self) -> None:
        while self._children:
            self._children.popitem()[1].stop()

    def _report(self, reply: Json, session: str) -> None:
        """Log what a reply says, and show its notice."""
        problem = reply.get("error") or reply.get("waiting")
        if problem and problem != self._last_problem:
            _log(f"{self._binary.name}: {problem}")
        self._last_problem = problem
        for text in filter(None, map(reply.get, ("log", "message", "notice"))):
            _log(text)
        if reply.get("action") == "block":
            self._notices.pop(session, None)  # A refusal makes earlier warnings stale.
        if notice := reply.get("notice"):
            self._show(notice, session)

    def _show(self, notice: str, session: str) -> None:
        if _scripted():
            with contextlib.suppress(OSError, ValueError):
                print(notice, file=sys.__stderr__, flush=True)  # `hermes -z` points sys.stderr at nothing.
            return
        # post_message can block for as long as Hermes gives a whole hook.
        post = threading.Thread(target=contextvars.copy_context().run, args=[self._post, notice, session], daemon=True)
        post.start()
        post.join(POST_SECONDS)

    def _post(self, notice: str, session: str) -> None:
        with contextlib.suppress(Exception):  # Older releases lack it, and plugin isolation refuses it.
            handle = self._ctx.post_message(notice)
            while handle.pending:
                time.sleep(0.1)
            if handle.ok:
                return
        self._notices.setdefault(session, []).append(notice)

    def _save(self, line: bytes, data: Path) -> None:
        """Leave an event in pending/, where the binary finds it when it next runs."""
        draft = data / "pending" / f"{time.time_ns()}-{uuid.uuid4().hex}.part"
        try:
            data.mkdir(0o700, parents=True, exist_ok=True)
            draft.parent.mkdir(0o700, exist_ok=True)
            draft.touch(0o600)
            draft.write_bytes(line)
            draft.rename(draft.with_suffix(".json"))
        except OSError as error:
            _log(f"{self._binary.name}: an event is lost: {error}")
            with contextlib.suppress(OSError):
                draft.unlink()
            with contextlib.suppress(OSError):
                (data / f"1-{draft.stem}.lost").touch(0o600)


def _scripted() -> bool:
    """Report whether this is a run of `hermes chat -q` or `hermes -z`, whose output a program may read."""
    policies = sys.modules.get("gateway.session_policy")  # From 0.23 on, such a run is a session of the gateway.
    if policy := getattr(policies, "active_policy", lambda: None)():
        return getattr(policy, "source", None) == "oneshot"
    return os.environ.get("HERMES_SINGLE_QUERY_SESSION") == "1" or "hermes_cli.oneshot" in sys.modules


def _log(text: str) -> None:
    """Write to Hermes's log, even under `hermes -z`, which turns `Logger.warning` off."""
    logger = logging.getLogger(__name__)
    logger.handle(logger.makeRecord(logger.name, logging.WARNING, __file__, 0, text, (), None))


def _encode(event: Json) -> bytes:
    try:
        text = json.dumps(event, default=str, allow_nan=False, skipkeys=True)
    except ValueError:  # Python writes NaN, which JSON lacks.
        text = json.dumps(json.loads(json.dumps(event, default=str, skipkeys=True), parse_constant=str))
    return text.encode() + b"\n"
