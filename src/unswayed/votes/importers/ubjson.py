"""XGBoost's binary dump (UBJSON), which it writes five times faster than JSON.

The trees are nearly all of it, and are not parsed: each array that is needed is found by its
key and joined across trees, with no Python object for any node.
"""

import json
import re
from typing import Any

import numpy as np

from unswayed.runtime.arrays import Array, Ints

_TYPES = {
    ord(marker): np.dtype(dtype)
    for marker, dtype in zip(
        "iUIlLdD", ("i1", "u1", ">i2", ">i4", ">i8", ">f4", ">f8"), strict=True
    )
}


def _key(name: str) -> bytes:
    return b"L" + len(name).to_bytes(8) + name.encode()


def split_dump(dump: bytes) -> tuple[dict[str, Any], bytes]:
    """Everything but the trees as plain values, and the bytes of the trees."""
    start = dump.index(_key("trees") + b"[#L", dump.rindex(_key("tree_info") + b"["))
    end = dump.index(b"}}", dump.rindex(_key("size_leaf_vector") + b"S")) + 2
    return _read(dump[:start] + dump[end:], 0)[0], dump[start:end]


def parse(content: bytes) -> dict[str, Any]:
    """The whole of a saved model, in this format or in JSON."""
    if content[1:2] in b"iUIlL":
        return _read(content, 0)[0]
    return json.loads(content.decode(errors="replace"))


def first_tree(trees: bytes) -> dict[str, Any]:
    """The same code writes every tree, so this one shows the keys of all."""
    return _read(trees, len(_key("trees") + b"[#L") + 8)[0]


def has_vector_leaves(trees: bytes) -> bool:
    key = _key("size_leaf_vector")
    return int(_read(trees, trees.rindex(key) + len(key))[0]) > 1


def has_sets(trees: bytes) -> bool:
    """Whether any tree has a categorical split."""
    return re.search(re.escape(b"categories_nodes[$l#L") + b"(?!\0{8})", trees) is not None


def tree_arrays(trees: bytes, n_trees: int, *names: str) -> tuple[Ints, list[Array]]:
    """Arrays that are equally long in each tree: those lengths, and each joined across trees.

    Names come in the order of the dump, which is alphabetical.
    """
    keys = [_key(name) + b"[$" for name in names]
    types = [_TYPES[trees[trees.index(key) + len(key)]] for key in keys]
    parts: list[list[bytes]] = [[] for _ in names]
    fields = [
        (key[8:], len(key) + 3, dtype.itemsize, part.append)  # a search for zeros would be slow
        for key, dtype, part in zip(keys, types, parts, strict=True)
    ]
    lengths, at = [], 0
    for _ in range(n_trees):
        length = -1
        for key, header, width, keep in fields:
            start = trees.index(key, at) + header
            if length < 0:
                length = int.from_bytes(trees[start - 8 : start])
            at = start + length * width
            keep(trees[start:at])
        lengths.append(length)
    return np.array(lengths), [
        np.frombuffer(b"".join(part), dtype).astype(dtype.newbyteorder("="))
        for part, dtype in zip(parts, types, strict=True)
    ]


def _read(data: bytes, at: int) -> tuple[Any, int]:
    """The value that starts at `at`, and where it ends."""
    marker, at = data[at : at + 1], at + 1
    if marker == b"{":
        members = {}
        while data[at] != ord("}"):
            name, at = _read_text(data, at)
            members[name], at = _read(data, at)
        return members, at + 1
    if marker == b"[":
        return _read_list(data, at)
    if marker == b"S":
        return _read_text(data, at)
    if marker in b"TFZ":
        return {b"T": True, b"F": False}.get(marker), at
    dtype = _TYPES[marker[0]]
    end = at + dtype.itemsize
    if dtype.kind == "f":
        return np.frombuffer(data, dtype, 1, at).item(), end
    return int.from_bytes(data[at:end], signed=dtype.kind == "i"), end


def _read_text(data: bytes, at: int) -> tuple[str, int]:
    length, at = _read(data, at)
    return data[at : at + length].decode(errors="replace"), at + length


def _read_list(data: bytes, at: int) -> tuple[Any, int]:
    if data[at] == ord("$"):
        dtype = _TYPES[data[at + 1]]
        length, at = _read(data, at + 3)
        return np.frombuffer(data, dtype, length, at), at + length * dtype.itemsize
    length, at = _read(data, at + 1)
    items = []
    for _ in range(length):
        item, at = _read(data, at)
        items.append(item)
    return items, at
