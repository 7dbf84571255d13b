import itertools
import time

from fixture import MODEL, USAGE, CostTest
from stopwatch import table

session = CostTest()
session.setUp()
hermes = session.host
for period in ("day", "month", "session"):
    session.cost(f"set 1000000 --per {period}")
session.cost("block")
requests = itertools.count()


def record():
    hermes.fire("post_auxiliary_call", **session.ids(api_request_id=""), usage=USAGE)


def settle():
    hermes.fire("on_session_end")


def request():
    """The engine knows this model, so its figure follows from another thread."""
    session.request(model="gpt-4o", api_request_id=f"t1:api:{next(requests)}", started_at=time.time())


for calls in (0, 20_000):
    for _ in range(calls):
        record()
    jobs = {
        "record a side call": record,
        "gate a turn (pre_llm_call)": lambda: hermes.fire("pre_llm_call", session_id="s1", model=MODEL),
        "one model request: all hooks and the gate": request,
        "the same, and the engine's figure stored": lambda: (request(), settle()),
        "cost_report": session.report,
        "/cost": lambda: session.cost(""),
    }
    table(f"cost-sentinel through the adapter, {calls:,} calls today", jobs, 100, settle)
session.doCleanups()
