"""Stands in for Hermes: keeps the texts of the tool calls on stdin in $HERMES_HOME/state.db, as Hermes would."""

import json
import os
import sqlite3
import sys

home = os.environ.get("HERMES_HOME") or os.path.expanduser("~/.hermes")
path = os.path.join(home, "state.db")
if os.path.exists(path):
    sys.exit(f"{path} exists; this example is for a scratch home")

with sqlite3.connect(path) as db:
    db.execute("CREATE TABLE sessions (id TEXT PRIMARY KEY, parent_session_id TEXT)")
    db.execute("CREATE TABLE messages (session_id TEXT, role TEXT, content TEXT, tool_calls TEXT)")
    for event in map(json.loads, sys.stdin.buffer):
        if event["hook_event_name"] == "post_tool_call":
            session, result = event["session_id"], event["extra"]["result"]
            calls = [{"function": {"name": event["tool_name"], "arguments": json.dumps(event["tool_input"])}}]
            db.execute("INSERT INTO messages VALUES (?, 'assistant', NULL, ?)", (session, json.dumps(calls)))
            db.execute("INSERT INTO messages VALUES (?, 'tool', ?, NULL)", (session, result))
