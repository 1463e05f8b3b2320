"""A table of macros and their expansion, shared by configurations, submit descriptions and transforms."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple, Self, TypeVar

from kuntur.config.errors import ConfigError, Origin, excerpt
from kuntur.config.references import NAME, Call, Parts, Reference, compile_text, find_references

if TYPE_CHECKING:
    from kuntur.classad import Context, Scope

_Inner = TypeVar("_Inner", Parts, Call)

MAX_DEPTH = 100
MAX_STEPS = 1_000_000
MAX_CHARACTERS = 16 * 2**20
# What expansion costs in a ClassAd evaluation's steps, where a role does it for a user.
_STEPS_PER_REFERENCE, _CHARACTERS_PER_STEP = 5, 32

# In Macros.reads: the result depended on chance or the clock, and may differ the next time.
VARYING = "$varying"


class Verbatim(str):
    """A value that is data, not macro text: a $(...) inside it stays as it is."""

    __slots__ = ()


class CircularMacro(ConfigError):
    """A macro's value leads back to the macro."""


class Definition(NamedTuple):
    name: str  # as it was spelled
    origin: Origin


class Macros:
    """Names, in any case, and their unexpanded values. A dialect overrides `lookup` to add its own."""

    def __init__(
        self,
        environ: Mapping[str, str],
        *,
        randrange: Callable[[int], int] | None = None,
        context: "Context | None" = None,
        directory: str = "",
    ) -> None:
        self.environ = environ  # for $ENV
        self.randrange = randrange  # for $RANDOM_*; None is the system's randomness
        self.context = context  # for $INT, $EVAL and their like; None is the present moment
        self.scope: Scope | None = None  # the ad that those are evaluated in
        self.directory = directory  # what $Ff puts before a relative path
        # By lower-case name. Writing here is the cheap way to set a loop's variable.
        self.values: dict[str, str] = {}
        self.definitions: dict[str, Definition] = {}
        # Put a set here to learn what expansions read: lower-case names (defined or not), "$ENV(NAME)"
        # and VARYING.
        self.reads: set[str] | None = None
        self._expanding: list[str] = []
        self._steps = 0

    def copy(self) -> Self:
        """One that can be changed, or expanded in another thread, without troubling this one."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        twin.values, twin.definitions, twin._expanding = self.values.copy(), self.definitions.copy(), []
        return twin

    def lookup(self, key: str) -> str | None:
        """The unexpanded value for a lower-case name."""
        return self.values.get(key)

    def aliases(self, key: str) -> tuple[str, ...]:
        """The names by which a definition of `key` refers to the value that it replaces."""
        return (key,)

    def raw(self, name: str) -> str | None:
        key = name.lower()
        self.note_read(key)
        return self.lookup(key)

    def note_read(self, what: str) -> None:
        if self.reads is not None:
            self.reads.add(what)

    def define(self, name: str, value: str, origin: Origin) -> None:
        key = name.lower()
        if "$" in value and not isinstance(value, Verbatim):
            value = self._resolve_own_references(key, value)
        self.values[key] = value
        self.definitions[key] = Definition(name, origin)

    def value(self, name: str) -> str | None:
        """The expanded value, or None for a name that is not defined."""
        raw = self.raw(name)
        return raw and self.expand(raw, name.lower())

    def expand(self, text: str, key: str = "") -> str:
        """Replace the references in `text`, which is the value of `key` if that is given."""
        if "$" not in text or type(text) is Verbatim:
            return text
        expanding = self._expanding
        if not expanding:
            self._steps = 0
        elif key and key in expanding:
            circle = " -> ".join(map(self._spelling, filter(None, [*expanding[expanding.index(key) :], key])))
            raise CircularMacro(f"a macro is defined in terms of itself: {circle}")
        expanding.append(key)
        try:
            parts = compile_text(text)
            self._steps += (references := text.count("$"))
            if self._steps > MAX_STEPS or len(expanding) > MAX_DEPTH:
                raise ConfigError(
                    f"macros refer to macros more than {MAX_DEPTH} deep or {MAX_STEPS:,} times in one value"
                )
            expanded = self._join(parts)
            if (context := self.context) and context.shares_steps:
                context.steps -= references * _STEPS_PER_REFERENCE + len(expanded) // _CHARACTERS_PER_STEP
                if context.steps < 0:
                    raise ConfigError("the macros of one job take too many steps to expand")
            return expanded
        except ConfigError as error:
            if key in self.definitions:
                error.locate(self.definitions[key].origin)
            raise
        finally:
            expanding.pop()

    def _join(self, parts: Parts) -> str:
        text = ""
        for part in parts:
            if isinstance(part, str):
                text += part
                continue
            if isinstance(part, Reference):
                if self.reads is not None:
                    self.reads.add(part.key)
                raw = self.lookup(part.key)
                if not raw:
                    text += self._nested(self._join, part.default)
                else:
                    text += self.expand(raw, part.key) if "$" in raw else raw
            else:
                text += self._nested(self._call, part)
            _check_size(len(text))
        return text

    def _nested(self, expand: Callable[[_Inner], str], inner: _Inner) -> str:
        """Nesting within one value counts toward the depth too."""
        self._expanding.append("")
        try:
            return expand(inner)
        finally:
            self._expanding.pop()

    def _call(self, call: Call) -> str:
        body = self._join(call.body)
        if call.function:
            from kuntur.config.functions import call_function

            return call_function(self, call.function, body)
        name, _, default = body.partition(":")
        if name and not NAME.fullmatch(name):
            return f"$({body})"
        return self.value(name) or default

    def _spelling(self, key: str) -> str:
        return self.definitions[key].name if key in self.definitions else key

    def _resolve_own_references(self, key: str, value: str, depth: int = 0) -> str:
        """`A = $(A) more` means the value that A has now, and so cannot wait to be expanded."""
        aliases = self.aliases(key)
        lowered = value.lower()
        if not any(alias in lowered for alias in aliases):
            return value
        if depth > MAX_DEPTH:
            raise ConfigError(f"{excerpt(value)} is nested too deeply")
        resolved, done = "", 0
        for start, end, function in find_references(value):
            body = start + len(function) + 2
            name = NAME.match(value, body)
            if start < done or not name or name[0].lower() not in aliases or function == "ENV":
                continue
            if value[name.end()] not in (",)" if function else ":)"):
                continue
            if function:
                earlier = self.expand(value[start:end])
            elif raw := self.raw(name[0]):
                earlier = raw.replace("$", "$(DOLLAR)") if isinstance(raw, Verbatim) else raw
            else:
                earlier = self._resolve_own_references(key, value[name.end() + 1 : end - 1], depth + 1)
            resolved += value[done:start] + earlier
            done = end
            _check_size(len(resolved))
        return resolved + value[done:]


def _check_size(characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise ConfigError(f"a value expands to more than {MAX_CHARACTERS >> 20} MiB")
