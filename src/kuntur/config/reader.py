"""The statements that configurations, submit descriptions and transforms have in common."""

from collections.abc import Iterable, Iterator

from kuntur.config.conditions import Branches, simple_truth
from kuntur.config.errors import ConfigError, Origin, excerpt
from kuntur.config.lines import Line, logical_lines
from kuntur.config.macros import Macros
from kuntur.config.references import NAME
from kuntur.config.statements import Assignment, Branch, Directive, Parsed, Statement, parse_lines

MAX_INCLUDE_DEPTH = 20
MAX_INCLUDES = 10_000


class Reader:
    """Carries out assignments, if, include, use, error and warning. A dialect overrides what differs."""

    def __init__(self, macros: Macros) -> None:
        self.macros = macros
        self.warnings: list[str] = []
        self._includes = 0

    def read(self, lines: Iterable[Line], depth: int = 0) -> Iterator[Statement]:
        """Yield every other line, when the macros stand as the lines before it left them."""
        return self.run(parse_lines(lines), depth)

    def run(self, statements: Iterable[Parsed], depth: int = 0) -> Iterator[Statement]:
        """The same, for lines that were parsed earlier."""
        branches = Branches(self.holds)
        for each in statements:
            try:
                if isinstance(each, Branch):
                    branches.follow(*each)
                elif not branches.active:
                    continue
                elif isinstance(each, Assignment):
                    self.assign(*each)
                elif isinstance(each, Directive):
                    yield from self._obey(each, depth)
                else:
                    yield each
            except ConfigError as error:
                error.locate(each.origin)
                raise
        branches.finish()

    def assign(self, name: str, value: str, origin: Origin) -> None:
        if not NAME.fullmatch(name):
            raise ConfigError(f"{excerpt(name)} is not a name: use letters, digits, '_' and '.'")
        self.macros.define(name, value, origin)

    def template(self, category: str, name: str) -> str | None:
        """The text for `use CATEGORY : NAME`. With no name: anything but None, if the category exists."""
        return None

    def include(self, options: str, target: str, origin: Origin) -> str:
        """The text for `include OPTIONS : TARGET`."""
        from kuntur.config.includes import fetch

        return fetch(options, target, self.macros.environ, lambda message: self.warn(message, origin))

    def holds(self, condition: str) -> bool:
        text = self.macros.expand(condition).strip()
        truth = simple_truth(text, self.macros, lambda *names: self.template(*names) is not None)
        if truth is None:
            raise ConfigError(
                f"{excerpt(text)} is not a simple condition: use true, false, a number, 'defined NAME' or "
                "'version >= X.Y', or put an expression in a macro and test $INT(NAME)"
            )
        return truth

    def warn(self, message: str, origin: Origin) -> None:
        self.warnings.append(f"{origin}: {message}")

    def _obey(self, directive: Directive, depth: int) -> Iterator[Statement]:
        keyword, options, target, origin = directive
        expand = self.macros.expand
        if keyword == "error":
            raise ConfigError(expand(target))
        if keyword == "warning":
            self.warn(expand(target), origin)
            return
        self._includes += 1
        if depth >= MAX_INCLUDE_DEPTH or self._includes > MAX_INCLUDES:
            raise ConfigError(
                f"'{keyword}' goes more than {MAX_INCLUDE_DEPTH} deep or {MAX_INCLUDES:,} times: "
                "does something include itself?"
            )
        if keyword == "include":
            target = expand(target).strip()
            text = self.include(expand(options).strip(), target, origin)
            yield from self.read(logical_lines(text, target), depth + 1)
        else:
            yield from self._use(options, target, origin, depth)

    def _use(self, category: str, names: str, origin: Origin, depth: int) -> Iterator[Statement]:
        from kuntur.config.use import fill_in, used_templates

        for name, arguments in used_templates(names):
            template = self.template(category, name)
            if template is None:
                raise ConfigError(f"there is no template {excerpt(f'{category}:{name}')}")
            # The user can change the `use` line, not the template, so that line takes the blame.
            lines = logical_lines(fill_in(template, arguments), origin.source)
            yield from self.read((Line(line.text, origin) for line in lines), depth + 1)
