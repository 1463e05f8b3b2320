"""In a shared pool, with real accounts, each user's jobs and files are that user's alone."""

import os
import re

from support import wait_until
from support.hosts import USERS

ALICE, BOB, CAROL = USERS.values()
SECRET = "the private words of alice"
WAIT = "while [ ! -e {0} ]; do sleep 0.1; done"


def job(user, name, body, more="", transfer="YES"):
    user.script(f"{name}.sh", body)
    files = f"executable = {name}.sh\noutput = {name}.out\nerror = {name}.err\nlog = {name}.log\n"
    return user.submit(f"{files}should_transfer_files = {transfer}\n{more}\nqueue")


def printed(user, name):
    user.finish(f"{name}.log")
    return (user.folder / f"{name}.out").read_text().split("\n")[:-1]


def hold_reason(user, cluster):
    user.becomes("5", "condor_q", cluster, "-af", "JobStatus")
    return user.output("condor_q", cluster, "-af", "HoldReason")


def agents(head, uid):
    return head.root.output("pgrep", "-u", uid, "-f", "kuntur.transfer.agents", status=None).split()


def test_jobs_run_as_their_owners_with_files_both_ways(head):
    body = "grep -E '^(Uid|Gid|Groups|CapPrm)' /proc/self/status; echo $HOME; stat -c '%u %a' . ..\n"
    for user in (head.alice, head.bob):
        user.write("big", user.name * 700_000, 0o600)
        job(user, "who", body + "cat big big > twice", "transfer_input_files = big")
    for user, uid, groups in ((head.alice, ALICE, [ALICE, 62100]), (head.bob, BOB, [BOB])):
        uids, gids, found, rights, home, *folders = printed(user, "who")
        assert uids.split()[1:] == gids.split()[1:] == [str(uid)] * 4
        assert list(map(int, found.split()[1:])) == groups
        assert (int(rights.split()[1], 16), home, folders) == (0, user.home, [f"{uid} 700"] * 2)
        assert (user.folder / "twice").read_text() == user.name * 1_400_000
        assert {(user.folder / name).stat().st_uid for name in ("twice", "who.out", "who.log")} == {uid}
    as_root = head.root.output("pgrep", "-u", 0, "-af", "kuntur[.]")
    assert set(re.findall(r"-m kuntur\.(\w+)", as_root)) <= {"master", "keeper"}


def test_jobs_that_move_no_files_do_too(head):
    for name in ("vanilla", "local", "scheduler"):
        job(head.bob, name, "id -un", f"universe = {name}", transfer="NO")
    for name in ("vanilla", "local", "scheduler"):
        assert printed(head.bob, name) == ["bob"]
        assert (head.bob.folder / f"{name}.out").stat().st_uid == BOB


def test_no_path_link_or_remap_reaches_anothers_files(head):
    bob, secret = head.bob, head.alice.write("secret", SECRET, 0o600)
    queue, made = "/var/lib/kuntur/spool/queue.db", "/var/lib/kuntur/spool/made"
    bob.run("sh", "-ec", f"ln -s {secret} link; ln -s {head.alice.home} folder")
    asked = [
        f'MY.TransferInput = "{secret}"',
        f'MY.TransferInput = "{queue}"',
        'MY.TransferInput = "link"',
        f'MY.In = "{secret}"',
        f'MY.Iwd = "{head.alice.home}"\nMY.Cmd = "secret"',
        f'MY.x509userproxy = "{secret}"',
        f"transfer_input_files = file://{secret}",
        f'transfer_output_remaps = "result = {secret}"',
        f'transfer_output_remaps = "result = {made}"',
        'transfer_output_remaps = "result = link"',
        'transfer_output_remaps = "result = folder/new"',
        f'transfer_output_remaps = "result = file://{secret}"',
        f'MY.Out = "{secret}"\nstream_output = true',
    ]
    clusters = [job(bob, f"pry{n}", "cat *; echo x > result", more) for n, more in enumerate(asked)]
    clusters.append(job(bob, "direct", "echo x", f'MY.Out = "{secret}"', transfer="NO"))
    for cluster, more in zip(clusters, [*asked, "no transfer"], strict=True):
        assert "Permission denied" in hold_reason(bob, cluster), more

    for log in (secret, "link", made):
        cluster = bob.submit(f'executable = /bin/true\nMY.UserLog = "{log}"\nqueue')
        bob.becomes("4", "condor_history", cluster, "-af", "JobStatus")
    chirps = f"""
        echo mine > mine; chirp={bob.environ["PATH"].partition(":")[0]}/condor_chirp
        $chirp fetch {secret} got; $chirp put mine {secret}; $chirp remove {secret}; $chirp put mine chirped
        cat got; ln -s {secret} stolen; ls {head.alice.home} /var/lib/kuntur/spool/jobs/alice
    """
    job(bob, "chirp", chirps, "want_io_proxy = true")
    assert printed(bob, "chirp") == []
    assert (bob.folder / "chirped").stat().st_uid == BOB

    assert (head.alice.folder / "secret").read_text() == SECRET
    assert not head.path(made).exists() and not (head.alice.folder / "new").exists()
    assert not bob.output("grep", "-rl", SECRET, ".", "/var/lib/kuntur", status=None)


def test_spooled_files_and_checkpoints_are_the_users_own(head):
    alice = head.alice
    alice.script("steps.sh", "[ -e step ] || { id -un > step; exit 85; }; cat step given > done")
    alice.write("given", "given\n")
    description = "executable = steps.sh\ntransfer_input_files = given\ncheckpoint_exit_code = 85\nqueue"
    cluster = alice.submit(description, "-spool")
    alice.becomes("4", "condor_q", cluster, "-af", "JobStatus")
    spool = "/var/lib/kuntur/spool/jobs/alice"
    assert set(head.root.output("find", spool, "-printf", "%u\n").split()) == {"alice"}
    assert "Permission denied" in head.bob.run("ls", spool, status=2).stderr
    assert head.bob.run("condor_transfer_data", cluster, status=None).returncode
    head.root.kill("ap")
    alice.run("condor_transfer_data", cluster)
    assert (alice.folder / "done").read_text() == "alice\ngiven\n"
    alice.run("condor_rm", cluster, status=None)
    wait_until(lambda: not os.listdir(head.path(spool)))


def test_a_slot_account_serves_one_job_at_a_time_and_keeps_nothing(head):
    go = "/srv/go"
    hide = "touch ../left; (setsid env -i prlimit --locks=unlimited sleep 987 &)"
    body = f"id -u; ls .. | grep -c left; {hide}; {WAIT.format(go)}"
    first = job(head.alice, "first", body, "+Stranger = true")
    wait_until(lambda: head.root.output("pgrep", "-u", CAROL, "-x", "sleep", status=None))
    second = job(head.bob, "second", body, "run_as_owner = false")
    older = job(head.bob, "older", WAIT.format(f"{go}2"))
    for user, cluster in ((head.alice, first), (head.bob, second), (head.bob, older)):
        user.becomes("true", "condor_q", cluster, "-af", "NumJobStarts > 0")
    head.root.kill("ep")
    head.path(go).touch()
    assert printed(head.alice, "first") == [str(CAROL), "0"]
    assert int(printed(head.bob, "second")[0]) >= 1_900_000_000
    assert (head.alice.folder / "first.out").stat().st_uid == ALICE
    assert not head.root.output("pgrep", "-xf", "sleep 987", status=None)

    job(head.bob, "third", body, "run_as_owner = false")
    assert printed(head.bob, "third") == [str(CAROL), "0"]


def test_a_stuck_or_dead_agent_hinders_its_user_alone(head):
    alice = head.alice
    job(alice, "warm", "true")
    alice.finish("warm.log")
    stuck = agents(head, ALICE)
    alice.script("late.sh", "echo late")
    cluster = alice.submit(
        "executable = late.sh\noutput = late.out\nlog = late.log\n"
        "should_transfer_files = YES\nhold = true\nqueue"
    )
    alice.run("sh", "-c", f"kill -STOP {' '.join(stuck)}")
    head.root.run("condor_release", cluster)
    job(head.bob, "meanwhile", "echo free")
    assert printed(head.bob, "meanwhile") == ["free"]
    assert 1 not in alice.events("late.log")
    alice.run("sh", "-c", f"kill -KILL {' '.join(stuck)}")
    assert printed(alice, "late") == ["late"]
    assert alice.events("late.log").count(13) == 1


def test_a_stored_job_whose_account_has_changed_is_held(head):
    head.root.run(
        "useradd", "--no-log-init", "--uid", 62050, "--create-home", "--base-dir", "/srv/home", "dave"
    )
    dave = type(head.alice)(head, "dave")
    gone, system = (dave.submit("executable = /bin/true\nhold = true\nqueue") for _ in range(2))
    head.root.run("sed", "-i", "s/^dave:x:62050:/dave:x:0:/", "/etc/passwd")
    head.root.run("condor_release", system)
    assert "root or a system account" in hold_reason(head.root, system)
    head.root.run("sed", "-i", "/^dave:/d", "/etc/passwd")
    head.root.run("condor_release", gone)
    assert "no account named dave" in hold_reason(head.root, gone)


def test_idle_agents_end(head):
    head.root.reconfigure("FILE_AGENT_IDLE_TIMEOUT = 1")
    job(head.bob, "brief", "true")
    head.bob.finish("brief.log")
    wait_until(lambda: not agents(head, BOB))
    job(head.bob, "again", "echo again")
    assert printed(head.bob, "again") == ["again"]
