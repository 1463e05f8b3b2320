"""What docs/stability.md promises: nothing in released.txt may go or change."""

import pytest
from support import surface


@pytest.mark.parametrize("area", surface.AREAS)
def test_what_was_released_is_still_there(area, request):
    arguments = [request.getfixturevalue("pool")] if area == "output" else []
    released = surface.released(area)
    assert released
    gone = surface.losses(released, dict(surface.AREAS[area](*arguments)))
    assert not gone, "Users rely on these, which have gone or changed:\n" + "\n".join(gone)


@pytest.mark.parametrize(
    ("before", "after", "is_kept"),
    [
        ("-const|raint=_", "-c|onstraint=_", True),
        ("-const|raint=_", "-constr|aint=_", False),
        ("-const|raint=_", "-const|raint", False),
        ("query(constraint=)", "query(constraint=,limit=)", True),
        ("query()", "query(constraint=,*,limit=)", True),
        ("act(action)", "act(action=)", True),
        ("act(action)", "act(action,jobs)", False),
        ("query(constraint=,limit=)", "query(limit=,constraint=)", False),
        ("query(constraint=)", "query(constraint)", False),
        (".id:number", ".id:null", True),
        (".id:number", ".id:string", False),
        ("NUM_CPUS:integer", "CPUS:integer", False),
    ],
)
def test_only_an_incompatible_change_is_a_loss(before, after, is_kept):
    assert surface.losses({"it": [before]}, {"it": [after, "new"]}) == ([] if is_kept else [f"it: {before}"])
