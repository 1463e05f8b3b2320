"""What the recorded cases in conformance/ cannot show: contexts, scopes, and where HTCondor has a bug."""

import random
import re
from pathlib import Path

import pytest

from kuntur.classad import (
    CLOCK,
    ERROR,
    UNDEFINED,
    Ad,
    Context,
    ParseError,
    accepts,
    evaluate,
    parse,
    to_stored,
    unparse,
)
from kuntur.classad.formats import read_ads
from kuntur.classad.functions.table import FUNCTIONS


def ad(text):
    return next(read_ads(text))


@pytest.mark.parametrize("name", "abdhjk")
def test_a_cycle_is_an_error(name):
    my = ad('[a = a; b = c; c = b; d = d + d; h = TARGET.h; j = [x = j.x].x; k = eval("k")]')
    assert my.evaluate(name, ad("[h = TARGET.h]")) is ERROR


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("pow(-2, 3)", -8),
        ("pow(3, 39)", 3**39),
        ("quantize(-5, 4)", -4),
        ('int("9007199254740993")', 9007199254740993),
        ("int(1e30)", ERROR),
        ("random(0)", ERROR),
        ('stringListAvg("1,2")', 1.5),
        ('stringListMax("-1,-2")', -1),
        ('join(",", "", "a")', ",a"),
        ('regexp("a", "A", "I")', True),
        ('replaceAll("b*", "abc", "-")', "-a--c-"),
        ('regexps("(a)(b)?", "a", "<\\\\2>")', "<>"),
        ("{[a = 1], [b = 2]}.a", [1, UNDEFINED]),
        ("a ?: !true", False),
        ("interval(5000000000)", "57870+08:53:20"),
        ("splitTime(absTime(1700000000, 3600)).Hours", 23),
    ],
)
def test_where_htcondor_is_wrong_or_crashes(text, expected):
    value = parse(text).evaluate()
    assert (value, type(value)) == (expected, type(expected))


def test_the_context_supplies_time_and_randomness():
    expr = parse("{time(), CurrentTime, int(absTime()), random(1000000)}")
    first, second = (expr.evaluate(context=Context(50.9, random.Random(1))) for _ in range(2))
    assert first == second
    assert first[:3] == [50, 50, 50]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ('"ana"', "physics,Biology"),
        ('"ana", "biology"', "Biology"),
        ('"ana", "art"', "physics"),
        ('"ana", undefined, "none"', "physics"),
        ('"bo"', UNDEFINED),
        ('"bo", "art", "none"', "none"),
    ],
)
def test_user_maps(arguments, expected):
    context = Context(0, user_maps={"groups": {"ana": "physics,Biology"}.get})
    assert parse(f'userMap("Groups", {arguments})').evaluate(context=context) == expected


def test_reads_are_what_was_really_looked_up_in_my():
    my = ad('[Policy = 0 && Skip || eval(strcat("Lim", "it")) < TARGET.Use + Absent; Limit = time(); N = 1]')
    context = Context(0)
    context.reads = set()
    evaluate(my, "Policy", ad("[Use = TARGET.N]"), context)
    assert context.reads == {"policy", "limit", "absent", "n", CLOCK}


def test_references():
    found = parse("MY.A + target.B + C.d + [x = E].x").references
    assert found == ({"a"}, {"b"}, {"c", "e"}, False, False)
    assert parse("eval(x)").references.dynamic
    assert parse("MY[x]").references.dynamic
    assert parse("CurrentTime - x").references.clock


def test_anything_with_a_lookup_is_a_scope():
    class Job:
        def lookup(self, key):
            return {"cpus": 2, "requirements": parse('TARGET.Cpus >= MY["Cpus"] && Big')}.get(key)

    assert accepts(Job(), Ad({"Cpus": 2, "Big": True}))
    assert not accepts(Job(), Ad({"Cpus": 1, "Big": True}))


def test_an_ad_keeps_spelling_and_order_and_reads_through_its_parent():
    cluster = Ad({"Cmd": "a", "Twice": parse("ProcId * 2")})
    job = Ad({"ProcId": 3, "CMD": "b"}, parent=cluster)
    job["PROCID"] = 4
    assert list(job.items()) == [("CMD", "b"), ("Twice", parse("ProcId*2")), ("ProcId", 4)]
    assert (job.integer("twice"), job.text("twice", "none"), job.spelling("twice")) == (8, "none", "Twice")
    del job["cmd"]
    assert job["Cmd"] == "a"
    assert "ProcId" not in cluster


def test_a_stored_list_holds_values_and_a_printed_one_what_was_written():
    value = parse("{1 + 1, x}").evaluate()
    assert (str(to_stored(value)), unparse(value)) == ("{ 2,undefined }", "{ 1 + 1,x }")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('Owner = "ana"', "at character 7, but found '=' (write == to compare)"),
        ("a and b", "(write &&)"),
        ('a +\n "b', "the quote at line 2, character 2 is never closed"),
        ("1 /* b", "the comment at character 3 is never closed"),
        ("f(1, ", "expected a value, but the expression ends"),
        ("9223372036854775808", "fits in 64 bits"),
        ("007", "no leading zero"),
    ],
)
def test_a_syntax_error_says_where_and_why(text, message):
    with pytest.raises(ParseError) as caught:
        parse(text)
    assert message in str(caught.value)


def test_the_manual_names_every_function():
    manual = (Path(__file__).parents[2] / "docs/reference/classads.md").read_text()
    assert {function.name for function in FUNCTIONS.values()} <= set(re.findall(r"`(\w+)", manual))
