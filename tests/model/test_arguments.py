import pytest
from hypothesis import given
from hypothesis import strategies as st

from kuntur.classad import Ad
from kuntur.model.arguments import arguments_of, environment_of, join_environment, join_quoted

TEXT = st.text("a '\"\t\n\\=;\u00a0\udce9", max_size=6)


@given(st.lists(TEXT), st.dictionaries(TEXT.filter(lambda name: name and "=" not in name), TEXT))
def test_joining_then_splitting_changes_nothing(words, variables):
    ad = Ad({"Arguments": join_quoted(words), "Environment": join_environment(variables)})
    assert (arguments_of(ad), environment_of(ad)) == (words, variables)


def test_the_older_attributes_have_no_quoting():
    ad = Ad({"Args": "a  'b c'\td\u00a0e", "Arguments": "", "Env": "A=1 2; B='x'"})
    assert arguments_of(ad) == ["a", "'b", "c'", "d\u00a0e"]
    assert environment_of(ad) == {"A": "1 2", "B": "'x'"}


@pytest.mark.parametrize(
    ("ad", "complaint"),
    [({"Arguments": "it's"}, "not closed"), ({"Args": 5}, "not a string"), ({"Args": "a\0"}, "NUL")],
)
def test_bad_arguments(ad, complaint):
    with pytest.raises(ValueError, match=complaint):
        arguments_of(Ad(ad))
