"""Every built-in function: its name, the arguments that it takes, and the code behind it.

A signature has a letter for each argument: `s` a string, `i` an integer, `l` a list, `t` anything
defined, as a string, `v` anything defined, and `.` any value at all. Anything else there makes the
call an error, but undefined in the place of a capital letter makes it undefined. Arguments after `|`
are optional, and `*` repeats the last. `@` hands the code the Context first.

Where both happen, the call is undefined. With `!` an argument that is itself error prevails, and
with `<` the leftmost does.

A signature that starts with `&` is that of a form, whose code is handed the arguments unevaluated.
"""

from typing import NamedTuple


class Function(NamedTuple):
    name: str
    signature: str
    code: str  # module.attribute, in this package
    constants: tuple[object, ...] = ()  # passed before the arguments


_TYPES = (
    "Undefined",
    "Error",
    "String",
    "Integer",
    "Real",
    "Boolean",
    "List",
    "ClassAd",
    "Abstime",
    "Reltime",
)
_ORDERS = {"LT": "<", "LE": "<=", "EQ": "==", "GE": ">=", "GT": ">"}
_TIME_PARTS = ("Year", "Month", "DayOfYear", "DayOfMonth", "DayOfWeek", "Days", "Hours", "Minutes", "Seconds")

_FUNCTIONS = (
    *(Function(f"is{kind}", ".", "types.has_type", (kind,)) for kind in _TYPES),
    Function("int", ".", "types.to_integer"),
    Function("real", ".", "types.to_real"),
    Function("bool", ".", "types.to_boolean"),
    Function("string", "T", "strings.concatenate"),
    Function("floor", ".", "numbers.rounded", ("floor",)),
    Function("ceiling", ".", "numbers.rounded", ("ceiling",)),
    Function("ceil", ".", "numbers.rounded", ("ceiling",)),
    Function("round", ".", "numbers.rounded", ("round",)),
    Function("pow", "..", "numbers.power"),
    Function("quantize", "..", "numbers.quantize"),
    Function("random", "@|.", "numbers.random"),
    *(Function(name, "L", "numbers.summarize", (name,)) for name in ("sum", "avg", "min", "max")),
    Function("size", ".", "lists.size"),
    Function("member", "@VL", "lists.member", ("==",)),
    Function("identicalMember", "@.L", "lists.member", ("is",)),
    Function("anyCompare", "@<SL.", "lists.compare_each", (True,)),
    Function("allCompare", "@<SL.", "lists.compare_each", (False,)),
    Function("strcat", "<|T*", "strings.concatenate"),
    Function("join", "@|.*", "strings.join"),
    Function("substr", "SI|I", "strings.substring"),
    Function("toUpper", "T", "strings.upper"),
    Function("toLower", "T", "strings.lower"),
    Function("strcmp", "TT", "strings.compare"),
    Function("stricmp", "TT", "strings.compare_folded"),
    Function("split", "@s|s", "strings.split"),
    Function("splitUserName", "s", "strings.split_user_name"),
    Function("splitSlotName", "s", "strings.split_slot_name"),
    Function("versioncmp", "@TT", "versions.compare"),
    *(Function(f"version{name}", "@TT", "versions.in_order", (order,)) for name, order in _ORDERS.items()),
    Function("version_in_range", "@tTT", "versions.in_range"),
    Function("stringListSize", "@s|s", "stringlists.size"),
    *(
        Function(f"stringList{name}", "@s|s", "stringlists.summarize", (name.lower(),))
        for name in ("Sum", "Avg", "Min", "Max")
    ),
    Function("stringListMember", "@..|.", "stringlists.member", (False,)),
    Function("stringListIMember", "@..|.", "stringlists.member", (True,)),
    Function("stringListSubsetMatch", "@..|.", "stringlists.subset", (False,)),
    Function("stringListISubsetMatch", "@..|.", "stringlists.subset", (True,)),
    Function("stringListsIntersect", "@!SS|S", "stringlists.intersect"),
    Function("regexp", "@!SS|S", "regexps.matches"),
    Function("regexpMember", "@!SL|S", "regexps.matches_member"),
    Function("stringList_regexpMember", "@ss|ss", "regexps.matches_item"),
    Function("regexps", "@!SSS|S", "regexps.substitute", ("",)),
    Function("replace", "@!SSS|S", "regexps.substitute", ("f",)),
    Function("replaceAll", "@!SSS|S", "regexps.substitute", ("fg",)),
    Function("time", "@", "times.now"),
    Function("currentTime", "@", "times.absolute"),
    Function("timeZoneOffset", "@", "times.zone_offset"),
    Function("dayTime", "@", "times.time_of_day"),
    Function("absTime", "@|..", "times.absolute"),
    Function("relTime", ".", "times.relative"),
    Function("interval", ".", "times.interval"),
    Function("formatTime", "@|.s", "times.format_time"),
    Function("splitTime", ".", "times.split_time"),
    *(Function(f"get{part}", ".", "times.part_of", (part,)) for part in _TIME_PARTS),
    Function("envV1ToV2", "@S", "environment.from_old_environment"),
    Function("mergeEnvironment", "@|.*", "environment.merge"),
    Function("argsToList", "@s|i", "environment.split_arguments"),
    Function("listToArgs", "@l|i", "environment.join_arguments"),
    Function("userHome", "@.|.", "users.home"),
    Function("userMap", "@..|..", "users.map_user"),
    Function("ifThenElse", "&...", "forms.if_then_else"),
    Function("debug", "&.", "forms.debug"),
    Function("eval", "&.", "forms.evaluate_text"),
    Function("unparse", "&.", "forms.unparse_attribute"),
    Function("unresolved", "&.|.", "forms.unresolved"),
    Function("evalInEachContext", "&..", "forms.in_each_context"),
    Function("countMatches", "&..", "forms.count_matches"),
)
FUNCTIONS = {function.name.lower(): function for function in _FUNCTIONS}
