"""The pages in real Chromium, with a busy pool. With DASHBOARD_SCREENSHOTS=FOLDER they are saved there."""

import http.server
import os
import re
import socket
import threading

import pytest
from playwright.sync_api import expect, sync_playwright
from support.components import require
from support.dashboard import Dashboard

MARKUP = "<img src=x onerror=alert(1)><b>&amp;"
NEVER = "executable = /bin/true\nrequest_memory = 1TB\n"
DAG = """
    JOB fetch node.sub
    JOB check node.sub
    JOB report node.sub
    JOB long talk.sub
    VARS check code="3"
    PARENT fetch CHILD check long report
    PARENT check CHILD report
"""
SIZES = {"wide": {"width": 1280, "height": 800}, "phone": {"width": 360, "height": 740}}

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def busy(pool):
    """Cluster 1 runs, 2 waits, 3 is held, 4 has failed and 5 is a DAG."""
    pool.script("talk", f"printf '\\033[1m%s\\033[0m\\n10%%\\r99%%\\n\\377\\n' '{MARKUP}'; exec tail -F $1")
    pool.script("end", "echo bad header >&2; exit $1")
    talk = f"executable = talk\narguments = {pool.folder}/more\noutput = talk.$(Cluster).out\n"
    (pool.folder / "more").touch()
    (pool.folder / "talk.sub").write_text(f"{talk}queue")
    (pool.folder / "node.sub").write_text(
        "executable = end\narguments = $(code:0)\nerror = $(JOB).err\nqueue"
    )
    (pool.folder / "flow.dag").write_text(DAG)
    pool.submit(f"{talk}request_gpus = 1\naccounting_group = optics\nbatch_name = {MARKUP}\nqueue")
    pool.submit(f"{NEVER}arguments = sample$(Process).fq\nqueue 120")
    pool.run("condor_hold", pool.submit(f"{NEVER}queue"), "-reason", MARKUP)
    pool.submit("executable = end\narguments = 7\nerror = end.err\nlog = end.log\nqueue")
    pool.finish("end.log")
    pool.run("condor_submit_dag", "flow.dag")
    pool.becomes("1 1", "condor_q", "5.0", "-af", "DAG_NodesFailed", "DAG_JobsRunning")
    pool.submit('executable = /bin/true\n+ProjectName = "astro"\nlog = astro.log\nqueue')
    pool.finish("astro.log")
    pool.submit('executable = /bin/true\n+ProjectName = "neuro"\nrequest_memory = 2TB\nqueue 2')
    with socket.socket() as deaf:  # a pilot for a system that does not answer
        deaf.bind(("127.0.0.1", 0))
        resource = f"universe = grid\ngrid_resource = condor ce@site 127.0.0.1:{deaf.getsockname()[1]}\n"
        pool.submit(f'{resource}executable = /bin/true\n+AnnexName = "loan"\n+AnnexCredentialId = "1"\nqueue')
        pool.becomes("true", "condor_status", "-grid", "-af", "GridResourceUnavailableTime > 0")
        yield pool


@pytest.fixture(scope="module")
def browser():
    program = require("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def session(browser, busy):
    """A browser that has followed the link, and where the pages are."""
    with Dashboard(busy) as dashboard, browser.new_context() as context:
        with context.new_page() as page:
            page.goto(dashboard.link)
            root = page.url
        yield context, root


@pytest.fixture
def page(session):
    """No page may break its security policy, throw, or ask for anything from elsewhere."""
    context, root = session
    with context.new_page() as page:
        faults = []
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.on(
            "request", lambda it: it.url.startswith(("http://127.0.0.1:", "file:")) or faults.append(it.url)
        )
        page.visit = lambda path: page.goto(root + path)
        yield page
    assert not faults


def ids_on(page):
    return page.locator("tbody a").all_inner_texts()


PAGES = {
    "": ("Overview", "120 idle", MARKUP),
    "jobs": ("Jobs", "sample0.fq", MARKUP),
    "jobs?tab=finished": ("Jobs", "exited with 7"),
    "jobs/1.0": ("Job 1.0", "Attempt 1", MARKUP),
    "jobs/2.5": ("Job 2.5", "largest", "RequestMemory", "Waiting"),
    "jobs/4.0?stream=stderr": ("Job 4.0", "exited with 7", "bad header"),
    "dags": ("DAGs", "flow.dag", "1 done, 1 failed, 1 submitted, 1 futile"),
    "dags/5": ("DAG 5", "check failed", "bad header"),
    "machines": ("Machines", "2 of 4", "1 of 3"),
    "shares": ("Shares", "optics", "1 with a quota of 1"),
    "annexes": ("Annexes", "0 of 1 pilot attached", "unavailable", "condor ce@site"),
    "entry-point": ("Entry point", "Idle 2 glide-ins", "Finished 1 in 1 day", "astro"),
    "submit": ("Submit", "A submit file or a DAG"),
}


@pytest.mark.parametrize("path", PAGES)
def test_a_page_says_what_is_so_and_fits_every_screen(page, path):
    heading, *words = PAGES[path]
    assert page.visit(path).status == 200
    assert page.locator(".top [aria-current]").count() == (path != "submit")
    expect(page.locator("h1")).to_contain_text(heading)
    for each in words:
        expect(page.locator("main")).to_contain_text(each)
    assert page.locator("main img").count() == 0
    unnamed = "[...document.querySelectorAll('input:not([type=hidden]), textarea')]"
    assert page.evaluate(f"{unnamed}.filter(it => !it.labels.length && !it.ariaLabel).length") == 0
    backgrounds = set()
    for scheme, size in ((scheme, size) for scheme in ("light", "dark") for size in SIZES):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size(SIZES[size])
        assert page.evaluate("document.documentElement.scrollWidth") == SIZES[size]["width"]
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        if folder := os.environ.get("DASHBOARD_SCREENSHOTS"):
            name = re.sub(r"\W", "-", path) or "overview"
            page.screenshot(path=f"{folder}/{name}.{scheme}.{size}.png", full_page=True)
    assert len(backgrounds) == 2


def test_the_charts_know_what_happened_before_the_dashboard_started(page):
    page.visit("")
    expect(page.locator("#endings .legend li")).to_have_text(["succeeded", "failed"])
    expect(page.locator("a.tile", has_text="Finished")).to_contain_text("2 failed")
    page.get_by_role("link", name="7 days").click()
    expect(page.locator("#endings h2")).to_contain_text("per 2 h")


def test_a_machine_shows_who_has_its_gpus_and_slots(page):
    page.visit("machines")
    page.locator("tbody a").click()
    expect(page.locator("#gpus .badge")).to_have_text(["busy", "free", "free"])
    expect(page.locator("#gpus tbody tr").first).to_contain_text("Old")
    page.locator("#slots").get_by_role("link", name="1.0").click()
    expect(page.locator("h1")).to_contain_text("Job 1.0")


def test_a_dag_is_drawn_by_state_and_a_node_leads_to_its_job(page):
    page.visit("dags/5")
    tones = page.eval_on_selector_all(
        ".drawing a", "all => all.map(it => [it.querySelector('text').textContent, it.classList[0]])"
    )
    assert dict(tones) == {"fetch": "succeeded", "check": "failed", "long": "running", "report": "removed"}
    page.locator(".drawing a.failed").click()
    expect(page.locator("#reason")).to_contain_text("exited with 3")


def test_jobs_are_searched_and_paged_by_keyboard(page):
    page.visit("jobs")

    def search(text):
        page.keyboard.press("/")
        page.keyboard.type(text)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        return ids_on(page)

    assert search("SAMPLE119 true") == ["2.119"]
    assert search("ProcId > 117 && ClusterId == 2") == ["2.118", "2.119"]
    assert search("ProcId == (") == []
    expect(page.locator("main .notice")).to_be_visible()
    assert search("2") == [f"2.{proc}" for proc in range(50)]
    for first in (50, 100):
        page.get_by_role("link", name="Next").focus()
        with page.expect_navigation():
            page.keyboard.press("Enter")
        assert ids_on(page) == [f"2.{proc}" for proc in range(first, min(first + 50, 120))]


def test_output_arrives_without_disturbing_the_reader(page, busy):
    page.visit("jobs/1.0")
    output = page.locator("#output pre")
    assert output.inner_text().splitlines()[:3] == [MARKUP, "99%", "\ufffd"]
    page.locator("summary").click()
    with open(busy.folder / "more", "a") as more:
        more.write("step\n" * 100 + "converged\n")
    expect(output).to_contain_text("converged")
    assert page.evaluate("[document.activeElement.localName, document.querySelector('details').open]") == [
        "summary",
        True,
    ]
    assert output.evaluate("it => it.scrollTop > 0 && it.scrollTop + it.clientHeight >= it.scrollHeight - 1")


def test_submit_hold_release_and_remove(page, busy):
    page.visit("submit")
    page.get_by_label("description").fill(f"{NEVER}queue 1 2")
    page.get_by_role("button", name="Submit the description").click()
    expect(page.get_by_role("alert")).to_contain_text("line 3")
    expect(page.get_by_label("description")).to_have_value(f"{NEVER}queue 1 2")
    page.get_by_label("description").fill(f"{NEVER}queue 3")
    page.get_by_role("button", name="Submit the description").evaluate("it => (it.click(), it.click())")
    expect(page.get_by_role("status")).to_contain_text("3 job(s) submitted")
    first = ids_on(page)[0]

    expect(page.get_by_role("button", name="Hold")).to_be_disabled()
    page.get_by_label(f"Select {first}").press("Space")
    expect(page.locator("#pulse")).to_have_text("Paused")
    page.get_by_role("button", name="Hold").press("Enter")
    expect(page.get_by_role("status")).to_have_text("Held 1 job.")
    page.get_by_label("Select this page's jobs").check()
    page.get_by_role("button", name="Release").click()
    expect(page.get_by_role("status")).to_contain_text("Released 1 job. Left alone: 2")

    page.get_by_label("All of mine").check()
    page.once("dialog", lambda dialog: dialog.dismiss())
    page.get_by_role("button", name="Remove").click()
    assert busy.output("condor_q", first, "-af", "JobStatus") == "1"
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Remove").click()
    expect(page.get_by_role("status")).to_have_text("Removed 3 jobs.")
    assert len(busy.output("condor_q", "2", "-af", "ProcId").split()) == 120


def test_a_page_on_another_port_gets_no_cookie_and_changes_nothing(page, session, busy):
    """To a browser, that is the same site. This one even knows where the pages are."""
    fields = "<input name=job value=2.0><button name=action value=remove>"
    form = f"<form method=post action={session[1]}jobs>{fields}"
    cookies = []

    class Neighbour(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            cookies.append(self.headers["Cookie"])
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(form.encode())

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Neighbour) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{server.server_port}/")
        page.locator("button").click()
        expect(page.locator("h1")).to_have_text("Not allowed")
        server.shutdown()
    assert set(cookies) == {None}
    assert busy.output("condor_q", "2.0", "-af", "JobStatus") == "1"


def test_the_command_opens_a_browser_without_showing_it_the_link(browser, busy):
    busy.script("browser", 'echo "$1" >opening; mv opening opened')
    command = ["env", f"BROWSER={busy.folder}/browser", "kuntur", "dashboard"]
    with browser.new_context() as context:
        page = context.new_page()
        with Dashboard(busy, command) as dashboard:
            busy.becomes("opened", "ls", "opened")
            opened = (busy.folder / "opened").read_text().strip()
            assert dashboard.link.partition("key=")[2] not in opened
            assert os.stat(os.path.dirname(opened.removeprefix("file://"))).st_mode & 0o077 == 0
            page.goto(opened)
            expect(page.locator("h1")).to_contain_text("Overview")
        expect(page.get_by_role("alert")).to_contain_text("The dashboard does not answer")
        expect(page.locator("#pulse")).to_have_text("Stale")


def test_a_simulation_is_one_page_that_needs_nothing_else(page, busy):
    work = '{ user = "opt", waiting = 3, runtime = ["30m", "1h"], submit = "accounting_group = optics" }'
    (busy.folder / "w.toml").write_text(
        f'days = 0.2\nmachines = [{{ name = "n", cpus = 4 }}]\nwork = [{work}]'
    )
    for name, quota in (("<b>half", 2), ("all", 4)):
        (busy.folder / name).write_text(f"GROUP_NAMES = optics\nGROUP_QUOTA_optics = {quota}\n")
    busy.run("kuntur", "simulate", "w.toml", "-c", "<b>half", "-c", "all", "--html", "out.html")
    page.goto(f"file://{busy.folder}/out.html")
    expect(page.locator("h1")).to_contain_text("<b>half and all")
    utilization = page.locator(".tile", has_text="Utilization").locator("strong").all_inner_texts()
    assert [round(float(each.rstrip("%"))) for each in utilization] == [50, 100]
    expect(page.locator(".chart path")).to_have_count(4)
    assert page.locator(".chart path").first.evaluate("it => getComputedStyle(it).fill") != "rgb(0, 0, 0)"
