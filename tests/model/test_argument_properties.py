import contextlib

from hypothesis import given
from hypothesis import strategies as st
from support.fuzzing import soup

from kuntur.classad import Ad
from kuntur.model.arguments import arguments_of, environment_of, join_environment, join_quoted


@given(soup([*"'\"=;\\ \n", "''", "a=b"]), st.booleans())
def test_arguments_are_refused_or_can_be_written_again(text, is_quoted):
    arguments, environment = ("Arguments", "Environment") if is_quoted else ("Args", "Env")
    words, variables = [], {}
    with contextlib.suppress(ValueError):
        words = arguments_of(Ad({arguments: text}))
    with contextlib.suppress(ValueError):
        variables = environment_of(Ad({environment: text}))
    again = Ad({"Arguments": join_quoted(words), "Environment": join_environment(variables)})
    assert (arguments_of(again), environment_of(again)) == (words, variables)
