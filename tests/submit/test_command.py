"""condor_submit against a real pool."""

import re

HELD = "executable = /bin/true\nhold = true\n"


def test_what_it_prints(pool, tmp_path):
    (tmp_path / "job.sub").write_text(HELD + "outptu = o\nqueue 3\n")
    done = pool.run("sh", "-c", "condor_submit job.sub 2>&1")
    assert done.stdout.splitlines() == [
        "Submitting job(s)...",
        "3 job(s) submitted to cluster 1.",
        "WARNING: job.sub, line 3: the line 'outptu = o' was unused. Did you mean output?",
    ]
    quiet = pool.run("condor_submit", "--terse", "-unused", "job.sub")
    assert (quiet.stdout, quiet.stderr) == ("2.0 - 2.2\n", "")
    verbose = pool.output("condor_submit", "-", input=HELD + "queue 2\n")
    assert re.findall(r"\*\* Proc (\S+):", verbose) == ["3.0", "3.1"]

    words = ["-a batch_name=two words", "-terse", "-", "-queue", "1", "+Index", "in", "7,9"]
    assert pool.output("condor_submit", *words, input=HELD).strip() == "4.0 - 4.1"
    assert pool.output("condor_q", "4", "-af", "JobBatchName", "Index").splitlines() == [
        "two words 7",
        "two words 9",
    ]


def test_a_submission_is_whole_or_nothing_and_leaves_no_litter(pool, tmp_path):
    refused_by_the_access_point = "+JobUniverse = 2\nqueue\n"
    first = HELD + "log = logs/deep/job.log\noutput = out/o\n"

    mistaken = pool.run("condor_submit", input=first + "queue\ninput = absent\nqueue\n", status=1)
    assert mistaken.stderr.startswith("ERROR: standard input, line 6: input = absent: there is no ")
    pool.run("condor_submit", input=first + refused_by_the_access_point, status=1)
    assert list(tmp_path.iterdir()) == []

    second_is_refused = HELD + "queue\nexecutable = /bin/false\n" + refused_by_the_access_point
    pool.run("condor_submit", input=second_is_refused, status=1)
    pool.becomes("", "condor_q", "-af", "ClusterId")

    unwritable = pool.run("condor_submit", input=first + "log = /proc/job.log\nqueue\n", status=1)
    assert "/proc" in unwritable.stderr
    assert list(tmp_path.iterdir()) == []

    pool.submit(first + "queue\n")
    assert (tmp_path / "logs/deep/job.log").read_text().startswith("000 ")


def test_a_factory_runs_its_items(pool, tmp_path):
    pool.submit(
        "shell = echo $(word) $ENV(HOME)\noutput = $(word)/out\nlog = log\nmax_materialize = 1\n"
        "queue word in one two three\n"
    )
    pool.finish("log")
    assert [(tmp_path / word / "out").read_text().split() for word in ("one", "two", "three")] == [
        [word, pool.environ["HOME"]] for word in ("one", "two", "three")
    ]
