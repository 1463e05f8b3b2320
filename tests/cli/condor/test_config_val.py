import re

import pytest
from support.commands import call

from kuntur.cli.condor import version
from kuntur.cli.condor.config_val import main

TEXT = "A = 1\nB = $(A) + 2\nSCHEDD.A = 3\nMINUTE = 61\nM @=x\none\n@end\n@x\ninclude : $(CONFIG_ROOT)/more\n"


@pytest.fixture
def root(tmp_path, monkeypatch):
    (tmp_path / "main").write_text(TEXT)
    (tmp_path / "more").write_text("C = /a/b.c\n")
    monkeypatch.setenv("CONDOR_CONFIG", str(tmp_path / "main"))
    return tmp_path


@pytest.mark.parametrize(
    ("words", "output"),
    [
        ("A b", "1\n1 + 2\n"),
        ("-raw B", "$(A) + 2\n"),
        ("-evaluate B", "3\n"),
        ("-subsystem schedd -eval B", "5\n"),
        ("-default MINUTE", "60\n"),
        ("-macro $Fn(C)", "b\n"),
        ("-v B", "B = 1 + 2\n # at: @/main, line 2\n # raw: B = $(A) + 2\n\n"),
        ("-config", "Configuration source:\n\t@/main\nLocal configuration sources:\n\t@/more\n"),
        ("-root-config @/more -macro [$(A)]$(C)", "[]/a/b.c\n"),
        ("use role:submit", "use ROLE:Submit is\n  DAEMON_LIST = $(DAEMON_LIST) SCHEDD\n"),
    ],
)
def test_views(root, words, output):
    assert call(main, *words.replace("@", str(root)).split()) == output.replace("@", str(root))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("A Nope", "Not defined: Nope"),
        ("use role:nope", "Not defined: use ROLE:NOPE"),
        ("-dump (", "not a regular expression"),
        ("-set A=1", "not supported"),
        ("-schedd -raw A", "files alone"),
        ("", "name a setting"),
    ],
)
def test_refusals(root, words, message):
    assert message in call(main, *words.split(), status=1)


def test_dump(root):
    assert "\nA = 1\nB = $(A) + 2\n#" in call(main, "-dump", "^[ab]$")
    assert "\nB = 1 + 2\n" in call(main, "-dump", "-expand")
    assert "\nSPOOL = $(LOCAL_DIR)/spool\n" in call(main, "-dump")


def test_a_summary_is_itself_a_configuration(root):
    call(main, "-writeconfig", root / "flat")
    assert (root / "flat").read_text() == call(main, "-summary")
    assert call(main, "-root-config", root / "flat", "B", "C", "M") == call(main, "B", "C", "M")


def test_a_category_lists_its_templates(root):
    assert "\n  PartitionableSlot\n" in call(main, "use", "feature")


def test_a_running_role_answers_with_what_it_read(make_pool):
    pool = make_pool("A = 1 + 1\nSCHEDD.A = ap\nSTARTD.A = ep")
    roles = ("-schedd", "-startd", "-master", "-collector")
    assert [pool.output("condor_config_val", role, "A").strip() for role in roles] == [
        "ap",
        "ep",
        "1 + 1",
        "1 + 1",
    ]
    assert pool.output("condor_config_val", "-negotiator", "-evaluate", "A").strip() == "2"
    assert "Not defined" in pool.run("condor_config_val", "-schedd", "Nope", status=1).stderr


def test_version():
    assert re.fullmatch(
        r"\$CondorVersion: \d+\.\d+\.\d+ .*Kuntur.* \$\n\$CondorPlatform: \S+ \$\n", call(version.main)
    )
    assert call(version.main, "-opsys") == "LINUX\n"


def test_trace_lists_the_values_that_were_replaced(root):
    (root / "more").write_text("B = 0\na = $(A)0\n")
    assert call(main, "-trace", "A") == f"# replaced: A = 1\n#  from: {root}/main, line 1\n10\n"
    assert re.findall(r"replaced: (\w+)", call(main, "-trace")) == ["B", "A"]
