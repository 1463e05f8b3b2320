"""Settings whose expressions name their ads otherwise than those that they are evaluated in."""

import re
from collections.abc import Mapping

from kuntur.classad import Expr, parse

_STRING_OR_SCOPE = re.compile(r'"(?:\\.|[^"\\])*"|(?<![\w.])(\w+)\.')


def rescoped(expression: Expr, scopes: Mapping[str, str]) -> Expr:
    """`scopes` has, by a scope's lower-case name, what takes the place of that name and its dot."""
    return parse(_STRING_OR_SCOPE.sub(lambda it: scopes.get((it[1] or "").lower(), it[0]), str(expression)))
