"""`kuntur jobset`. A set is the jobs of one owner that share a JobSetName."""

import json
import sys
from collections import Counter
from typing import Annotated

import typer

from kuntur.classad import Ad, quote
from kuntur.cli.condor import job_tables
from kuntur.cli.condor.table import Heading, render, render_ads
from kuntur.cli.job_lookup import SkipHistory
from kuntur.cli.verbs import Json
from kuntur.client import AccessPoint, Selection
from kuntur.config import load
from kuntur.model.errors import KunturError
from kuntur.model.states import Action, ActionResult, JobStatus

app = typer.Typer(no_args_is_help=True, help="Submit, watch and remove named sets of jobs.")

SetName = Annotated[str, typer.Argument(metavar="NAME")]
Owner = Annotated[str | None, typer.Option("--owner", help="Whose set it is, if not yours.")]


@app.command()
def submit(file: Annotated[str, typer.Argument(metavar="FILE")], as_json: Json = False) -> None:
    """Queue each job of a set's description once for every row of its table."""
    from kuntur.cli.condor.submitting import BY_JOBSET_SUBMIT, Submitter
    from kuntur.cli.jobset_file import read_job_set

    job_set, config = read_job_set(file), load("SUBMIT")
    access_point = AccessPoint(config)
    submitter = Submitter(config, access_point, BY_JOBSET_SUBMIT)
    submissions = [submitter.begin(member.source) for member in job_set.members]
    for member, submission in zip(job_set.members, submissions, strict=True):
        job_set.queue(member, submission)
    clusters = [cluster for each in submissions for cluster in each.clusters]
    queued = access_point.query(_members(access_point, job_set.name, None), 1).ads(["JobSetId"])
    set_id = next(queued, Ad()).integer("JobSetId", clusters[0].number)
    for cluster in clusters:
        cluster.ad.update(JobSetName=job_set.name, JobSetId=set_id)
    submitter.send(*submissions)
    if as_json:
        print(json.dumps({"name": job_set.name, "clusters": [cluster.number for cluster in clusters]}))
    else:
        print(f"Submitted job set {job_set.name} containing {len(clusters)} job clusters.")


@app.command("list")
def list_(
    all_users: Annotated[bool, typer.Option("--allusers", help="Everyone's sets.")] = False,
    as_json: Json = False,
) -> None:
    """Name the sets that have jobs in the queue."""
    access_point = AccessPoint(load())
    groups = access_point.summarize(
        Selection(owners=[] if all_users else [access_point.user()]), ["Owner", "JobSetName"]
    )
    sets = sorted(
        {(group.ad.text("Owner"), name) for group in groups if (name := group.ad.text("JobSetName"))}
    )
    if as_json:
        print(json.dumps([{"owner": owner, "name": name} for owner, name in sets]))
    elif sets:
        first = 0 if all_users else 1
        headings = [Heading("OWNER", 0, "  "), Heading("JOB_SET_NAME")]
        sys.stdout.writelines(render(headings[first:], (row[first:] for row in sets)))
    else:
        print("No active job sets found.")


@app.command()
def status(
    name: SetName,
    owner: Owner = None,
    each_job: Annotated[bool, typer.Option("--nobatch", help="Also list the jobs in the queue.")] = False,
    skip_history: SkipHistory = False,
    as_json: Json = False,
) -> None:
    """Count a set's jobs by their state."""
    access_point = AccessPoint(load())
    members = _members(access_point, name, owner)
    jobs = _states(access_point, members, skip_history)
    if not jobs:
        raise KunturError(f"{members.owners[0]} has no job set {name}")
    counts, sizes = Counter(jobs.values()), Counter(cluster for cluster, _ in sorted(jobs))
    counts[JobStatus.RUNNING] += counts.pop(JobStatus.TRANSFERRING_OUTPUT, 0)
    always = (JobStatus.IDLE, JobStatus.RUNNING, JobStatus.COMPLETED)
    states = (*always, JobStatus.HELD, JobStatus.SUSPENDED, JobStatus.REMOVED)
    if as_json:
        totals = {state.name.lower(): counts[state] for state in states}
        print(json.dumps({"name": name, "owner": members.owners[0], "totals": totals, "clusters": sizes}))
        return
    *parts, last = (
        f"{counts[state]} jobs {state.name.lower()}" for state in states if counts[state] or state in always
    )
    print(f"{name} currently has {', '.join(parts)}, and {last}.\n{name} contains:")
    sys.stdout.writelines(
        f"\tJob cluster {cluster} with {size} total jobs\n" for cluster, size in sizes.items()
    )
    if each_job:
        sys.stdout.writelines(["\n", *render_ads(job_tables.JOBS, access_point.query(members).ads())])


@app.command()
def remove(name: SetName, owner: Owner = None, as_json: Json = False) -> None:
    """Remove all of a set's jobs."""
    access_point = AccessPoint(load())
    members = _members(access_point, name, owner)
    count = access_point.act(Action.REMOVE, members, f"job set {name} was removed").totals[
        ActionResult.SUCCESS
    ]
    if not count:
        raise KunturError(f"{members.owners[0]} has no job set {name} that you can remove")
    print(
        json.dumps({"removed": count})
        if as_json
        else f"Removed {count} jobs matching job set {name} for user {members.owners[0]}."
    )


def _members(access_point: AccessPoint, name: str, owner: str | None) -> Selection:
    return Selection(owners=[owner or access_point.user()], constraint=f"JobSetName =?= {quote(name)}")


def _states(access_point: AccessPoint, members: Selection, skip_history: bool) -> dict[tuple[int, int], int]:
    """An earlier set of the same name has another JobSetId, and is left out."""
    names = ("ClusterId", "ProcId", "JobStatus", "JobSetId")
    ads = list(access_point.query(members).ads(names))
    if not skip_history:
        ads += access_point.history(members).ads(names)
    return {
        (ad.integer("ClusterId"), ad.integer("ProcId")): ad.integer("JobStatus")
        for ad in ads
        if ad.get("JobSetId") == ads[0].get("JobSetId")
    }
