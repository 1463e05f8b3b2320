"""A parsed transform. Applying it touches no file, environment or clock."""

from collections.abc import Callable, Iterable, Mapping

from kuntur.classad import Ad, Context, Expr, truth
from kuntur.config import ConfigError, Line, Origin, Reader, Statement
from kuntur.config.conditions import Branches
from kuntur.config.statements import Assignment, Branch, Directive, Parsed, parse_lines
from kuntur.transform.commands import Command, Edit, expression, parse_command
from kuntur.transform.drafts import Draft

Report = Callable[[str], None]


class Transform:
    """`site` holds the macros that rules may use beside their own, and `environ` is for their $ENV."""

    def __init__(
        self, name: str, lines: Iterable[Line], site: Mapping[str, str], environ: Mapping[str, str]
    ) -> None:
        self.name = name
        self.requirements: Expr | None = None
        self.universe = ""  # of a job router's copy
        # The TRANSFORM statement, if it has arguments. Its `following` holds the lines after it.
        self.repetition: Statement | None = None
        self._site, self._environ = site, environ
        self._statements: list[Parsed] = []
        self._commands: dict[str, Command] = {}  # by their text
        branches = Branches(lambda _: True)
        for each in parse_lines(lines):
            try:
                if isinstance(each, Branch):
                    branches.follow(*each)
                elif isinstance(each, Directive) and each.keyword in ("include", "use"):
                    raise ConfigError(f"a transform cannot have '{each.keyword}'")
                if not isinstance(each, Statement) or self._is_command(each):
                    self._statements.append(each)
            except ConfigError as error:
                error.locate(each.origin)
                raise
            if self.repetition:
                break
        branches.finish()

    @property
    def assignments(self) -> list[Assignment]:
        return [each for each in self._statements if isinstance(each, Assignment)]

    def applies_to(self, ad: Ad | Draft, context: Context) -> bool:
        return self.requirements is None or bool(truth(self.requirements.evaluate(ad, None, context)))

    def apply(
        self,
        ad: Ad | Draft,
        context: Context,
        warn: Report | None = None,
        *,
        macros: dict[str, str] | None = None,
        trace: Report | None = None,
    ) -> bool:
        """Change the ad, or return False if it does not meet the REQUIREMENTS.

        As in HTCondor, a command that makes no sense for this ad is told to `warn` and passed over. With no
        `warn` it raises ConfigError, as `error :` and a macro that cannot be expanded always do.
        `macros`, by lower-case name, are the transform's to start with and to change.
        """
        if not self.applies_to(ad, context):
            return False
        self.carry_out(ad, context, warn, macros=macros, trace=trace)
        return True

    def carry_out(
        self,
        ad: Ad | Draft,
        context: Context,
        warn: Report | None = None,
        *,
        macros: dict[str, str] | None = None,
        trace: Report | None = None,
    ) -> None:
        """As `apply`, whatever the REQUIREMENTS say."""
        edit = Edit(ad, context, self._site, self._environ)
        if macros is not None:
            edit.values = macros
        reader = _RulesReader(edit)
        for text, origin, _ in reader.run(self._statements):
            command, argument = self._commands[text], None
            try:
                argument = edit.expand(command.argument).strip()
                if trace:
                    trace(f"{command.verb} {command.name} {argument}".rstrip())
                edit.carry_out(command, argument)
            except ConfigError as error:
                error.locate(origin)
                if warn is None or argument is None:
                    raise
                warn(str(error))
        if warn:
            for warning in reader.warnings:
                warn(warning)

    def _is_command(self, statement: Statement) -> bool:
        """Note a line that describes the whole transform, or parse one that acts."""
        keyword, rest = [*statement.text.split(None, 1), "", ""][:2]
        keyword = keyword.upper()
        if keyword == "NAME":
            self.name = rest or self.name
        elif keyword == "REQUIREMENTS":
            self.requirements = expression(Edit(Ad(), Context(0), self._site, self._environ).expand(rest))
        elif keyword == "TRANSFORM":
            self.repetition = Statement(rest, statement.origin, statement.following) if rest else None
        elif keyword == "UNIVERSE":
            self.universe = rest.strip()
        else:
            self._commands[statement.text] = parse_command(statement.text)
            return True
        return False


class _RulesReader(Reader):
    def assign(self, name: str, value: str, origin: Origin) -> None:
        super().assign(self.macros.expand(name), value, origin)
