import pytest
from support.desk import Desk

from kuntur.ap.core.veil import Viewer
from kuntur.protocol.requests import Selection


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a, https://host/b?sig=1&x=2,c", "a, https://host/b,c"),
        ("out = s3://key:pass@host/out?x=@/; log = log", "out = s3://host/out; log = log"),
        ("-u 'http://ann:p@ss@host' why?", "-u 'http://host' why?"),
        ("ann@lab?", "ann@lab?"),
    ],
)
def test_others_see_no_environment_and_bare_urls(tmp_path, text, shown):
    desk = Desk(tmp_path)
    desk.submit(Environment='"KEY=1"', jobs=[{"Places": f'"{text}"'}])
    theirs = Viewer("bob", False).sees(desk.job())
    assert (theirs.lookup("places"), theirs.lookup("environment")) == (shown, None)
    assert dict(theirs.items())["Places"] == shown and "Environment" not in dict(theirs.items())
    for viewer in (Viewer("ann", False), Viewer("root", True)):
        assert viewer.sees(desk.job()) is desk.job()


def test_an_owner_of_another_domain_is_someone_else(tmp_path):
    desk = Desk(tmp_path)
    desk.submit()
    names = ("ann", "ann@LAB", "ann@elsewhere", "ann@")
    assert [len(list(desk.core.queue.select(Selection(owners=[name])))) for name in names] == [1, 1, 0, 0]
