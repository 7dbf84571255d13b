import itertools

from stopwatch import table
from test_adapter import ReceiptsTest

session = ReceiptsTest()
session.setUp()
hermes, numbers = session.host, itertools.count()
small, large = "x" * 4_000, "line\n" * 1_000_000


def call(result):
    ids = {"session_id": "hush-session", "task_id": "hush-session", "tool_call_id": f"call_{next(numbers)}"}
    fields = {"tool_name": "terminal", "args": {"command": "ls -l"}, **ids}
    hermes.fire("pre_tool_call", **fields)
    hermes.fire("post_tool_call", result=result, duration_ms=3, status="ok", **fields)


for calls in (0, 10_000):
    for _ in range(calls):
        call(small)
    jobs = {
        "a call with a 4 kB result, start and end": lambda: call(small),
        "a call with a 5 MB result, start and end": lambda: call(large),
        "zambo_session_status": session.status,
        "zambo_wrap_session, not published": lambda: hermes.tool("zambo_wrap_session", {}, session_id="hush-session"),
        "/receipt": lambda: hermes.commands["receipt"]("", session_id="hush-session"),
    }
    table(f"zambo-receipts through the adapter, {calls:,} earlier calls", jobs, 20)
session.doCleanups()
