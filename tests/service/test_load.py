"""A server under load, and a client whose server has stopped answering."""

import contextlib
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import psutil
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

import shapediag
from shapediag.backends.remote import Remote
from shapediag_proto.errors import Error
from shapediag_proto.v1 import service_pb2 as pb
from shapediag_server.jobs.events import EventLog
from shapediag_server.service.load import Abandoned, Load
from shapediag_server.symbolic.solving import Solver
from tests.harness import SLEEPER, eventually, first_line, write

pytestmark = pytest.mark.processes


@pytest.mark.slow
def test_hundreds_of_watchers_leave_room_for_health_and_cancelling(serve):
    server = serve()
    job = shapediag.Client(server.address).start(write("main.py", SLEEPER))
    remote = Remote(server.address, None, None)
    watches = [remote.stream("WatchJob", pb.WatchJobRequest(id=job.id), pb.JobEvent) for _ in range(300)]
    for watch in watches:
        next(watch)

    with grpc.insecure_channel(server.address) as channel:
        health = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
    job.cancel()

    assert health.status == health_pb2.HealthCheckResponse.SERVING
    assert {list(watch)[-1].job.state for watch in watches} == {pb.Job.CANCELLED}


@pytest.mark.parametrize("lossless", [False, True])
def test_idle_watchers_do_not_wake_each_other(lossless):
    log = EventLog(lossless)
    with ThreadPoolExecutor(3) as pool:
        watches = [pool.submit(list, log.follow(0)) for _ in range(3)]
        time.sleep(0.1)
        log.add(pb.JobEvent(job=pb.Job()), final=True)

    assert max(len(each.result()) for each in watches) < 10


@pytest.mark.slow
def test_a_request_past_the_limit_is_refused_by_name(serve):
    with pytest.raises(shapediag.Error, match="over the server's limit of 64 MiB"):
        shapediag.Client(serve().address).explain(b"x" * (65 << 20))


def test_past_each_limit_only_that_sort_of_call_is_refused():
    load = Load()
    with contextlib.ExitStack() as open_calls:
        for rpc, limit, words in (("WatchJob", 1000, "1,000 watchers"), ("Why", 256, "256 calls")):
            for _ in range(limit):
                open_calls.enter_context(load.admitted(rpc, lambda: True))
            with pytest.raises(Error, match=words):
                open_calls.enter_context(load.admitted(rpc, lambda: True))
        open_calls.enter_context(load.admitted("CancelJob", lambda: True))


def test_a_short_query_passes_endless_ones_which_stop_with_their_clients():
    load, gone, started = Load(), threading.Event(), threading.Semaphore(0)

    def ask(endless):
        with load.admitted("GetSizes", lambda: not gone.is_set()):
            Solver().find([], {})
            started.release()
            while endless:
                Solver().find([], {})

    with ThreadPoolExecutor(9) as pool:
        try:
            slow = [pool.submit(ask, True) for _ in range(8)]
            assert all(started.acquire(timeout=60) for _ in slow)
            pool.submit(ask, False).result(60)
        finally:
            gone.set()

    assert {type(each.exception()) for each in slow} == {Abandoned}


def test_waiting_does_not_use_up_the_solvers_time():
    solver = Solver(0.1)
    time.sleep(0.15)

    assert not solver.out_of_time


@pytest.mark.slow
def test_many_queries_at_once_get_the_answer_of_one_alone(serve, pinned_trace):
    client = shapediag.Client(serve().address)
    trace = client.upload(pinned_trace).id
    alone = client.sizes(trace, time_limit=0.2)

    with ThreadPoolExecutor(100) as pool:
        assert all(
            each == alone for each in pool.map(lambda _: client.sizes(trace, time_limit=0.2), range(100))
        )


@pytest.mark.slow
def test_a_frozen_server_is_given_up_on(serve):
    server = serve()
    client = shapediag.Client(server.address)
    first_line(job := client.start(write("main.py", SLEEPER)))

    server.process.send_signal(signal.SIGSTOP)
    eventually(lambda: psutil.Process(server.process.pid).status() == psutil.STATUS_STOPPED)
    with ThreadPoolExecutor(3) as pool:
        try:
            calls = [
                pool.submit(each) for each in (job.wait, client.traces, shapediag.Client(server.address).info)
            ]
            errors = [each.exception(120) for each in calls]
        finally:
            server.process.send_signal(signal.SIGCONT)

    assert [each.code for each in errors] == ["UNAVAILABLE"] * 3
    assert all("has not answered" in str(each) for each in errors), errors


@pytest.mark.slow
def test_a_long_silent_call_is_not(serve):
    client = shapediag.Client(serve().address)
    write("slow", "#!/bin/sh\nsleep 35\necho late >&2\n").chmod(0o755)

    assert "late" in client.check("./slow").problems[0]
