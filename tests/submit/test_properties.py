import contextlib
import json

from hypothesis import given
from hypothesis import strategies as st

from kuntur.config import ConfigError
from kuntur.submit.commands import BY_NAME
from kuntur.submit.factory import Factory

# For each command, values that lead the rules down different paths.
CHOICES = {
    "arguments": ["", "a", "\"b 'c d'\""],
    "shell": ["", "date"],
    "universe": ["vanilla", "local", "parallel", "docker"],
    "machine_count": ["1", "2"],
    "docker_image": ["", "alpine"],
    "initialdir": ["", ".", "/"],
    "output": ["", "o", "/dev/null"],
    "log": ["", "l"],
    "hold": ["", "true"],
    "request_memory": ["", "1", "2G, 3G", "undefined"],
    "request_gpus": ["", "0", "1"],
    "gpus_minimum_memory": ["", "1G"],
    "request_tokens": ["", "2", '"x"'],
    "+RequestCpus": ["1", "4"],
    "+Out": ['"p"', '"q"'],
    "requirements": ["", 'Arch == "a"', "Tokens > 1"],
    "should_transfer_files": ["", "YES"],
    "transfer_input_files": ["", "http://a/b", "osdf:///c"],
    "max_retries": ["", "2"],
    "on_exit_remove": ["", "false"],
    "nice_user": ["", "true"],
    "deferral_time": ["", "5"],
    "job_lease_duration": ["", "5", "99"],
}


@st.composite
def tables(draw):
    names = draw(st.lists(st.sampled_from(list(CHOICES)), min_size=1, max_size=8, unique=True))
    row = st.tuples(*(st.sampled_from(CHOICES[name]) for name in names))
    return names, draw(st.lists(row, min_size=2, max_size=4))


def plain(ad):
    return {name.lower(): repr(value) for name, value in ad.items() if name != "ProcId" and value is not None}


@given(tables())
def test_a_job_is_the_same_however_it_is_made(prepare, table):
    names, rows = table
    start = "executable = run.sh\nskip_filechecks = true\nmachine_count = 1\n"
    blocks = [
        start + "".join(f"{n} = {v}\n" for n, v in zip(names, row, strict=True)) + "queue\n" for row in rows
    ]
    try:
        alone = [plain(prepare(block, is_dry_run=True).clusters[0].ad) for block in blocks]
    except ConfigError:
        return
    lines = "".join("x\x1f" + "\x1f".join(row) + "\x1fx\n" for row in rows)
    statement = f"queue first, {', '.join(names)}, last from (\n{lines})\n"
    for text in (start + statement, "".join(blocks)):
        assert [plain(ad) for ad in prepare(text, is_dry_run=True).clusters[0].job_ads()] == alone

    [cluster] = prepare(f"{start}max_idle = 1\n{statement}", is_dry_run=True).clusters
    factory = Factory.thaw(json.loads(json.dumps(cluster.factory)))
    # The AP cannot measure a later job's files.
    apart = {"jobmaterializelimit", "jobmaterializemaxidle", "executablesize", "imagesize", "diskusage"}
    apart.add("transferinputsizemb")
    for proc, expected in enumerate(alone):
        made = plain(
            {name.lower(): value for name, value in (*cluster.ad.items(), *factory.job(proc).items())}
        )
        assert {key for key, _ in made.items() ^ expected.items()} <= apart


PIECES = [
    *"\"'(),;=#$[]:*\\ \t+-.019a\u00e9\udce9",
    *("$(", "$(Process)", "$$(", "$INT(", "$ENV(", "true", "1e400", "9" * 30, "GB", "://", " in ", "\u00b2"),
    *("error", "undefined", "{1}", "[a=1]", "java", "vm", "grid", "docker", "kvm", "condor ", "&&"),
]
VALUES = st.lists(st.sampled_from(PIECES), max_size=5).map("".join)
NAMES = st.sampled_from([*BY_NAME, "+A", "+JobUniverse", "+Iwd", "+RequestX", "request_xy", "universe"])


@given(
    st.lists(st.tuples(NAMES, VALUES), max_size=3),
    st.sampled_from(["", "2 ", "2 a in ", "a,b from (", "in ["]),
    VALUES,
)
def test_any_description_gives_jobs_or_a_message(prepare, commands, form, rest):
    lines = "".join(f"{name} = {value}\n" for name, value in commands)
    with contextlib.suppress(ConfigError):
        submission = prepare(
            f"executable = run.sh\n{lines}queue {form}{rest if len(form) > 2 else ''}\n", is_dry_run=True
        )
        assert all(cluster.count for cluster in submission.clusters)
        assert all(isinstance(warning, str) for warning in submission.warnings())
