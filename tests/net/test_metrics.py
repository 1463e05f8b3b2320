"""Metrics, as promtool and a real Prometheus see them."""

import re
import subprocess
import urllib.request
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families
from support import manual, run, wait_until
from support.components import require
from support.hosts import PORT, Site

PAGE = "docs/monitoring.md"


def samples(text):
    families = text_string_to_metric_families(text)
    return {
        (each.name, *(each.labels[label] for label in sorted(each.labels))): each.value
        for family in families
        for each in family.samples
    }


def test_each_role_counts_what_has_happened(used_pool):
    found = samples(used_pool.run("kuntur", "metrics").stdout)
    owner = used_pool.output("condor_config_val", "USERNAME")
    expected = {
        ("kuntur_ap_jobs", "held"): 1,
        ("kuntur_ap_jobs", "idle"): 0,
        ("kuntur_ap_owner_jobs", owner, "held"): 1,
        ("kuntur_ap_jobs_submitted_total",): 8,
        ("kuntur_ap_jobs_completed_total",): 7,
        ("kuntur_ap_attempts_started_total",): 8,
        ("kuntur_ap_attempts_ended_total", "exited"): 8,
        ("kuntur_ap_queue_writable",): 1,
        ("kuntur_cm_machines",): 1,
        ("kuntur_cm_access_points",): 1,
        ("kuntur_cm_cpus", "unclaimed"): 2,
        ("kuntur_ep_memory_bytes", "unclaimed"): 1 << 30,
        ("kuntur_ep_attempts_ended_total", "exited"): 8,
        ("kuntur_ep_manager_linked",): 1,
    }
    assert {key: found.get(key) for key in expected} == expected
    assert found["kuntur_cm_matches_total",] >= 1 and found["kuntur_ap_commits_total",] >= 4


def test_promtool_accepts_them_and_the_manual_names_each(used_pool):
    text = used_pool.run("kuntur", "metrics").stdout
    names = set(re.findall(r"(?m)^# TYPE kuntur_[a-z]+_(?!process_)(\w+)", text))
    assert [name for name in names if not re.search(rf"`{name}[`{{]", manual.text_of(PAGE))] == []
    checked = run(require("promtool"), "check", "metrics", input=text)
    assert checked.stdout + checked.stderr == ""


def test_a_personal_pool_is_served_on_loopback(used_pool):
    command = ["kuntur", "metrics", "--port", "0"]
    with subprocess.Popen(command, env=used_pool.environ, stdout=subprocess.PIPE, text=True) as server:
        try:
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with direct.open(server.stdout.readline().split()[1]) as answer:
                assert samples(answer.read().decode())["kuntur_ap_jobs", "held"] == 1
        finally:
            server.terminate()


def test_watching_starts_no_pool(personal):
    assert "No role is running" in personal.run("kuntur", "metrics", status=1).stderr


def test_no_role_loads_the_library_until_it_is_scraped():
    check = "import sys, kuntur.ap.shell, kuntur.cm.shell, kuntur.ep.shell; print(*sys.modules)"
    assert "prometheus_client" not in run("python", "-c", check).stdout


def test_prometheus_and_adstash_reach_a_machine_that_only_dials_out():
    """With the manual's own configuration."""
    prometheus, promtool = Path(require("prometheus")), require("promtool")
    with Site() as site:
        head = site.host("head").init("--no-ep")
        site.host("worker", "NUM_CPUS = 3").join(head, "ep").block_inbound()
        head.alice.submit("executable = /bin/true\ntransfer_executable = false\nlog = log\nqueue")
        head.alice.finish("log")

        folder = head.path("/etc/prometheus")
        folder.mkdir(exist_ok=True)
        (folder / "kuntur.token").write_text(head.token("prometheus@monitoring", "READ"))
        (folder / "kuntur-ca.pem").write_text(head.path("/var/lib/kuntur/identity/home/ca.pem").read_text())
        config = manual.example(PAGE, "scrape_configs")
        config = config.replace("head.example:9618", f"{head.address}:{PORT}")
        (folder / "prometheus.yml").write_text(f"global: {{scrape_interval: 2s}}\n{config}")
        options = ["--config.file=/etc/prometheus/prometheus.yml", "--web.listen-address=127.0.0.1:9090"]
        head.root.run("sh", "-c", '"$@" >prometheus.log 2>&1 &', "sh", prometheus, *options)

        def ask(query):
            said = head.root.output(promtool, "query", "instant", "http://127.0.0.1:9090", query, status=None)
            return sorted(line.partition(" @")[0] for line in said.splitlines())

        roles = [("head", "ap"), ("head", "cm"), ("worker", "ep")]
        everyone = [f'{{instance="{machine}", role="{role}"}} => 1' for machine, role in roles]
        wait_until(lambda: ask("sum by (instance, role) (up)") == everyone, 90, lambda: str(ask("up")))
        assert ask("sum(kuntur_ep_cpus)") == ask("sum(kuntur_cm_cpus)") == ["{} => 3"]

        export = ["--standalone", "--interface=jsonfile", "--checkpoint_file=saved"]
        said = head.bob.run("condor_adstash", *export, "--schedd_history", "--startd_history").stderr
        assert "1 records of the schedd history of head" in said
        assert "1 records of the startd history of worker" in said
