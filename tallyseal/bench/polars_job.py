"""Does tallyseal's job with Polars: polars_job.py JOB_AS_JSON.

Prints the seconds of work, which leave out Python's start and the import, and the number of wrong groups.
Polars is told the schema, and the files are hashed on another thread meanwhile.
"""

from __future__ import annotations

import hashlib
import importlib
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any


def count_wrong(pl: Any, job: dict[str, Any]) -> int:
    number = pl.Decimal(18, 2) if job["decimal"] else pl.Int64
    schema = {name: number if name in job["sums"] else pl.String for name in job["header"]}
    if job["encoding"] == "utf-8":
        source = pl.scan_csv(job["source"], schema=schema)
    else:
        source = pl.read_csv(job["source"], schema=schema, encoding=job["encoding"]).lazy()
    if job["payments"]:  # Cutting the month from the text is faster than reading a date.
        source = source.filter(pl.col("status") == "Completed").with_columns(month=pl.col("date").str.head(7))
    sums = {f"sum_of_{total}": pl.col(name).sum() for name, total in zip(job["sums"], job["totals"], strict=True)}
    expected = source.group_by(job["keys"]).agg(n=pl.len(), **sums)
    report_schema = dict.fromkeys(job["keys"], pl.String) | {"row_count": pl.Int64}
    report_schema |= dict.fromkeys(job["totals"], number)
    joined = expected.join(pl.scan_csv(job["report"], schema=report_schema), on=job["keys"], how="full")
    wrong = pl.col("n").ne_missing(pl.col("row_count"))
    for total in job["totals"]:
        wrong |= pl.col(f"sum_of_{total}").ne_missing(pl.col(total))
    return int(joined.select(wrong.sum()).collect(engine="streaming").item())


def digest(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def main(job: dict[str, Any]) -> None:
    polars = importlib.import_module("polars")  # so that type checking needs no Polars
    start = time.perf_counter()
    with ThreadPoolExecutor(1) as pool:
        digests = pool.map(digest, [job["source"], job["report"]])
        wrong = count_wrong(polars, job)
        if next(digests) != job["sha256"]:
            sys.exit("the source is not the pinned one")
    print(time.perf_counter() - start, wrong)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
