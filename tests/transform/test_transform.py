import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kuntur.classad import Ad, Context, parse
from kuntur.classad.formats import read_ads, to_long
from kuntur.config import ConfigError, load, logical_lines
from kuntur.transform import Chain, Draft, Transform, job_transforms, load_user_maps


def rules(text, site=None, environ=None):
    return Transform("t", logical_lines(text, "rules"), site or {}, environ or {})


def schedd_config(folder, text):
    (folder / "main").write_text(text)
    return load("SCHEDD", environ={"CONDOR_CONFIG": str(folder / "main")})


def test_time_and_chance_come_from_the_context():
    transform = rules("EVALSET T time()\nSET U $INT(time())\nSET R $RANDOM_INTEGER(1,1000000)")
    first, second = Ad(), Ad()
    for ad in (first, second):
        assert transform.apply(ad, Context(42, random.Random(1)))
    assert first == second
    assert (first["T"], first["U"]) == (42, 42)


def test_a_job_cannot_reach_the_sites_macros_or_environment():
    text = (
        'm = $(MY.Note)\nm = $(m)!\nEVALMACRO n Note\nSET A "$(m) $(n) $STRING(MY.Note) $SUBSTR(MY.Note,0)"'
    )
    note = "$ENV(KEY)$(secret)"
    ad = Ad({"Note": note})
    rules(text, {"secret": "s"}, {"KEY": "k"}).apply(ad, Context(0))
    assert ad["A"] == f"{note}! {note} {note} {note}"


def test_undefined_counts_as_missing():
    ad = Ad({"A": parse("undefined")})
    rules("if defined MY.A\nSET B 1\nendif\nDEFAULT A 5").apply(ad, Context(0))
    assert ad == {"A": 5}


def test_renames_happen_at_once():
    ad = Ad({"A_B": 1, "B_A": 2})
    rules(r"RENAME /^(.)_(.)$/ \2_\1").apply(ad, Context(0))
    assert ad == {"A_B": 2, "B_A": 1}


def test_a_command_that_fails_is_reported_and_passed_over():
    transform, ad, warnings = rules("\nSET A ($(MY.Nope)) && X\nSET B 1"), Ad(), []
    transform.apply(ad, Context(0), warnings.append)
    assert ad == {"B": 1}
    assert warnings[0].startswith("rules, line 2: '() && X' is not a ClassAd expression")
    with pytest.raises(ConfigError, match="rules, line 2"):
        transform.apply(Ad(), Context(0))


def test_an_error_line_refuses_the_ad():
    with pytest.raises(ConfigError, match="line 2: no 5"):
        rules("if defined MY.A\nerror : no $(MY.A)\nendif").apply(Ad({"A": 5}), Context(0), print)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("if false\nSTE A 1\nendif", "line 2: 'STE A 1' is neither"),
        ("COPY A", "line 1: expected COPY"),
        ("SET /a/ 1", "line 1: expected SET"),
        ("include : /etc/passwd", "line 1: a transform cannot have 'include'"),
        ("\nREQUIREMENTS A ==", "line 2: .*not a ClassAd expression"),
        ("SET A 1\nendif", "line 2: 'endif' has no 'if'"),
    ],
)
def test_mistakes_show_before_any_ad(text, message):
    with pytest.raises(ConfigError, match=message):
        rules(text)


def test_configured_transforms(tmp_path):
    config = schedd_config(
        tmp_path,
        "DEFAULT_CHECKPOINT_DESTINATION_PREFIX = s3://b\n"
        "JOB_TRANSFORM_NAMES = One, Lost, Two, one\n"
        "use FEATURE : DefaultCheckpointDestination, PelicanRetryPolicy\n"
        "JOB_TRANSFORM_One = m = $(m)x\n"
        'SCHEDD.JOB_TRANSFORM_Two = SET M "$(m) $(SUBSYSTEM)"\n',
    )
    job = Ad({"Owner": "ana", "SuccessCheckpointExitCode": 85, "WantTransferPluginMethods": "osdf"})
    ad = Draft(job, {}, {})
    assert Chain(job_transforms(config), Context(0), lambda _: None).apply(ad) == []
    assert (ad["M"], ad["CheckpointDestination"]) == ("x SCHEDD", "s3://b/ana")
    assert 300 <= ad["PelicanRetryDelay"] < 600
    assert config.notices == [
        f"{tmp_path}/main, line 3: JOB_TRANSFORM_NAMES lists Lost, but JOB_TRANSFORM_Lost is not set"
    ]


def test_map_files(tmp_path):
    (tmp_path / "more").mkdir()
    (tmp_path / "more/1").write_text("* bo math\n")
    (tmp_path / "more/0~").write_text("* bo old\n")
    (tmp_path / "map").write_bytes(
        b"\xef\xbb\xbf*\tana\tcs\r\nbroken\r\n* /(/ x\r\n@include more\r\n* /^(a+)+$/ slow\r\n"
    )
    config = schedd_config(
        tmp_path, "use FEATURE : ScheddUserMapFile(G, $(CONFIG_ROOT)/map), ScheddUserMapFile(Lost, /nowhere)"
    )
    maps = load_user_maps(config)
    assert [maps["g"](user) for user in ("ana", "bo", "aaa", "a" * 60 + "!")] == ["cs", "math", "slow", None]
    assert "lost" not in maps
    assert [notice.partition(": ")[0].rpartition("/")[2] for notice in config.notices] == [
        "map, line 2",
        "map, line 3",
        "main, line 1",
    ]


VERBS = [
    "SET",
    "DEFAULT",
    "EVALSET",
    "EVALMACRO",
    "COPY",
    "RENAME",
    "DELETE",
    "REQUIREMENTS",
    "m =",
    "if",
    "endif",
]
WORDS = [
    "A",
    "S",
    "/./",
    "/(/",
    "/(x)?/",
    r"N\1\9",
    "$(m)",
    "$(MY.S)",
    "$INT(MY.A)",
    "=",
    "{A}",
    "[x=A]",
    "1/0",
    '"',
]
lines = st.builds(
    lambda verb, words: " ".join([verb, *words]),
    st.sampled_from(VERBS),
    st.lists(st.sampled_from(WORDS), min_size=1, max_size=2),
)


@given(st.lists(lines, max_size=3), st.text(max_size=5))
def test_any_rules_give_a_readable_ad_or_a_located_error(lines, text):
    ad = Ad({"A": 1, "S": text})
    try:
        rules("\n".join(lines)).apply(ad, Context(0), [].append)
    except ConfigError as error:
        assert error.origin
    else:
        ad.pop("S", None)
        names = Ad(dict.fromkeys(ad, 1))
        assert list(read_ads(to_long(names))) == ([names] if names else [])
