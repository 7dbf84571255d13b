"""The peer for verify: a plain json and hashlib loop that checks only a timeline's links."""

import base64
import hashlib
import json
import sys


def main(path: str) -> None:
    with open(path, "rb") as file:
        timeline = json.load(file)["timeline"]
    previous = "0" * 64
    for entry in timeline:
        if entry["prev_digest"] != previous:
            sys.exit(f"broken link at entry {entry['seq']}")
        block = {
            "close": entry.get("close", False),
            "id": entry["id"],
            "job_id": entry["job_id"],
            "output_hash": hashlib.sha256(base64.b64decode(entry["canonical_bytes"])).hexdigest(),
            "prev_digest": entry["prev_digest"],
            "provenance_class": entry["provenance_class"],
            "seq": entry["seq"],
            "tool": entry["tool"],
        }
        previous = hashlib.sha256(json.dumps(block, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
    print(previous)


if __name__ == "__main__":
    main(sys.argv[1])
