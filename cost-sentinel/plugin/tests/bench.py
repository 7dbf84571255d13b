from fixture import MODEL, USAGE, CostTest
from stopwatch import table

session = CostTest()
session.setUp()
hermes = session.host
session.cost("set 1000000")
session.cost("block")


def record():
    hermes.fire("post_auxiliary_call", **session.ids(), usage=USAGE)


def settle():
    hermes.fire("on_session_end")


for calls in (0, 50_000):
    for count in range(calls):
        record()
        if count % 100 == 0:
            settle()
    jobs = {
        "record a call: the hook returns": record,
        "record a call: priced and stored": lambda: (record(), settle()),
        "gate a turn (pre_llm_call)": lambda: hermes.fire("pre_llm_call", session_id="s1", model=MODEL),
        "one model request: all hooks and the gate": session.request,
        "cost_report": session.report,
        "/cost": lambda: session.cost(""),
    }
    table(f"cost-sentinel through the adapter, {calls:,} calls today", jobs, 100, settle)
session.doCleanups()
