import pytest
from hypothesis import given
from hypothesis import strategies as st

from kuntur.classad import Context
from kuntur.config import VARYING, ConfigError, Macros, Origin, Reader, Verbatim, logical_lines


def read(text, environ=None, **options):
    macros = Macros(environ or {}, **options)
    assert not list(Reader(macros).read(logical_lines(text, "f")))
    return macros


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("\ufeffA = 1\r\nA = $(A) \\\r\n# note\r\n  2\r\n", "1 2"),
        ("A = 1\rA = $(A)2\r", "12"),
        ("A = 1\n\ufeffA = 2", "2"),
        ('A = $(X:a-b) $(X:"q")', 'a-b "q"'),
        ("N = 2\nA = $INT(max({1, $(N)}) * (1 + 1),%03d)", "004"),
        ("A = 5\nA = $INT(A,%02d)", "05"),
        ("A = 1\nA = $(NOPE:$(A))2", "12"),
        ("A = $REAL(1e10,%g)", "1e+10"),
        ("P = /a/b.c\nA = $Fwp(P) $Fdddddd(P)", "\\a\\ /a/"),
        ("A = $(DOLLAR)$(DOLLAR)(X)", "$$(X)"),
        ("A = 1\nif false\nB @=e\nendif\n@e\nendif", "1"),
        ("A@=e\nx\n@e", "x"),
        ("if version>=9\nA = new\nendif", "new"),
    ],
)
def test_value(text, value):
    assert read(text).value("a") == value


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A = $(B)\nB = $INT(A)", "f, line 2: .*A -> B -> A"),
        ("\nA = $(B)\nB = $INT(C)", r"f, line 3: \$INT\(C\): 'C' is not a number"),
        ("A = 1\n\nif true\nA = 2", "f, line 3: this 'if' has no 'endif'"),
        ("X = 1\nA @=end\nx", "f, line 2: .*'@end'"),
        ("A\u00a0= 1", r"f, line 1: 'A\\xa0' is not a name"),
        ("A = 1".encode("utf-16-le").decode(), "UTF-16"),
        ("A = " + "$(X:" * 5000 + ")" * 5000, "nested more than"),
        ("A = " + "$(A:" * 5000 + ")" * 5000, "nested too deeply"),
        ("if true\n" * 100, "nested more than"),
        ("A = 0123456789\n" + "A = $(A)$(A)\n" * 40, "more than 16 MiB"),
        ("A = $(M0)\n" + "".join(f"M{n} = $INT(M{n + 1})\n" for n in range(2000)), "100 deep"),
        ("A = $(M0)\n" + "".join(f"M{n} = {f'$(M{n + 1})' * 50}\n" for n in range(9)), "1,000,000 times"),
        ("A = $INT(1,%999999999d)", "format"),
    ],
    ids=lambda value: value[:20],
)
def test_refusal(text, message):
    with pytest.raises(ConfigError, match=message):
        read(text).value("A")


def test_reads_name_what_a_value_depends_on():
    macros = read(
        "A = $(B_$(K):$ENV(HOME)) $INT(N)\nK = x\nN = 1\nR = $RANDOM_INTEGER(1,9)\nT = $INT(time())"
    )
    macros.reads = set()
    macros.value("A")
    assert macros.reads == {"a", "k", "b_x", "$ENV(HOME)", "n"}
    for name in "RT":
        macros.reads = set()
        macros.value(name)
        assert VARYING in macros.reads


def test_the_caller_supplies_the_world():
    macros = Macros({"E": "e"}, randrange=lambda count: count - 1, context=Context(77), directory="/work")
    text = "$ENV(E) $RANDOM_CHOICE(a,b) $RANDOM_INTEGER(0,9,4) $INT(time()) $Ff(in/x)"
    assert macros.expand(text) == "e b 8 77 /work/in/x"


def test_verbatim_values_are_never_expanded():
    macros = Macros({"SECRET": "s"})
    macros.values["a"] = Verbatim("$ENV(SECRET)")
    macros.define("A", "<$(A)>", Origin("f"))
    assert macros.value("A") == "<$ENV(SECRET)>"


def test_a_dialect_takes_its_own_lines_and_those_after_them():
    macros = Macros({})
    lines = logical_lines("A = 1\nqueue (\nx = y\n)\nA = 2\nif false\nqueue\nendif\nqueue 3", "f")
    seen = []
    for text, origin, following in Reader(macros).read(lines):
        items = [next(following).text, next(following).text] if text.endswith("(") else []
        seen.append((text, origin.line, macros.value("A"), items))
    assert seen == [("queue (", 2, "1", ["x = y", ")"]), ("queue 3", 9, "2", [])]
    assert macros.value("x") is None


FUNCTIONS = "INT REAL STRING EVAL SUBSTR CHOICE RANDOM_CHOICE RANDOM_INTEGER ENV BASENAME Fpdnxqb"
WORDS = [
    "A",
    "B",
    "1",
    "-1",
    "1e999",
    "9" * 30,
    "%d",
    "%c",
    "%f",
    "%s",
    '"',
    "/",
    ",",
    ":",
    " ",
    "$",
    "\u0663",
    "",
]
values = st.recursive(
    st.sampled_from(WORDS) | st.text(max_size=3),
    lambda inner: st.builds(
        lambda function, parts: f"${function}({','.join(parts)})",
        st.sampled_from(["", *FUNCTIONS.split()]),
        st.lists(inner, max_size=3),
    ),
    max_leaves=6,
)
STARTS = [
    "A = ",
    "B = ",
    "A @=",
    "@",
    "if ",
    "if defined ",
    "if version ",
    "else ",
    "endif",
    "use ",
    "error : ",
]


@given(st.lists(st.tuples(st.sampled_from(STARTS), values).map("".join), max_size=4))
def test_any_text_gives_a_value_or_a_located_error(lines):
    macros = Macros({})
    try:
        list(Reader(macros).read(logical_lines("\n".join(lines), "f")))
        macros.value("A")
    except ConfigError as error:
        assert error.origin
