import pytest

from kuntur.classad import evaluate
from kuntur.config import Origin, Verbatim
from kuntur.model.arguments import arguments_of
from kuntur.submit import Queue
from kuntur.submit.rules import requirements

RUN = "executable = run.sh\n"


def argument_lists(submission):
    return [arguments_of(ad) for cluster in submission.clusters for ad in cluster.job_ads()]


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("Queue 2  # a comment", [[], []]),
        ("queue# one", [[]]),
        ("queue 0", []),
        ("queue a in (x, y) # two (of them)", [["x"], ["y"]]),
        ("queue a in x y # two", [["x"], ["y"]]),
        ("queue a in #f00 #0f0", [["#f00"], ["#0f0"]]),
        ("queue a in [-99:2] (x y z)", [["x"], ["y"]]),
        ("queue a, b from (x , 1)", [["x", "1"]]),
        ("queue +a in 7,9", [[], []]),
    ],
)
def test_queue_statements(prepare, statement, expected):
    assert argument_lists(prepare(f"{RUN}arguments = $(a) $(b)\n{statement}\n")) == expected


@pytest.mark.parametrize(
    "content",
    [
        b"x,1\ny,2\n",
        b"\xef\xbb\xbfx,1\r\n\r\n,\r\ny,2\r\n,\r\n",
        b"x\t1\r \ry\t2",
        b"\n x , 1 \n\n\ny  2\n\n",
    ],
)
def test_an_item_list_as_people_save_it(prepare, folder, content):
    (folder / "items").write_bytes(content)
    submission = prepare(RUN + "arguments = $(a) $(b) $(Row)\nqueue a, b from items\n")
    assert argument_lists(submission) == [["x", "1", "0"], ["y", "2", "1"]]


def test_a_table_has_a_header_and_quoted_fields(prepare, folder):
    (folder / "plan.csv").write_text('name,dose\n"wet, then dry",1\nsite b,2\n')
    submission = prepare(RUN + "arguments = \"'$(name)' $(dose)\"\nqueue from table plan.csv\n")
    assert argument_lists(submission) == [["wet, then dry", "1"], ["site b", "2"]]


def test_a_matched_name_is_not_macro_text(prepare, folder):
    (folder / "a$(Process).dat").touch()
    assert argument_lists(prepare(RUN + "arguments = $(Item)\nqueue matching *.dat\n")) == [
        ["a$(Process).dat"]
    ]


def test_a_full_path_starts_from_each_jobs_own_folder(prepare, folder):
    (folder / "a").mkdir()
    (folder / "b").mkdir()
    submission = prepare(RUN + "initialdir = $Ff(d)\nf = x\narguments = $Ff(f)\nqueue d in a b\n")
    assert argument_lists(submission) == [[f"{folder}/a/x"], [f"{folder}/b/x"]]


def test_a_later_statement_can_take_an_attribute_away(prepare):
    [cluster] = prepare(RUN + 'log = l\narguments = a\nqueue\nlog =\narguments = "b c"\nqueue\n').clusters
    assert cluster.jobs[1] == {"UserLog": None, "Args": None, "Arguments": "b c"}


def test_later_jobs_redo_only_what_varies(prepare, monkeypatch):
    calls = []
    whole = requirements.requirements
    monkeypatch.setattr(requirements, "requirements", lambda job: calls.append(whole(job)))
    [cluster] = prepare(RUN + "arguments = $(Process)\noutput = o.$(Process)\nqueue 50\n").clusters
    assert cluster.jobs[49] == {"Args": "49", "Out": "o.49"}
    assert len(calls) == 1


@pytest.mark.parametrize(
    ("lines", "sizes"),
    [
        ("request_memory = 1G\nretry_request_memory = 2G", [2048]),
        ("request_memory = 1G, 2G, 4G", [2048, 4096]),
        ("request_memory = 1G\nretry_request_memory = 2G, RequestMemory * 3", [2048, 3072]),
        ("request_memory = 1G\nretry_request_memory_increase = 512", [1536]),
        ("request_memory = 1G\nretry_request_memory_max = 3G", [3072]),
        (
            "request_memory = 1G\nretry_request_memory_increase = RequestMemory * 4\n"
            "retry_request_memory_max = 10G",
            [4096, 10240],
        ),
    ],
)
def test_memory_retries_become_a_list(prepare, lines, sizes):
    [cluster] = prepare(f"{RUN}{lines}\nqueue\n").clusters
    assert (cluster.ad["RequestMemory"], evaluate(cluster.ad, "RetryRequestMemory")) == (1024, sizes)


def test_a_java_job_takes_its_classes_along(prepare, folder):
    (folder / "a.jar").touch()
    text = RUN + "universe = java\narguments = Main\njar_files = a.jar\nqueue\n"
    assert prepare(text, is_dry_run=True).clusters[0].ad["TransferInput"] == f"{folder}/run.sh,a.jar"


def test_oauth_services_are_listed_by_handle(prepare):
    text = RUN + "use_oauth_services = box, drive\nbox_oauth_permissions_ro = read\nqueue\n"
    assert prepare(text, is_dry_run=True).clusters[0].ad["OAuthServicesNeeded"] == "box*ro,drive"


def test_a_program_can_give_commands_and_items(prepare):
    submission, origin = prepare(), Origin("Python")
    for name, value in {"executable": "run.sh", "arguments": "$(a) $(b) $(c)", "c": Verbatim("$(a)")}.items():
        submission.description.define(name, value, origin)
    submission.queue(Queue.of_items(origin, 1, [{"a": "1"}, {"A": "2", "b": "x"}]))
    submission.queue(Queue.of_items(origin, 1, ["3 y"], ["a", "b"]))
    assert argument_lists(submission) == [["1", "$(a)"], ["2", "x", "$(a)"], ["3", "y", "$(a)"]]
