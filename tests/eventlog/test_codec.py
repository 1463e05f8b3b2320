import json
import os
import tempfile
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import require, run
from support.sample_events import HOST, JOB, NOW, RESOURCES, RUN, TOTAL, samples

from kuntur.eventlog import Event, EventType, Format, Style, events, render
from kuntur.eventlog.codec import to_ad
from kuntur.eventlog.layouts import LAYOUTS
from kuntur.eventlog.records import split_records
from kuntur.eventlog.style import parse_stamp

STYLES = ["", "UTC SUB_SECOND", "JSON", "XML UTC"]
AWKWARD = [
    "...",
    "a\n...\n005 (012.003.000) 2023-11-14 22:13:20 Job terminated.\n",
    "x\r\n...\r\n}\n</c>\n{\n<c>",
    'quote " backslash \\ <&> %s {0} é',
    "nul \0 and raw \udcff",
    "long " * 3000,
]


def write(some_events, options):
    return "".join(render(event, Style.parse(options)) for event in some_events).encode()


def read(data):
    records, used = split_records(data)
    assert used == len(data)
    return [record.event() for record in records]


@pytest.mark.parametrize("options", STYLES)
def test_every_event_reads_back_as_written(options):
    # Of these, HTCondor's own reader drops or garbles some fields.
    extra = [
        Event(EventType.ATTRIBUTE_UPDATE, *JOB, NOW, {"Attribute": "A", "Value": "5"}),
        events.submitted(JOB, NOW, HOST, warnings="careful"),
        events.evicted(JOB, NOW, RUN, resources=RESOURCES),
        Event(EventType.ATTRIBUTE_UPDATE, *JOB, NOW, {"Attribute": "A", "Value": "5", "OldValue": "0"}),
    ]
    written = samples() + extra
    assert [dict(to_ad(e)) for e in read(write(written, options))] == [dict(to_ad(e)) for e in written]


@pytest.mark.parametrize("options", STYLES)
@pytest.mark.parametrize("text", AWKWARD, ids=range(len(AWKWARD)))
def test_users_text_cannot_break_the_framing(options, text):
    written = samples(text)
    assert [event.type for event in read(write(written, options))] == [event.type for event in written]


@given(st.text(min_size=1), st.sampled_from(STYLES))
def test_any_hold_reason_keeps_its_codes(reason, options):
    [event] = read(write([events.held(JOB, NOW, reason, 13, 2)], options))
    assert (event.fields["HoldReasonCode"], event.fields["HoldReasonSubCode"]) == (13, 2)


def test_the_text_of_a_terminated_event():
    resources = {"MemoryUsage": 5, "RequestMemory": 128, "Memory": 128, "RequestCpus": 1, "Cpus": 1}
    event = events.terminated(JOB, NOW, events.Exit(2), RUN, TOTAL, resources)
    assert render(event, Style(utc=True)).split("\n") == [
        "005 (012.003.000) 2023-11-14 22:13:20Z Job terminated.",
        "\t(1) Normal termination (return value 2)",
        "\t\tUsr 0 01:02:05, Sys 0 00:00:02  -  Run Remote Usage",
        "\t\tUsr 0 00:00:00, Sys 0 00:00:00  -  Run Local Usage",
        "\t\tUsr 1 01:01:01, Sys 0 00:00:04  -  Total Remote Usage",
        "\t\tUsr 0 00:00:00, Sys 0 00:00:00  -  Total Local Usage",
        "\t100  -  Run Bytes Sent By Job",
        "\t2000  -  Run Bytes Received By Job",
        "\t300  -  Total Bytes Sent By Job",
        "\t4000  -  Total Bytes Received By Job",
        "\tPartitionable Resources :    Usage  Request Allocated ",
        "\t   Cpus                 :                 1         1 ",
        "\t   Memory (MB)          :        5      128       128 ",
        "...",
        "",
    ]


@pytest.mark.parametrize("kind", EventType)
def test_an_event_of_any_type_with_no_fields_stays_one_event(kind):
    [event] = read(write([Event(kind, 1, 0, NOW, {})], ""))
    assert event.type is kind
    assert event.fields == LAYOUTS[kind].implied


def test_events_that_only_htcondor_writes():
    log = (
        "016 (007.000.000) 2023-11-14 22:13:20Z POST Script terminated.\n"
        "\t(0) Abnormal termination (signal 9)\n    DAG Node: A\n...\n"
        "007 (007.000.000) 2023-11-14 22:13:20Z Shadow exception!\n\tlost it\n"
        "\t1  -  Run Bytes Sent By Job\n\t2  -  Run Bytes Received By Job\n...\n"
        "009 (007.000.002) 2023-11-14 22:13:20Z Job was aborted by the user.\n\tvia condor_rm\n...\n"
    )
    post, exception, aborted = read(log.replace("\n", "\r\n").encode())
    assert post.fields == {"TerminatedNormally": False, "TerminatedBySignal": 9, "DAGNodeName": "A"}
    assert exception.fields == {"Message": "lost it", "SentBytes": 1, "ReceivedBytes": 2}
    assert aborted == Event(EventType.JOB_ABORTED, 7, 0, NOW, {"Reason": "via condor_rm"}, subproc=2)


def test_style_options():
    assert Style.parse("json, Utc sub_second") == Style(Format.JSON, True, True, True)
    assert Style.parse("XML UTC LEGACY") == Style(Format.XML, iso_date=False)
    assert Style(Format.XML).with_options("!JSON") == Style(Format.XML)
    assert Style(Format.XML).with_options("!XML !ISO_DATE") == Style(iso_date=False)
    with pytest.raises(ValueError, match="'YAML' is not one of"):
        Style.parse("YAML")


def test_stamps():
    assert Style(utc=True, sub_second=True).stamp(NOW + 0.25) == "2023-11-14 22:13:20.250Z"
    assert Style(utc=True, iso_date=False).stamp(NOW) == "11/14 22:13:20Z"
    months_ago = int(time.time()) - 300 * 86400
    assert parse_stamp(Style(utc=True, iso_date=False).stamp(months_ago)) == months_ago


DUMP_EVENTS = """
import json, sys, classad2, htcondor2
for event in htcondor2.JobEventLog(sys.argv[1]).events(stop_after=0):
    if len(sys.argv) > 2:
        print(json.dumps(dict(event), default=dict))
    else:
        print(int(event.type))
"""


@pytest.fixture
def folder():
    """One that the user of real HTCondor can work in."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        os.chmod(name, 0o777)
        yield name


def read_with_htcondor(folder, data, *whole):
    with open(f"{folder}/copy.log", "wb") as file:
        file.write(data)
    command = ["htcondor-python", "-c", DUMP_EVENTS, "copy.log", *whole]
    return [
        json.loads(line)
        for line in run(require("htcondor"), "tool", *command, cwd=folder).stdout.splitlines()
    ]


def plain(event):
    ad = to_ad(event)
    return json.loads(json.dumps({name: ad.evaluate(name) for name in ad}, default=dict))


@pytest.mark.parametrize("options", [*STYLES, "LEGACY"])
def test_htcondor_reads_what_kuntur_writes(folder, options):
    written = samples()
    seen = read_with_htcondor(folder, write(written, options), "whole")
    for event, theirs in zip(written, seen, strict=True):
        ours = plain(event)
        ours.pop("OldValue", None)  # its reader drops that
        if Style.parse(options).format is not Format.TEXT:
            ours.pop("TimeExecuteUsage", None)  # from an ad, it keeps only resources that were requested
        if options == "LEGACY":
            del ours["EventTime"], theirs["EventTime"]
        assert theirs == ours


@pytest.mark.parametrize("options", ["", "JSON", "XML"])
def test_htcondor_finds_every_event_whatever_users_wrote(folder, options):
    written = [event for text in AWKWARD for event in samples(text)]
    assert read_with_htcondor(folder, write(written, options)) == [event.type for event in written]


JOBS = """
printf '%s\\n' 'executable = /bin/false' 'should_transfer_files = YES' 'hold = true' 'queue 2' >job.sub
condor_submit job.sub -a log=text.log -a job_ad_information_attrs=Owner
condor_submit job.sub -a log=xml.log -a log_xml=true -a max_materialize=2
condor_rm 1.1; condor_release -all
condor_wait -wait 60 text.log && condor_wait -wait 60 xml.log
cp "$(condor_config_val EVENT_LOG)" json.log
"""


def test_kuntur_reads_what_htcondor_writes(folder):
    htcondor = require("htcondor")
    with open(f"{folder}/config", "w") as config:
        config.write("EVENT_LOG = $(LOG)/events\nEVENT_LOG_FORMAT_OPTIONS = JSON\n")
    tuned = os.path.join(os.path.dirname(htcondor), "tuned.config")
    run(htcondor, "pool", "-c", tuned, "-c", "config", "bash", "-ec", JOBS, cwd=folder)
    for name in ("text", "xml", "json"):
        with open(f"{folder}/{name}.log", "rb") as file:
            data = file.read()
        ours = [plain(event) for event in read(data)]
        theirs = read_with_htcondor(folder, data, "whole")
        assert any(event.get("ReturnValue") == 1 for event in ours)
        # Its reader drops some attributes of its own ads.
        for our_event, their_event in zip(ours, theirs, strict=True):
            assert {key: our_event.get(key) for key in their_event} == their_event
