"""What access control and the bounds on memory need of a cache."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from evalkit_server.caches import Cache


def test_the_least_recently_used_value_makes_way():
    cache = Cache(2)
    cache.get("a", lambda: 1), cache.get("b", lambda: 2), cache.peek("a"), cache.get("c", lambda: 3)
    assert [cache.peek(key) for key in "abc"] == [1, None, 3]


def test_a_value_ages_from_when_its_making_began():
    cache = Cache(2, 0.01)
    assert cache.get("token", lambda: time.sleep(0.02) or "allowed") == "allowed"
    assert cache.peek("token") is None


def test_a_value_is_made_once_and_holds_up_no_other():
    cache, started, may_end, made = Cache(2), threading.Event(), threading.Event(), []

    def make():
        made.append(started.set())
        may_end.wait()
        return "slow"

    with ThreadPoolExecutor(4) as pool:
        waiting = [pool.submit(cache.get, "a", make) for _ in range(4)]
        started.wait()
        with pytest.raises(ZeroDivisionError):
            cache.get("b", lambda: 1 / 0)
        assert (cache.get("b", lambda: "quick"), cache.peek("a")) == ("quick", None)
        may_end.set()
    assert ([each.result() for each in waiting], len(made)) == (["slow"] * 4, 1)
