from support.site import Site


def stream(site, *lines, cores=4, seconds=100):
    """Small jobs that end at different times, so that no two cores come free together."""
    for _ in range(cores):
        site.submit("small", 200, *lines, seconds=seconds)
        site.wait(seconds / cores)
        site.edit("ceiling", "small", sum(site.running.values()) + 1)
    site.edit("ceiling", "small")


def busy(config="", *lines, machines=(4,)):
    site = Site(config, *machines)
    site.edit("ceiling", "small", 1)
    stream(site, *lines, cores=sum(machines))
    return site


def test_a_large_job_gets_through_a_stream_of_small_ones():
    site = busy()
    large = site.submit("large", 1, "request_cpus = 4", seconds=10)
    site.wait(110)
    assert "is draining to make room for it" in site.told(large)
    assert site.why("small")["cause"] == "draining_for_another"
    site.wait(100)
    assert site.started("large") and site.running == {"small": 4} and not site.evicted


def test_without_draining_it_starves():
    site = busy("NEGOTIATOR_DRAIN_FRACTION = 0")
    site.submit("large", 1, "request_cpus = 4")
    site.wait(1000)
    assert not site.started("large")


def test_one_machine_drains_and_only_as_far_as_needed():
    site = busy(machines=(4, 4))
    site.submit("large", 1, "request_cpus = 3")
    least = 8
    while not site.started("large"):
        least = min(least, site.running["small"])
        site.wait(1)
    assert least >= 5 and site.running == {"large": 1, "small": 5}


def test_jobs_that_will_end_in_time_fill_the_gap():
    site = Site("", 4)
    site.submit("long", 1, "+MaxWallTime = 1000", seconds=1000)
    site.submit("large", 1, "request_cpus = 4", seconds=500)
    site.submit("brief", 100, "+MaxWallTime = 100", seconds=90)
    site.wait(200)
    site.submit("unknown", 5)
    site.wait(500)
    assert site.running == {"long": 1, "brief": 3}
    site.wait(310)
    assert site.running == {"large": 1}
    assert site.started("large")[0] - site.started("long")[0] < 1001


def test_a_job_that_nothing_overtakes_holds_nobody_up():
    site = Site("", 4)
    site.submit("service", 1)
    site.submit("large", 1, "request_cpus = 4")
    site.wait(1000)
    site.submit("small", 1)
    assert site.running == {"service": 1, "small": 1}


def test_its_owner_can_send_a_job_past_it_and_removing_it_frees_the_machine():
    site = Site("", 4)
    site.submit("ann", 1, label="service")
    large = site.submit("ann", 1, "request_cpus = 4", label="large")
    site.submit("ann", 99, seconds=20, label="small")
    site.wait(200)
    site.submit("ann", 1, "priority = 1", label="urgent")
    assert site.running == {"service": 1, "urgent": 1}
    site.remove(large)
    assert site.running == {"service": 1, "urgent": 1, "small": 2}


def test_room_under_a_quota_is_kept_for_it_too():
    site = Site("GROUP_NAMES = lab\nGROUP_QUOTA_lab = 3", 8)
    for seconds in (70, 90, 110):
        site.submit("lab.small", 1, seconds=seconds)
    site.submit("lab.small", 99, seconds=100)
    site.submit("lab.large", 1, "request_cpus = 3")
    site.wait(300)
    assert site.running == {"lab.large": 1}
