"""Input that is nearly right, and input that is nothing like it.

The tests that use these are seeded and short. FUZZ_TIMES=30 makes each that many times as long.
"""

import copy
import os
import socket
from functools import reduce
from operator import getitem

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st

TIMES = int(os.environ.get("FUZZ_TIMES", "1"))
ODD_TEXT = [
    *("", " ", "\0", "a\0b", "\ud800", "²", "٣", "-1", "0", "1.5", "NaN", "1e999", "1e999999999"),
    *(
        "9" * 30,
        "9" * 5000,
        "a" * 3000,
        "退款\u2028😀",
        "%s",
        "{",
        "[]",
        "null",
        "${",
        "${args",
        "'",
    ),
    *('"', "\\", "../..", "a\r\nb", "0001-01-01", "9999-12-31T23:59:59-23:00", "#/$defs/a", "<<"),
]
ODD_VALUES = [None, True, 0, -1, 0.5, 1e308, 2**31, 2**63, 10**400, [], {}, [[]], [None], {"": {}}]
ODD_BYTES = [
    *(
        b"\0",
        b"\xff",
        b"\xef\xbb\xbf",
        b"\xed\xa0\x80",
        b"\r",
        b"\n",
        b"\t",
        b"\\ud800",
        b"\\u0000",
    ),
    *(
        b"\\U99999999",
        b'"',
        b"'",
        b"[",
        b"{",
        b"}",
        b": ",
        b",",
        b"- ",
        b"? ",
        b"&a ",
        b"*a",
        b"<<: ",
    ),
    *(b"!!binary ", b"!!int ", b"!!timestamp ", b"!!set ", b"---\n", b"%YAML ", b"9" * 5000, b"${"),
]

JUNK = st.recursive(
    st.sampled_from(ODD_TEXT) | st.sampled_from(ODD_VALUES) | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(ODD_TEXT), inner, max_size=2)
    ),
    max_leaves=3,
)


def examples(count):
    """A failure is shown as it was found, since each attempt to shrink it costs a request."""
    return settings(max_examples=count * TIMES, phases=[Phase.explicit, Phase.generate])


@pytest.fixture
def only_loopback(monkeypatch):
    """No generated input may lead the product to anything but the tests' own servers."""
    look_up = socket.getaddrinfo

    def guarded(host, *more, **options):
        if host != "127.0.0.1":
            pytest.fail(f"Something tried to reach {host}.")
        return look_up(host, *more, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)


def places(value, at=()):
    yield at
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from places(item, (*at, key))


@st.composite
def altered(draw, *sound):
    """One of these values, with a part or two dropped, or replaced by junk or by another part."""
    chance = draw(st.randoms(use_true_random=True))  # drawn choices would favour the first parts
    root = [copy.deepcopy(chance.choice(sound))]
    for _change in range(chance.choice([1, 1, 2])):
        (*path, key), other = chance.choices(list(places(root))[1:], k=2)
        parent, how = reduce(getitem, path, root), chance.random()
        if how < 0.15 and path:
            del parent[key]
        else:
            parent[key] = copy.deepcopy(reduce(getitem, other, root) if how < 0.4 else draw(JUNK))
    return root[0]


@st.composite
def damaged(draw, *sound):
    """One of these files, with bytes put in, overwritten or cut out."""
    data, chance = draw(st.sampled_from(sound)), draw(st.randoms(use_true_random=True))
    for _change in range(draw(st.integers(1, 3))):
        at = chance.randint(0, len(data))
        new = draw(st.sampled_from(ODD_BYTES) | st.binary(max_size=4))
        data = data[:at] + new + data[at + chance.choice([0, len(new), len(new), 20]) :]
    return data
