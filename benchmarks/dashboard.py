#!/usr/bin/env python3
"""Time the dashboard's pages in Chromium, with a large queue and a history of the same size.

kuntur pool exec python benchmarks/dashboard.py [JOBS]
"""

import shutil
import subprocess
import sys
import time
from urllib.parse import quote

from playwright.sync_api import sync_playwright


def submit(count: int) -> str:
    description = f"executable = /bin/true\narguments = s$(Process).fq\nrequest_memory = 100TB\nqueue {count}"
    return subprocess.check_output(["condor_submit", "-terse"], input=description, text=True).split(".")[0]


def main(jobs: int = 100_000) -> None:
    subprocess.run(["condor_rm", submit(jobs)], check=True, stdout=subprocess.DEVNULL)
    while subprocess.check_output(["condor_q", "-limit", "1", "-af", "ProcId"]).strip():
        time.sleep(0.5)
    cluster = submit(jobs)
    paths = (
        "", "jobs", f"jobs?tab=idle&start={jobs - 50}", f"jobs?q=s{jobs - 1}.fq",
        f"jobs?q={quote('ProcId % 1000 == 7')}", "jobs?tab=finished", "jobs?tab=finished&q=absent",
        f"jobs/{cluster}.{jobs - 1}", "dags", "dags?tab=finished", "machines", "shares", "annexes",
    )  # fmt: skip
    command = ["kuntur", "dashboard", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as dashboard, sync_playwright() as tool:
        try:
            assert dashboard.stdout
            page = tool.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            link = next(line.strip() for line in dashboard.stdout if "http://" in line)
            root = link.partition("/login")[0] + page.request.get(link, max_redirects=0).headers["location"]
            page.goto(f"{root}submit")
            print("Seconds until the load event, on each of three visits")
            for path in paths:
                times = []
                for _ in range(3):
                    answer = page.goto(root + path)
                    assert answer and answer.ok
                    times.append(
                        page.evaluate("performance.getEntriesByType('navigation')[0].loadEventStart")
                    )
                print(*(f"{ms / 1000:5.2f}" for ms in times), f" /{path}", flush=True)
        finally:
            dashboard.terminate()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
