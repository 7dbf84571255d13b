import hashlib

from stopwatch import table
from test_adapter import TallysealTest

session = TallysealTest()
session.setUp()


def check():
    assert session.host.tool("tallyseal_check", {})["status"] == "pass"


for each in (50, 1_000):
    source = b"team,cents\n" + b"".join(b"team %d,%d\n" % (team, team) for team in range(1_000)) * each
    totals = b"".join(b"team %d,%d,%d\n" % (team, each, each * team) for team in range(1_000))
    (session.job / "source.csv").write_bytes(source)
    (session.job / "report.csv").write_bytes(b"team,row_count,total_minor\n" + totals)
    session.host.settings["source_sha256"] = hashlib.sha256(source).hexdigest()
    table(f"tallyseal through the adapter, {each * 1_000:,} records", {"tallyseal_check": check}, 20)
session.doCleanups()
