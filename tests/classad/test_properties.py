import contextlib
import json

from hypothesis import given
from hypothesis import strategies as st

from kuntur.classad import Ad, Context, ParseError, from_wire, parse, quote, to_stored, to_wire, unparse
from kuntur.classad.formats import read_ads, to_json, to_long, to_new, to_xml
from kuntur.classad.functions.table import FUNCTIONS
from kuntur.classad.operators import binary

STRICT = [
    "+",
    "-",
    "*",
    "/",
    "%",
    "<",
    "<=",
    "==",
    "!=",
    ">=",
    ">",
    "is",
    "isnt",
    "&",
    "|",
    "^",
    "<<",
    ">>",
    ">>>",
]
PUNCTUATION = [*STRICT, *"()[]{},;.?:=!~\"'\\\n#", "&&", "||", "?:", "/*", "*/", "//", "a", "1", "1e", "true"]
MARKUP = [
    "<c>",
    "</c>",
    '<a n="a">',
    "</a>",
    "<i>",
    "</i>",
    "<s>",
    "</s>",
    '{"a":',
    '"\\/Expr(',
    ')\\/"',
    "a = ",
]
ODD = [
    "MY",
    "TARGET",
    "parent",
    "undefined",
    "error",
    "true",
    'real("NaN")',
    'real("INF")',
    "relTime(1e300)",
    "relTime(1e11)",
]
ODD += [
    'absTime("2024-03-01T12:00:00+01:00")',
    'relTime("1.5")',
    '"a,b 1"',
    '"%Y\\377"',
    '"(a)|"',
    '"=="',
    "1",
    "0",
]

integers = st.integers(-(2**63), 2**63 - 1)
strings = st.binary(max_size=8).map(lambda data: data.decode("utf-8", "surrogateescape")) | st.text(
    max_size=8
)
scalars = st.booleans() | integers | st.floats() | strings
leaves = st.sampled_from([*ODD, "a", "b", "'odd name'"]) | scalars.map(unparse)


def larger(inner):
    several = st.lists(inner, max_size=4).map(", ".join)
    return st.one_of(
        st.builds("{} {} {}".format, inner, st.sampled_from([*STRICT, "&&", "||", "?:"]), inner),
        st.builds(str.format, st.sampled_from(["({})", "-{}", "!{}", "~{}", "({}).a", "[a = {}]"]), inner),
        st.builds("{} ? {} : {}".format, inner, inner, inner),
        st.builds("({})[{}]".format, inner, inner),
        st.builds("{{{}}}".format, several),
        st.builds("{}({}, 0)".format, st.sampled_from(sorted(FUNCTIONS)), inner),
    )


expressions = st.recursive(leaves, larger, max_leaves=8).map(parse)


@given(expressions, expressions)
def test_printed_text_parses_to_the_same_expression(expr, other):
    my = Ad({"a": other, "b": 2})
    again = parse(str(expr))
    assert again == expr
    assert unparse(again.evaluate(my, my, Context(0))) == unparse(expr.evaluate(my, my, Context(0)))


@given(scalars | expressions)
def test_the_wire_loses_nothing(stored):
    received = from_wire(
        json.loads(json.dumps(to_wire(stored), allow_nan=False, ensure_ascii=False).encode())
    )
    assert unparse(received) == unparse(stored)
    assert received == stored or not isinstance(stored, (int, float, str)) or unparse(stored) == 'real("NaN")'


@given(strings)
def test_quoting_keeps_every_byte(text):
    assert parse(quote(text)).evaluate() == parse(unparse(text)).evaluate() == text


@given(st.dictionaries(st.sampled_from(["a", "B_1", "odd name"]), integers | strings, min_size=1))
def test_each_form_reads_back(attributes):
    ad = Ad(attributes)
    texts = "".join(value for value in attributes.values() if isinstance(value, str))
    forms = [to_new] + [to_json, to_xml] * ("\0" not in texts) + [to_long] * texts.isprintable()
    for form in forms:
        assert list(read_ads(form(ad))) == [ad]


@given(st.lists(st.sampled_from(PUNCTUATION + MARKUP) | st.text(max_size=3), max_size=12).map("".join))
def test_any_text_is_read_or_refused(text):
    for old in (False, True):
        with contextlib.suppress(ParseError):
            expr = parse(text, old)
            assert parse(str(expr)) == expr
    with contextlib.suppress(ParseError):
        assert all(isinstance(ad, Ad) for ad in read_ads(text))


@given(
    st.lists(leaves | st.lists(leaves, max_size=3).map(lambda items: f"{{{','.join(items)}}}"), max_size=4)
)
def test_every_function_gives_a_storable_value_for_any_arguments(arguments):
    my = Ad({"a": parse("x + 1"), **{f"v{n}": parse(text) for n, text in enumerate(arguments)}})
    names = ", ".join(f"v{n}" for n in range(len(arguments)))
    for function in FUNCTIONS:
        stored = to_stored(parse(f"{function}({names})").evaluate(my, context=Context(0)))
        assert to_wire(from_wire(to_wire(stored))) == to_wire(stored)


@given(leaves, leaves)
def test_the_shortcuts_agree_with_the_plain_operators(left, right):
    my = Ad({"l": parse(left), "r": parse(right)})
    for symbol in STRICT:
        expected = unparse(binary(symbol, my.evaluate("l"), my.evaluate("r")))
        assert unparse(parse(f"l {symbol} r").evaluate(my)) == expected
        assert unparse(parse(f"l {symbol} {right}").evaluate(my)) == expected
