"""Does tallyseal's job with DuckDB or Polars: peers.py PEER JOB_AS_JSON.

Prints the seconds of work, which leave out Python's start and the import, and the number of wrong groups.
The peers are told the schema, and the files are hashed on another thread meanwhile.
"""

from __future__ import annotations

import hashlib
import importlib
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any


def with_duckdb(duckdb: Any, job: dict[str, Any]) -> int:
    keys = ", ".join(job["keys"])
    amount, minor = ("DECIMAL(18,2)", "sum(amount) * 100") if job["decimal"] else ("BIGINT", "sum(amount)")
    source = {name: amount if name == "amount" else "VARCHAR" for name in job["header"]}
    report = {**dict.fromkeys(job["keys"], "VARCHAR"), "row_count": "BIGINT", "total_minor": "BIGINT"}
    options = "header = true, auto_detect = false, delim = ',', quote = '\"', escape = '\"'"
    query = f"""
        SELECT count(*)
        FROM (SELECT {keys}, count(*) AS n, {minor} AS total
              FROM read_csv($source, {options}, columns = {source}, encoding = '{job["encoding"]}') GROUP BY ALL)
        FULL JOIN read_csv($report, {options}, columns = {report}) USING ({keys})
        WHERE n IS DISTINCT FROM row_count OR total IS DISTINCT FROM total_minor"""
    return int(duckdb.execute(query, {"source": job["source"], "report": job["report"]}).fetchone()[0])


def with_polars(pl: Any, job: dict[str, Any]) -> int:
    amount = pl.Decimal(18, 2) if job["decimal"] else pl.Int64
    schema = {name: amount if name == "amount" else pl.String for name in job["header"]}
    if job["encoding"] == "utf-8":
        source = pl.scan_csv(job["source"], schema=schema)
    else:
        source = pl.read_csv(job["source"], schema=schema, encoding=job["encoding"]).lazy()
    total = pl.col("amount").sum()
    expected = source.group_by(job["keys"]).agg(n=pl.len(), total=total * 100 if job["decimal"] else total)
    report_schema = {**dict.fromkeys(job["keys"], pl.String), "row_count": pl.Int64, "total_minor": pl.Int64}
    joined = expected.join(pl.scan_csv(job["report"], schema=report_schema), on=job["keys"], how="full")
    wrong = pl.col("n").ne_missing(pl.col("row_count")) | pl.col("total").ne_missing(pl.col("total_minor"))
    return int(joined.select(wrong.sum()).collect(engine="streaming").item())


def digest(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def main(peer: str, job: dict[str, Any]) -> None:
    library = importlib.import_module(peer)
    start = time.perf_counter()
    with ThreadPoolExecutor(1) as pool:
        digests = pool.map(digest, [job["source"], job["report"]])
        wrong = {"duckdb": with_duckdb, "polars": with_polars}[peer](library, job)
        if next(digests) != job["sha256"]:
            sys.exit("the source is not the pinned one")
    print(time.perf_counter() - start, wrong)


if __name__ == "__main__":
    main(sys.argv[1], json.loads(sys.argv[2]))
