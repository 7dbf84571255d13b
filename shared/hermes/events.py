"""Carries Hermes's events to one kept `hook` child for each profile, and loses none."""

from __future__ import annotations

import atexit
import contextlib
import contextvars
import json
import logging
import math
import subprocess
import sys
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hermes_constants import get_hermes_home

from .bridge import Binary, Json, Profile, Unavailable

DRAIN_SECONDS = 5.0
TURN_END_SECONDS = 0.5
HUNG_SECONDS = 120.0
MAX_PAUSE_SECONDS = 0.5
MAX_CRASHES = 5
MAX_QUEUED = 10_000

log = logging.getLogger(__name__)


@dataclass
class _Event:
    line: bytes
    settings: str | None  # None for one that an earlier process left
    on_reply: Callable[[Json], None] = lambda _: None
    question: bool = False  # someone waits for the reply, and it is worthless later
    abandoned: bool = False
    crashes: int = 0
    file: Path | None = None
    reply: Json | None = None


@dataclass
class _Channel:
    """One profile's queue, worker thread and `hook` child.

    Hermes often leaves through os._exit, so once an event has to wait it is also put in
    pending/, where the next process finds it. The binary counts a repeated event once.
    """

    binary: Binary
    profile: Profile
    queue: deque[_Event] = field(default_factory=deque)
    changed: threading.Condition = field(default_factory=threading.Condition)
    child: subprocess.Popen[bytes] | None = None
    trouble: str = ""  # why the first event is still there
    stuck: bool = False  # the trouble has lasted, so waiting for the queue is no use
    asked_at: float = math.inf
    closed: bool = False

    def __post_init__(self) -> None:
        self.pending = self.profile.home / "plugin-data" / self.binary.name / "pending"
        for file in sorted(self.pending.glob("*.json")):
            with contextlib.suppress(OSError):
                if (line := file.read_bytes()).endswith(b"\n"):  # a power cut can leave less
                    self.queue.append(_Event(line, None, file=file))
        threading.Thread(target=self._work, name=self.binary.name, daemon=True).start()

    def put(self, event: _Event) -> None:
        with self.changed:
            if time.monotonic() - self.asked_at > HUNG_SECONDS and (child := self.child):
                child.kill()
            full = len(self.queue) >= MAX_QUEUED
            if self.trouble or full:
                self._save(event)
            if not full or event.question:
                self.queue.append(event)
                self.changed.notify_all()

    def wait(self, done: Callable[[], object], seconds: float) -> None:
        with self.changed:
            if not self.changed.wait_for(done, seconds):
                self.stuck = True
                self._note_trouble(self.trouble or f"{self.binary.name} gave no answer in {seconds:g} s")

    def drain(self, seconds: float) -> None:
        with self.changed:
            if self.queue:
                last = self.queue[-1]
                self.wait(lambda: last.reply is not None or self.stuck, seconds)

    def close(self) -> None:
        with self.changed:
            self.drain(DRAIN_SECONDS)
            self.closed = True
            if self.queue and (child := self.child):  # it is stuck, and the queue is saved
                child.kill()
            self.changed.notify_all()

    def _work(self) -> None:
        pause = 0.0
        while event := self._next(pause):
            reply = {} if event.abandoned else self._exchange(event)
            if reply.get("retry"):
                self.stuck |= pause == MAX_PAUSE_SECONDS
                self._note_trouble(reply["error"])
                # An event that keeps killing the child stays in pending/, out of the others' way.
                if event.crashes < MAX_CRASHES:
                    pause = min(2 * pause + 0.01, MAX_PAUSE_SECONDS)
                    continue
            else:
                self._finish(event, reply)
            with self.changed:
                self.queue.popleft()
                event.reply, self.trouble, self.stuck, pause = reply, "", False, 0.0
                if event.file and not reply.get("retry"):
                    with contextlib.suppress(OSError):
                        event.file.unlink()
                self.changed.notify_all()
        self._stop_child()

    def _finish(self, event: _Event, reply: Json) -> None:
        if "error" in reply:
            log.warning("%s: %s", self.binary.name, reply["error"])
        try:
            event.on_reply(reply)
        except Exception:
            log.exception("%s: could not pass on a reply", self.binary.name)

    def _next(self, pause: float) -> _Event | None:
        with self.changed:
            if pause:
                self.changed.wait(pause)
            self.changed.wait_for(lambda: self.queue or self.closed)
            return None if self.closed else self.queue[0]

    def _exchange(self, event: _Event) -> Json:
        if event.settings not in (None, self.profile.settings):
            self._stop_child()
            self.profile = Profile(self.profile.home, event.settings or "")
        try:
            # In a session of its own, Ctrl-C in the terminal does not reach it.
            options: Json = {"stderr": subprocess.DEVNULL, "start_new_session": sys.platform != "win32"}
            self.child = self.child or self.binary.start(["hook"], self.profile, **options)
            assert self.child.stdin and self.child.stdout
            self.asked_at = time.monotonic()
            with contextlib.suppress(BrokenPipeError):  # a child that refuses an event unread says why
                self.child.stdin.write(event.line)
                self.child.stdin.flush()
            return dict(json.loads(self.child.stdout.readline()))
        except Unavailable as error:
            return {"error": str(error), "retry": True}
        except (OSError, ValueError, TypeError):
            self._stop_child()
            event.crashes += 1
            return {"error": f"{self.binary.name} stopped without an answer", "retry": True}
        finally:
            self.asked_at = math.inf

    def _stop_child(self) -> None:
        child, self.child = self.child, None
        if child:
            try:
                child.communicate(timeout=DRAIN_SECONDS)
            except subprocess.TimeoutExpired:
                child.kill()
                child.wait()

    def _note_trouble(self, trouble: str) -> None:
        with self.changed:
            if trouble != self.trouble:
                log.warning("%s: %s; its events are waiting", self.binary.name, trouble)
            self.trouble = trouble
            for event in self.queue:
                self._save(event)
            self.changed.notify_all()

    def _save(self, event: _Event) -> None:
        if event.file or event.question:
            return
        file = self.pending / f"{time.time_ns()}-{uuid.uuid4().hex}.json"
        with contextlib.suppress(OSError):  # with the disk full, it waits in memory alone
            self.pending.parent.mkdir(0o700, parents=True, exist_ok=True)
            self.pending.mkdir(0o700, exist_ok=True)
            draft = file.with_suffix(".part")
            draft.touch(0o600)
            draft.write_bytes(event.line)
            event.file = draft.rename(file)


class Hook:
    """Carries events to `NAME hook`, in order for each profile, and brings back its notices."""

    def __init__(self, binary: Binary, ctx: Any) -> None:
        self._binary, self._ctx = binary, ctx
        self._channels: dict[Path, _Channel] = {}
        self._notices: dict[str, list[str]] = {}
        self._lock = threading.Lock()
        atexit.register(self._drain_all)  # not close: Hermes's own exit handlers may still fire hooks
        ctx.on_unload(self.close)

    def forward(self, name: str, handler: Callable[[str, Json], object] | None = None) -> None:
        """Register a Hermes hook that calls handler, by default post, if this release has that hook."""
        known = getattr(sys.modules.get("hermes_cli.plugins"), "VALID_HOOKS", (name,))
        if name in known:
            self._ctx.register_hook(name, lambda **fields: (handler or self.post)(name, fields))

    def post(self, name: str, fields: Mapping[str, Any], then: Callable[[], object] | None = None) -> None:
        """Queue an event, given as a hook's keyword arguments, and return at once."""
        self._put(name, fields, then=then)

    def ask(self, name: str, fields: Mapping[str, Any], seconds: float) -> Json:
        """Return the reply to an event, which follows all that were posted before it."""
        channel, event = self._put(name, fields, question=True)
        channel.wait(lambda: event.reply is not None, seconds)
        event.abandoned = True
        return event.reply if event.reply is not None else {"error": channel.trouble or "no answer"}

    def stuck(self) -> bool:
        """Report whether this profile's events are stuck."""
        channel = self._channels.get(get_hermes_home())
        return bool(channel and channel.stuck)

    def drain(self, seconds: float = DRAIN_SECONDS) -> None:
        """Wait until this profile's events are stored, or saved for later."""
        self._channel(self._binary.profile()).drain(seconds)

    def post_notices(self, session: str) -> None:
        """Show the session's notices in the current chat, where Hermes can."""
        with contextlib.suppress(Exception):  # absent in older releases, refused under plugin isolation
            while (notices := self._notices.get(session)) and self._ctx.post_message(notices[0]).ok:
                notices.pop(0)

    def take_notices(self, session: str) -> str:
        """Return the notices that could not be shown, for the caller to show some other way."""
        self.post_notices(session)
        return "\n".join(self._notices.pop(session, []))

    def add_notices(self, _name: str, fields: Json) -> str | None:
        """Handle transform_llm_output: put them under the turn's reply."""
        self.drain(TURN_END_SECONDS)
        notices = self.take_notices(fields.get("session_id") or "")
        return f"{fields.get('response_text')}\n\n{notices}" if notices else None

    def _drain_all(self) -> None:
        for channel in list(self._channels.values()):
            channel.drain(DRAIN_SECONDS)

    def close(self) -> None:
        while self._channels:
            self._channels.popitem()[1].close()

    def _put(
        self, name: str, fields: Mapping[str, Any], then: Callable[[], object] | None = None, question: bool = False
    ) -> tuple[_Channel, _Event]:
        extra = {"event_id": uuid.uuid4().hex, "ended_at": time.time(), **fields}
        parent = extra.pop("parent_session_id", None)
        session = extra.pop("session_id", None) or parent or ""
        shape = {"hook_event_name": name, "session_id": session, "extra": extra}
        shape |= {"tool_name": extra.pop("tool_name", None), "tool_input": extra.pop("args", None)}
        context, profile = contextvars.copy_context(), self._binary.profile()

        def on_reply(reply: Json) -> None:
            if notice := reply.get("notice"):
                self._notices.setdefault(session, []).append(notice)
            if then:
                context.run(then)

        channel, event = self._channel(profile), _Event(_encode(shape), profile.settings, on_reply, question)
        channel.put(event)
        return channel, event

    def _channel(self, profile: Profile) -> _Channel:
        with self._lock:
            if profile.home not in self._channels:
                self._channels[profile.home] = _Channel(self._binary, profile)
            return self._channels[profile.home]


def _encode(event: Json) -> bytes:
    try:
        text = json.dumps(event, default=str, allow_nan=False, skipkeys=True)
    except ValueError:  # NaN, which Python writes and JSON lacks
        text = json.dumps(json.loads(json.dumps(event, default=str, skipkeys=True), parse_constant=str))
    return text.encode() + b"\n"
