import pytest

from kuntur.classad import ERROR, Ad, Context, ParseError, parse, parse_stored, to_stored
from kuntur.classad.limits import NESTING_MAX, TEXT_CHARS_MAX


def tower(base, rule, height=60):
    """Each attribute is `rule` with the one before it in the place of X."""
    above = {f"a{level + 1}": parse(rule.replace("X", f"a{level}")) for level in range(height)}
    return Ad({"a0": parse_stored(base), **above, "top": parse(f"a{height}")})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" || ".join(f"x == {n}" for n in range(5000)), True),
        (" + ".join(["x"] * 5000), 5000 * 4999),
        ("".join(f"x == {n} ? {n} : " for n in range(5000)) + "-1", 4999),
        (" ?: ".join(["y"] * 5000 + ["x"]), 4999),
        ("member(x, {" + ",".join(map(str, range(5000))) + "})", True),
    ],
    ids=["or", "sum", "conditional", "default", "list"],
)
def test_long_flat_expressions_work(text, expected):
    assert Ad({"x": 4999, "Policy": parse(text)}).evaluate("Policy") == expected
    assert parse(str(parse(text))) == parse(text)


@pytest.mark.parametrize("wrapper", ["(X)", "{X}", "[a = X]", "int(X)", "!X", "X.a", "l[X]", "true ? X : 0"])
def test_nesting_works_up_to_the_limit_and_is_refused_beyond(wrapper):
    before, _, after = wrapper.partition("X")
    deepest = parse(before * (NESTING_MAX - 1) + "x" + after * (NESTING_MAX - 1))
    assert parse(str(deepest)) == deepest
    assert deepest.evaluate() is not ERROR
    for depth in (NESTING_MAX, 5000):
        with pytest.raises(ParseError, match="nested deeper than the limit"):
            parse(before * depth + "x" + after * depth)


@pytest.mark.parametrize(
    "text",
    ['"' + "a" * TEXT_CHARS_MAX + '"', "1+" * 60_000 + "1", '"' + "\\n" * 300_000 + '"'],
    ids=["characters", "tokens", "backslashes"],
)
def test_oversized_text_is_refused(text):
    with pytest.raises(ParseError, match="limit"):
        parse_stored(text)


@pytest.mark.parametrize(
    ("base", "rule"),
    [
        ("1", "X + X"),
        ('"ab"', "strcat(X, X)"),
        ("1", "{X, X}"),
        ('"aa"', 'replaceAll("a", X, "aa")'),
        ('"a b"', 'join(X, split(X, "a"))'),
        ("1", 'eval("X") + eval("X")'),
        ("1", "countMatches(X + 0, {[], []})"),
    ],
)
def test_runaway_growth_is_an_error(base, rule):
    context = Context(0)
    assert tower(base, rule).evaluate("top", context=context) is ERROR
    assert tower("1", "X + 1").evaluate("top", context=context) == 61


def test_a_long_chain_of_references_is_an_error():
    assert tower("1", "X + 1", height=5000).evaluate("top") is ERROR


@pytest.mark.parametrize(
    ("pattern", "subject", "expected"),
    [
        ("^(a+)+$", "a" * 60 + "b", ERROR),
        ("a*a*a*[bc]", "a" * 100_000, ERROR),
        ("(*LIMIT_MATCH=4000000000)^(a+)+$", "a" * 60 + "b", ERROR),
        ("\\bHOME=\\S+", "PATH=/usr/bin " * 10_000 + "HOME=/", True),
        ("|".join(f"node{n}\\." for n in range(500)), "slot1@node499.example.org", True),
    ],
    ids=["exponential", "cubic", "own limit", "long subject", "many choices"],
)
def test_regular_expressions_have_a_budget_that_real_ones_fit(pattern, subject, expected):
    assert parse("regexp(p, s)").evaluate(Ad({"p": pattern, "s": subject})) is expected


def test_a_list_too_large_to_print_is_stored_as_an_error():
    value = parse("{" + "s," * 1000 + "s}").evaluate(Ad({"s": "a" * 1_000_000}))
    assert to_stored(value) == parse("error")
