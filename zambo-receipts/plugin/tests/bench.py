from stopwatch import table
from test_adapter import ReceiptsTest

session = ReceiptsTest()
session.setUp()
hermes = session.host
small, large = "x" * 4_000, "line\n" * 1_000_000


def settle():
    hermes.fire("on_session_end", session_id="hush-session")


for calls in (0, 10_000):
    for count in range(calls):
        session.call(result=small)
        if count % 100 == 0:
            settle()
    jobs = {
        "record a 4 kB result: the hook returns": lambda: session.call(result=small),
        "record a 4 kB result: stored": lambda: (session.call(result=small), settle()),
        "record a 5 MB result: the hook returns": lambda: session.call(result=large),
        "zambo_session_status": session.status,
        "zambo_wrap_session, not published": lambda: hermes.tool("zambo_wrap_session", {}, session_id="hush-session"),
        "/receipt": lambda: hermes.commands["receipt"](""),
    }
    table(f"zambo-receipts through the adapter, {calls:,} earlier calls", jobs, 20, settle)
session.doCleanups()
