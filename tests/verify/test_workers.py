import os

from hornbeam.verify.workers import run_all


def test_a_quick_job_stays_in_this_process():
    assert dict(run_all(lambda job: os.getpid(), [1, 2, 3], 4, repr)) == dict.fromkeys([1, 2, 3], os.getpid())


def test_a_worker_that_dies_costs_only_its_job():
    jobs = ["__import__('time').sleep(0.6)", "1 + 1", "__import__('os')._exit(1)", "2 + 2", "3 + 3"]
    results = dict(run_all(eval, jobs, 2, lambda job: "crashed"))
    assert [results[job] for job in jobs] == [None, 2, "crashed", 4, 6]
