"""A shared pool of three hosts that share no folder. The execution points take no connections."""

import sys
from types import SimpleNamespace

import pytest
from support import wait_until
from support.hosts import USERS, Site

WAIT_FOR_GATE = "while [ ! -e /srv/gate ]; do sleep 0.1; done\nhostname > ran-on\n"


@pytest.fixture(scope="module")
def lab():
    with Site() as site:
        head = site.host("head").init("--no-ep")
        machines = {name: site.host(name, "NUM_CPUS = 1") for name in ("ep1", "ep2")}
        for machine in machines.values():
            machine.block_inbound()
            machine.join(head, "ep")
        yield SimpleNamespace(site=site, head=head, machines=machines, **machines)


@pytest.fixture
def gated(lab, request):
    """gated("more = commands") starts a job of alice's, until `open_gate`. Returns its log and host."""

    def start(commands=""):
        alice, log = lab.head.alice, f"{request.node.name}.log"
        alice.script("gated.sh", WAIT_FOR_GATE)
        alice.submit(f"executable = gated.sh\nlog = {log}\nshould_transfer_files = yes\n{commands}\nqueue")
        wait_until(lambda: 1 in alice.events(log))
        return log, lab.machines[alice.output("condor_q", "-run", "-af", "RemoteHost").partition("@")[2]]

    for machine in lab.machines.values():
        machine.path("/srv/gate").unlink(missing_ok=True)
    lab.head.root.becomes("Unclaimed\nUnclaimed", "condor_status", "-af", "State")
    yield start
    for machine in lab.machines.values():  # so that one failure is not followed by more
        lab.site.heal(machine)
        open_gate(machine)


def open_gate(*machines):
    for machine in machines:
        machine.path("/srv/gate").touch()


def is_running_a_job(machine):
    return machine.root.run("pgrep", "-u", "alice", "-f", "gated.sh", status=None).returncode == 0


def test_two_users_jobs_run_as_themselves_with_files_carried_both_ways(lab):
    users = {"ep1": lab.head.alice, "ep2": lab.head.bob}
    for machine, user in users.items():
        user.write("in.txt", f"from {user.name}\n", 0o600)
        user.script("job.sh", "(cat in.txt; id -un; hostname) > result")
        user.submit(f"""
            executable = job.sh
            transfer_input_files = in.txt
            requirements = Machine == "{machine}"
            log = job.log
            queue
        """)
    for machine, user in users.items():
        user.finish("job.log")
        assert (user.folder / "result").read_text() == f"from {user.name}\n{user.name}\n{machine}\n"
        assert (user.folder / "result").stat().st_uid == USERS[user.name]
    assert lab.ep1.root.output("ss", "--no-header", "--listening", "--tcp") == ""


def test_only_the_master_and_the_keepers_are_root(lab):
    for host in (lab.head, lab.ep1):
        for role in host.root.roles():
            is_trusted = role["name"] == "master" or role["name"].endswith("keeper")
            assert host.root.output("ps", "-o", "user=", role["pid"]) == ("root" if is_trusted else "kuntur")


def test_a_partition_shorter_than_the_lease_reruns_nothing(lab, gated):
    log, machine = gated("job_lease_duration = 300")
    lab.site.cut_off(machine)
    wait_until(lambda: 22 in lab.head.alice.events(log))  # the silence has been noticed
    open_gate(machine)
    wait_until(lambda: not is_running_a_job(machine))
    lab.site.heal(machine)
    lab.head.alice.finish(log)
    assert lab.head.alice.events(log) == [0, 1, 22, 23, 5]
    assert (lab.head.alice.folder / "ran-on").read_text().strip() == machine.name


def test_a_longer_partition_reruns_the_job_elsewhere_and_refuses_the_stale_result(lab, gated):
    alice = lab.head.alice
    log, first = gated("job_lease_duration = 12")
    (second,) = set(lab.machines.values()) - {first}
    lab.site.cut_off(first)
    open_gate(first)  # it finishes there, and holds its result
    wait_until(lambda: alice.events(log).count(1) == 2)
    lab.site.heal(first)
    wait_until(lambda: not list(first.path("/var/lib/kuntur/execute").glob("*/**/ran-on")))
    lab.head.root.becomes("ep1\nep2\nhead", "condor_status", "-master", "-af", "Name")
    assert alice.output("condor_q", "-af", "JobStatus", "NumJobStarts") == "2 2"
    open_gate(second)
    alice.finish(log)
    assert (alice.folder / "ran-on").read_text().strip() == second.name
    assert alice.events(log).count(5) == 1 and 24 in alice.events(log)


def test_claims_go_on_running_jobs_with_the_central_manager_stopped(lab, gated):
    alice = lab.head.alice
    log, _ = gated()
    alice.submit(f"executable = gated.sh\nlog = {log}\nshould_transfer_files = yes\nqueue 5")
    lab.head.root.run("condor_off", "-collector")
    wait_until(lambda: "cm" not in [role["name"] for role in lab.head.root.roles()])
    open_gate(*lab.machines.values())
    try:
        alice.finish(log)
    finally:
        lab.head.root.run("condor_on", "-collector")
    assert alice.events(log).count(5) == 6


def test_restarting_every_role_disturbs_no_running_job(lab, gated):
    log, machine = gated()
    before = machine.root.pid("ep"), lab.head.root.pid("ap")
    for host in (machine, lab.head):
        host.root.run("kuntur", "pool", "restart")
    assert {machine.root.pid("ep"), lab.head.root.pid("ap")}.isdisjoint(before)
    open_gate(machine)
    lab.head.alice.finish(log)
    assert [event for event in lab.head.alice.events(log) if event not in (22, 23)] == [0, 1, 5]


def test_an_administrator_reaches_a_machine_down_its_own_link(lab):
    root = lab.head.root
    root.becomes("ep1\nep2\nhead", "condor_status", "-master", "-af", "Name")
    lab.ep1.configure("Rack = 7\nSTARTD_ATTRS = Rack")
    assert root.output("condor_reconfig", "ep1") == 'Sent "Reconfig" command to master ep1'
    assert lab.head.bob.output("condor_config_val", "-name", "ep1", "-startd", "Rack") == "7"
    assert "succeeded as root@head" in root.output(
        "condor_ping", "-name", "ep1", "-type", "STARTD", "ADMINISTRATOR"
    )
    assert "lacks the level ADMINISTRATOR" in lab.head.bob.run("condor_off", "ep1", status=1).stderr
    assert "lacks the level ADMINISTRATOR" in lab.ep2.root.run("condor_off", "ep1", status=1).stderr
    assert "no such machine" in root.run("condor_off", "ep9", status=1).stderr

    root.run("condor_off", "-name", "ep1", "-startd")
    root.becomes("ep2", "condor_status", "-af", "Machine")
    root.run("condor_on", "-all")
    root.becomes("ep1\nep2", "condor_status", "-af", "Machine")
    before = lab.ep1.root.pid("ep")
    root.run("condor_restart", "ep1")
    wait_until(lambda: lab.ep1.root.pid("ep") != before)


def test_a_login_node_vouches_for_its_users_but_not_for_root(lab, gated):
    login = lab.site.host("login").join(lab.head, "login")
    assert [role["name"] for role in login.root.roles()] == ["master", "envoy"]
    job = login.bob.submit("executable = /bin/true\nhold = true\ninitialdir = /tmp\nqueue")
    assert login.alice.output("condor_q", "-allusers", "-af", "Owner") == "bob"
    for other in (login.alice, login.root):
        other.run("condor_rm", job, status=1)
    login.bob.run("condor_rm", job)

    token = login.bob.output("condor_token_fetch")
    lab.head.root.run("kuntur", "pool", "revoke", "login")
    lab.head.root.becomes("ep1\nep2\nhead", "condor_status", "-master", "-af", "Name")
    assert "revoked" in login.alice.run("condor_q", status=1).stderr
    assert "revoked" in login.bob.run("condor_q", env={"BEARER_TOKEN": token}, status=1).stderr
    wait_until(lambda: "has been revoked" in login.root.output("kuntur", "pool", "status"))


def test_a_user_submits_from_a_machine_that_runs_no_role(lab, gated):
    laptop = lab.site.host("laptop", users=["carol"])
    carol, invitation = laptop.carol, lab.head.invite("user", "--user", "bob")
    assert "as bob" in carol.output(
        "kuntur", "pool", "join", "-", input=f"{invitation[:70]}\r\n {invitation[70:]}\n"
    )
    assert "serves once" in carol.run("kuntur", "pool", "join", invitation, status=1).stderr
    carol.write("in.txt", "carried\n")
    carol.script("job.sh", "(cat in.txt; id -un) > result")
    job = carol.submit("executable = job.sh\ntransfer_input_files = in.txt\nqueue", "-remote", "head")
    carol.becomes("4", "condor_q", "-pool", lab.head.address, "-name", "head", "-af", "JobStatus")
    carol.run("condor_transfer_data", job)
    assert (carol.folder / "result").read_text() == "carried\nbob\n"
    assert laptop.root.run("pgrep", "-u", "carol", status=1).stdout == ""


def test_invitations_that_are_refused_leave_nothing_behind(lab):
    head, newcomer = lab.head, lab.site.host("newcomer", users=[])
    brief, revoked, good = head.invite("ep", "--expires", "1s"), head.invite("ep"), head.invite("ep")
    head.root.run("kuntur", "pool", "revoke", revoked)
    _, _, address, fingerprint, _ = good.split("/")
    for invitation, why in [
        (good[:90], "not a whole invitation"),
        (good[:-8] + "A" * 8, "damaged"),
        (good.replace(fingerprint, "0" * 64), "its certificate is another's"),
        (good.replace(address, f"{head.address}:1"), "does not answer"),
        (revoked, "has been revoked"),
        (brief, "has expired"),
    ]:
        assert why in newcomer.root.run("kuntur", "pool", "join", invitation, status=1).stderr
        assert not newcomer.path("/etc/kuntur/condor_config").exists()
    assert "already in the pool" in head.root.run("kuntur", "pool", "join", good, status=1).stderr

    hidden = {"KUNTUR_HOME": "/srv/closed/kuntur"}
    newcomer.path("/srv/closed").mkdir(0o700)
    said = newcomer.root.run(
        "kuntur", "pool", "init", "--listen", newcomer.address, env=hidden, status=1
    ).stderr
    assert "Other accounts cannot read /srv/closed" in said
    unit = newcomer.root.output("kuntur", "pool", "unit")
    assert f'ExecStart="{sys.prefix}/bin/condor_master" -foreground' in unit
    assert {"DelegateSubgroup=kuntur-daemons", "TasksMax=infinity"} <= set(unit.splitlines())
