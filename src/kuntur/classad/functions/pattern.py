"""A PCRE2 pattern whose work counts against the evaluation's steps."""

from functools import lru_cache
from typing import Any

from kuntur.classad.context import CallFailed, Context
from kuntur.classad.limits import CHARS_PER_STEP, PATTERN_CHARS_MAX, PATTERN_HEAP_KIB_MAX
from kuntur.classad.values import encode

try:
    import pcre2
except ImportError as error:
    raise ImportError("Regular expressions in ClassAds need the pcre2 package: pip install pcre2") from error

_FLAGS = {"i": pcre2.IGNORECASE, "m": pcre2.MULTILINE, "s": pcre2.DOTALL, "x": pcre2.VERBOSE}
_AUTO_CALLOUT = 0x4  # PCRE2_AUTO_CALLOUT, for which the package has no name
# Limits for PCRE2 to try in turn, each with the most steps that the try is worth.
_QUICK_TRIES = ((50, 5000), (2000, 50_000), (200_000, 150_000))
_STEPS_PER_CALLOUT = 8
_STEPS_PER_COMPILE = 50


class Pattern:
    def __init__(self, context: Context, text: str, options: str) -> None:
        if len(text) > PATTERN_CHARS_MAX or "(*LIMIT_" in text:  # which would override ours
            raise CallFailed
        context.spend(_STEPS_PER_COMPILE + len(text))
        self._context = context
        self._source = b"(*LIMIT_HEAP=%d)" % PATTERN_HEAP_KIB_MAX + encode(text)
        self._flags = sum(int(flag) for letter, flag in _FLAGS.items() if letter in options.lower())
        _with_limit(self._source, self._flags, _QUICK_TRIES[0][0])

    def search(self, subject: bytes, start: int = 0) -> Any:
        """The first match from `start` on, or None.

        PCRE2's own limit starts afresh at each place in the subject, so it bounds the work only on a short
        one. There it is tried first, at the price of the worst case, since it is far quicker than counting.
        """
        length = len(subject) - start + 1
        for limit, worth in _QUICK_TRIES:
            worst = length * limit * (1 + length // 128) // CHARS_PER_STEP
            if worst > worth:
                break
            self._context.spend(worst + len(subject) // CHARS_PER_STEP)
            try:
                return _with_limit(self._source, self._flags, limit).search(subject, start)
            except pcre2.LibraryError:
                continue
        return self._search_counting(subject, start)

    def _search_counting(self, subject: bytes, start: int) -> Any:
        context, reached = self._context, start
        context.spend(_STEPS_PER_COMPILE + len(self._source) + len(subject) // CHARS_PER_STEP)

        def count(block: Any) -> int:
            nonlocal reached
            position = block.span()[1]
            context.steps -= _STEPS_PER_CALLOUT + abs(position - reached) // CHARS_PER_STEP
            reached = position
            return int(pcre2.CalloutReturn.ABORT if context.steps < 0 else pcre2.CalloutReturn.PASS)

        try:
            pattern = pcre2.compile(self._source, self._flags | _AUTO_CALLOUT, jit=False, callout=count)
            return pattern.search(subject, start)
        except pcre2.LibraryError:
            raise CallFailed from None
        finally:
            context.spend(0)


@lru_cache(maxsize=256)
def _with_limit(source: bytes, flags: int, limit: int) -> Any:
    try:
        return pcre2.compile(b"(*LIMIT_MATCH=%d)" % limit + source, flags, jit=False)
    except pcre2.LibraryError:
        raise CallFailed from None
