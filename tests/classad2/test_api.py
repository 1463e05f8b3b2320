import copy
import io
import json
import pickle
from datetime import UTC, datetime

import pytest

from kuntur import classad2
from kuntur.classad2 import ClassAd, ClassAdException, ExprTree, ParserType, Value


def test_python_values_go_in_and_come_out():
    moment = datetime(2020, 1, 1, tzinfo=UTC)
    ad = ClassAd(
        {"none": None, "bytes": b"ab", "tuple": (1, {"k": 2.5}), "when": moment, "sum": ExprTree("1+1")}
    )
    assert dict(ad) == {
        "none": Value.Undefined,
        "bytes": "ab",
        "tuple": [1, ClassAd({"K": 2.5})],
        "when": moment,
        "sum": ExprTree("1 + 1"),
    }
    assert (ad.eval("SUM"), ad.lookup("bytes")) == (2, ExprTree('"ab"'))
    assert pickle.loads(pickle.dumps(ad)) == copy.deepcopy(ad) == ClassAd(ad) == ad


def test_evaluation():
    ad = ClassAd("[n = 1; inner = [m = n + 1]; items = {n}]")
    assert ad["inner"].eval("m") == 2
    assert ad.eval("items") == [ExprTree("n")]
    assert ExprTree("n + TARGET.n").simplify(ad, ClassAd({"n": 5})) == ExprTree("6")
    assert ExprTree("n").eval() is Value.Undefined


def test_printing():
    ad = ClassAd('[bb = {1}; A = "x"]')
    assert repr(ad) == '[ A = "x"; bb = { 1 } ]'
    assert ad.printOld() == 'A = "x"\nbb = { 1 }\n'
    assert json.loads(ad.printJson()) == {"A": "x", "bb": [1]}
    assert str(ClassAd("[a = 1; b = 2]")) == "\n    [\n        a = 1; \n        b = 2\n    ]"
    assert classad2.unquote(classad2.quote('a"b\\c\n')) == 'a"b\\c\n'


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("n + 1", 3),
        ("n + 1 + w", ExprTree("3 + w")),
        ("w * 1024 * 1024", ExprTree("w * 1048576")),
        ("w - 2 - n", ExprTree("w - 2 - 2")),
        ("n > 1 ? strcat(n, w) : 0", ExprTree("strcat(2, w)")),
        ("n < 1 && w", False),
    ],
)
def test_flatten(text, expected):
    assert ClassAd({"n": 2}).flatten(ExprTree(text)) == expected


def test_references():
    ad, expr = ClassAd("[n = 1; x = n + TARGET.y + MY.z + w]"), ExprTree("x + q.r")
    assert ad.externalRefs(expr) == ["q.r", "TARGET.y", "w", "z"]
    assert ad.internalRefs(expr) == ["n", "x"]


@pytest.mark.parametrize("text", ["a = 1\n\nb = 2\n", "[a = 1] [b = 2]", '[{"a": 1},\n{"b": 2}]'])
def test_parsing(text):
    ads = [ClassAd({"a": 1}), ClassAd({"b": 2})]
    assert list(classad2.parseAds(text)) == list(classad2.parseAds(io.StringIO(text))) == ads
    assert classad2.parseOne(text) == ClassAd({"a": 1, "b": 2})
    file = io.StringIO(text)
    assert classad2.parseNext(file) == ads[0]
    file.seek(0)
    assert [classad2.parseNext(file) for _ in range(3)] == [*ads, None]


@pytest.mark.parametrize(
    ("action", "error"),
    [
        (lambda: ClassAd()["x"], KeyError),
        (lambda: ClassAd().eval("x"), KeyError),
        (lambda: ClassAd()[1], TypeError),
        (lambda: ClassAd(5), TypeError),
        (lambda: ClassAd("a = 1"), ClassAdException),
        (lambda: ClassAd({"a": object()}), ClassAdException),
        (lambda: ClassAd({"a": 2**63}), ClassAdException),
        (lambda: ExprTree("a").eval({"a": 1}), TypeError),
        (lambda: classad2.parseOne("[a = 1]", ParserType.Old), ValueError),
        (lambda: classad2.unquote("a"), ValueError),
    ],
)
def test_errors(action, error):
    with pytest.raises(error):
        action()


def test_the_last_error_is_kept():
    with pytest.raises(ClassAdException):
        ExprTree("1 +")
    assert "expected a value" in classad2.lastError()
