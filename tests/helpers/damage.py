"""Damage a stored document at random."""

import json
import random

ODD_VALUES = [None, 0, -1, 2, 10**12, 0.5, "", "\0", "plain", True, [], [[]], [0], [[1, 1]], {}]


def places(node):
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in keys:
        yield node, key
        yield from places(node[key])


def damaged(document, dump, rounds):
    """Yield the document with one value replaced or removed, and at times with broken bytes."""
    rng = random.Random(0)
    for _ in range(rounds):
        copy = json.loads(json.dumps(document))
        parent, key = rng.choice(list(places(copy)))
        if rng.random() < 0.3:
            del parent[key]
        else:
            parent[key] = rng.choice(ODD_VALUES)
        data = dump(copy).encode()
        if rng.random() < 0.1:
            cut = rng.randrange(len(data))
            data = data[:cut] + rng.choice([b"", rng.randbytes(2) + data[cut:]])
        yield data
