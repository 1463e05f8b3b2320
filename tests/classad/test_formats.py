import json

import pytest

from kuntur.classad import Ad, ParseError, ad_from_wire, parse
from kuntur.classad.formats import XML_FOOTER, XML_HEADER, read_ads, to_json, to_long, to_new, to_xml

AD = Ad({"b": 2.5, "A": 'x\\y"ñ<', "List": parse("{1, x, [q = true], undefined}"), "Rule": parse("b is 1")})
# As condor_q prints the same ad.
LONG = 'A = "x\\y\\"ñ<"\nb = 2.5\nList = { 1,x,[ q = true ],undefined }\nRule = b =?= 1\n'
NEW = (
    r'[ A = "x\\y\"\303\261<"; b = 2.500000000000000E+00; '
    "List = { 1,x,[ q = true ],undefined }; Rule = b is 1 ]"
)
JSON = r"""{
  "A": "x\\y\"ñ<",
  "b": 2.5,
  "List": [
    1,
    "\/Expr(x)\/",
    {
      "q": true
    },
    null
  ],
  "Rule": "\/Expr(b is 1)\/"
}"""
XML = r"""<c>
    <a n="A"><s>x\\y"\303\261&lt;</s></a>
    <a n="b"><r>2.500000000000000E+00</r></a>
    <a n="List"><l><i>1</i><e>x</e><c>
        <a n="q"><b v="t"/></a>
    </c><un/></l></a>
    <a n="Rule"><e>b is 1</e></a>
</c>
"""


def test_printing():
    assert [form(AD) for form in (to_long, to_new, to_json, to_xml)] == [LONG, NEW, JSON, XML]


@pytest.mark.parametrize(
    "text",
    [
        f"{LONG}\n{LONG}",
        f"\n-- Schedd: ap\n{LONG}*** Offset = 0\n{LONG}*** Offset = 9\n",
        f"{NEW} {NEW}",
        f"{{\n{NEW}\n,\n{NEW}\n}}\n",
        f"[\n{JSON}\n,\n{JSON}\n]\n",
        f"{JSON}\n{JSON}\n",
        XML_HEADER + XML * 2 + XML_FOOTER,
        XML * 2,
    ],
)
def test_reading_tells_the_form_and_takes_files_as_people_save_them(text):
    saved = "\ufeff# two ads\n\n" + text.replace("\n", "\r\n")
    for source in (text, saved, saved.splitlines(keepends=True)):
        assert list(read_ads(source)) == [AD, AD]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A = 1\n\nB = 1 +\n", "line 3: B: expected a value"),
        ("A = 1\nnonsense\n", "line 2: expected Name = value"),
        ("[a = 1]\n[b = 2", "starts on line 2"),
        ('{"a":\n}', "line 2: not valid JSON"),
        ('{"a": 99999999999999999999}', "64-bit"),
        ('{"a":' + "[" * 5000 + "]" * 5000 + "}", "nested too deeply"),
        ('<!DOCTYPE c [<!ENTITY e "x">]>\n<c><a n="a"><s>&e;</s></a></c>', "undefined entity: line 2"),
    ],
    ids=range(7),
)
def test_bad_input_is_named(text, message):
    with pytest.raises(ParseError, match=message):
        list(read_ads(text))


def test_text_stays_text():
    ad = Ad({"Note": 'a"\nOwner = "root', "Mimic": "/Expr(1)/", "Bytes": "\udcff"})
    assert list(next(read_ads(to_long(ad)))) == ["Bytes", "Mimic", "Note"]
    assert list(read_ads(to_json(ad))) == [ad]
    assert json.loads(to_json(ad).encode()) == dict(ad)


@pytest.mark.parametrize(
    "wire", [[], {"": 1}, {"a\nb": 1}, {"a": None}, {"a": 2**63}, {"a": {"expr": "1 +"}}]
)
def test_a_malformed_wire_ad_is_refused(wire):
    with pytest.raises(ParseError):
        ad_from_wire(wire)
