"""Builds records, passes them through JSON, groups them and sorts them."""

import json
import os


def make_records(count: int) -> list[dict[str, object]]:
    return [
        {"id": i, "name": f"user{i}", "tags": [f"t{i % 7}", f"t{i % 31}"], "score": i / 3}
        for i in range(count)
    ]


def count_groups(count: int) -> int:
    groups: dict[str, list[tuple[float, str]]] = {}
    for record in json.loads(json.dumps(make_records(count))):
        for tag in record["tags"]:
            groups.setdefault(tag, []).append((-record["score"], record["name"].upper()))
    return sum(len(sorted(members)) for members in groups.values())


scale: float = float(os.environ.get("UMA_BENCH_SCALE", "1"))
print(sum(count_groups(10000) for _ in range(max(1, round(6 * scale)))))
