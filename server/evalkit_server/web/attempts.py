"""The limit on failed sign-ins, in one worker."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from cachetools import TTLCache

from evalkit.core.errors import LimitError
from evalkit.remote.errors import ServerError

MOST_FAILURES, SECONDS = 10, 60
_MOST_KEPT = 50_000


class Attempts:
    """Failures count against a client, and against the client and the token that it aims at.

    Only the second can turn away a right token, so a class behind one address cannot be locked out by a member.
    """

    def __init__(self) -> None:
        # A count is in a list, so that adding to it does not renew its minute.
        self._failures = TTLCache[tuple[str, str | None], list[int]](_MOST_KEPT, SECONDS)

    @contextmanager
    def trying(self, client: str, secret: str) -> Iterator[None]:
        named = re.match(r"ek_([0-9a-f]{1,32})_", secret)
        aimed = self._failures.setdefault((client, named[1] if named else ""), [0])
        # Counted beforehand, or many guesses at once would all be looked up.
        if aimed[0] >= MOST_FAILURES:
            raise _too_many()
        aimed[0] += 1
        is_wrong = False
        try:
            yield
        except ServerError as error:
            if is_wrong := error.code == "UNAUTHENTICATED":
                every = self._failures.setdefault((client, None), [0])
                every[0] += 1
                if every[0] > MOST_FAILURES:
                    raise _too_many() from None
            raise
        finally:
            aimed[0] -= not is_wrong


def _too_many() -> LimitError:
    return LimitError("too many sign-ins from this address have failed; check the token, and try again in a minute")
