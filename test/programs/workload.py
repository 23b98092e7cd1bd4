"""Builds, serialises and drops many objects, in threads and in forked workers."""

import hashlib
import json
import multiprocessing
import random
import zlib
from concurrent.futures import ThreadPoolExecutor


def digest(seed: int) -> str:
    generator = random.Random(seed)
    table: dict[str, list[str]] = {}
    grown = bytearray()
    for step in range(20000):
        key = str(generator.randrange(3000))
        table.setdefault(key, []).append(key * generator.randrange(60))
        if step % 7 == 0:
            grown += "".join(table.pop(key)).encode()
    text = json.dumps(json.loads(json.dumps(table)), sort_keys=True).encode()
    return hashlib.sha256(zlib.decompress(zlib.compress(text + grown, 1))).hexdigest()


if __name__ == "__main__":
    with ThreadPoolExecutor(4) as threads:
        print(*threads.map(digest, range(4)), sep="\n")
    with multiprocessing.get_context("fork").Pool(2) as workers:
        print(*workers.map(digest, range(4, 8)), sep="\n")
