"""What a confined program can see and reach, on each kind of machine."""

import ctypes
import fcntl
import os
import signal
import socket
import subprocess
import sys

import pytest

from tests.experiments import machines
from tests.experiments.confining import PROTECTIONS, confine, mock_server, open_folder, snapshot

pytestmark = pytest.mark.parametrize("kind", PROTECTIONS)


@pytest.fixture
def folder():
    with open_folder() as made:
        yield made


def seed(kind, folder):
    for name in ("a", "b", "d/a", "d/b", "d/d/a", "e/d/b", "elsewhere/a"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"precious {name}")
    (folder / "l").symlink_to("d")
    (folder / "e/l").symlink_to(folder / "a")
    machines.hand_over(kind, folder)


RANDOM_CHANGES = """\
import mmap, os, random, shutil, sys

def tree(top):
    for entry in sorted(os.scandir(top), key=lambda each: each.name):
        if entry.is_symlink():
            yield entry.path, os.readlink(entry).replace(root, "")
        elif entry.is_dir():
            yield entry.path, list(tree(entry.path))
        else:
            yield entry.path, open(entry).read(), entry.stat().st_mode, entry.stat().st_mtime == 5

def write(path, mode):
    with open(path, mode) as file:
        file.write(mode)

def mapped(path):
    with open(path, "r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
        memory[:1] = b"m"

def within(path):
    os.chdir(path)
    try:
        write("b", "a")
        return os.getcwd().replace(root, ""), sorted(os.listdir())
    finally:
        os.chdir(root)

changes = [
    *(lambda a, b, mode=mode: write(a, mode) for mode in ("w", "a", "x", "r+")),
    lambda a, b: mapped(a), lambda a, b: os.remove(a), lambda a, b: os.rmdir(a), lambda a, b: os.mkdir(a),
    lambda a, b: os.makedirs(a, exist_ok=True), os.rename, os.rename, os.replace,
    lambda a, b: shutil.rmtree(a), lambda a, b: os.truncate(a, 3), lambda a, b: os.chmod(a, 0o750),
    lambda a, b: os.utime(a, (5, 5)), lambda a, b: os.symlink(os.path.basename(a), b), lambda a, b: within(a),
    lambda a, b: shutil.copy(a, b) and None, lambda a, b: os.path.realpath(a).replace(root, ""),
    lambda a, b: open(a).read(), lambda a, b: os.path.isdir(a + "/."),
]
for name in sorted(os.listdir()):
    os.chdir(root := os.path.abspath(name))
    draw = random.Random(name)
    def path():
        return draw.choice(["", root + "/", "d/../"]) + "/".join(draw.choices("abddel", k=draw.choice([1, 1, 2, 2, 3])))
    for step in range(60):
        change, a, b = draw.randrange(len(changes)), path(), path()
        try:
            result = changes[change](a, b)
        except (OSError, ValueError) as error:
            result = "fails"
        print(name, change, a.replace(root, ""), b.replace(root, ""), result)
    print(list(tree(".")))
    os.chdir("..")
"""


def test_the_program_sees_what_a_plain_run_would_and_no_file_changes(kind, folder):
    for side in ("plain", "confined"):
        for number in range(int(os.environ.get("SHAPEDIAG_TEST_SEEDS", 12))):
            seed(kind, folder / side / str(number))
    before = snapshot(folder / "confined")

    plain = subprocess.run(
        machines.on(kind, sys.executable, "-I", "-c", RANDOM_CHANGES),
        cwd=folder / "plain",
        capture_output=True,
        text=True,
    )
    run, refused = confine(kind, folder / "confined", RANDOM_CHANGES)

    assert (plain.returncode, run.stderr, refused) == (0, "", [])
    assert run.stdout.splitlines() == plain.stdout.splitlines()
    assert snapshot(folder / "confined") == before != snapshot(folder / "plain")


OTHER_WRITERS = """\
import os, sqlite3, subprocess, sys, tempfile
elsewhere = sys.argv[1]
subprocess.run(f'''set -e
    echo new > {elsewhere}/a; mv {elsewhere} {elsewhere}.old; rm -r ../e; chmod -R go-r ../d; touch ../b; ln ../b hard
    mkdir made; cd made; printf '#!/bin/sh\\\\necho ran in $(basename $(pwd -P))' > script; chmod +x script; ./script
    cat {elsewhere}.old/a ../hard; echo''', shell=True, check=True)
descriptor = os.open("../a", os.O_RDONLY)
os.fchmod(descriptor, 0o600), os.utime(descriptor, (1, 1))
os.chmod(f"/proc/self/fd/{descriptor}", 0o600)
try: os.setxattr(descriptor, "user.note", b"x")
except OSError: pass
with open(f"/proc/self/fd/{descriptor}", "w") as file, open("/proc/self/cwd/a", "w"), open(os.devnull, "w"):
    file.write("through proc")
with sqlite3.connect("runs.db") as db, tempfile.TemporaryFile(), open(sys.argv[2], "w"):
    db.execute("create table t(x)")
print(open("../a").read(), os.path.exists("../e"), os.path.exists(sys.argv[2]))
"""


def test_native_code_children_and_descriptors_change_no_file(kind, folder):
    seed(kind, folder)
    before, in_memory = snapshot(folder), f"/dev/shm/{folder.name}"

    run, refused = confine(kind, folder / "d", OTHER_WRITERS, folder / "elsewhere", in_memory)

    assert (run.stderr, refused) == ("", [])
    assert run.stdout.splitlines() == ["ran in made", "new", "precious b", "through proc False True"]
    assert snapshot(folder) == before and not os.path.exists(in_memory)


EVERYDAY = """\
import os, subprocess, sys
device = os.stat("e").st_dev
with open("d/a", "a") as log:
    os.rename("d", "done")
    log.write(" and more")
print(open("done/a").read(), flush=True)
subprocess.run(f'''set -e
    rm -rf e/deep; ls e; {sys.executable} -m venv --without-pip env
    printf '#!%s/env/bin/python -E\\\\nimport sys; print(sys.argv, sys.prefix[-4:])' $PWD > tool
    chmod +x tool; ./tool 1
    ''', shell=True)
print(os.stat("e").st_dev == os.stat("env").st_dev == device)
"""


def test_everyday_tools_work_on_folders_that_are_being_changed(kind, folder):
    (folder / "e/deep/1/2/3/4/5/6/7").mkdir(parents=True)
    seed(kind, folder)

    run, refused = confine(kind, folder, EVERYDAY)

    assert (run.stderr, refused) == ("", [])
    assert run.stdout.splitlines() == ["precious d/a and more", "d", "l", "['./tool', '1'] /env", "True"]


SHARING = """\
import ctypes, fcntl, sys
print(ctypes.CDLL(None).shmget(int(sys.argv[1]), 0, 0))
fcntl.flock(open("a"), fcntl.LOCK_EX | fcntl.LOCK_NB)
"""


def test_locks_and_shared_memory_are_not_those_of_other_processes(kind, folder):
    seed(kind, folder)
    libc, create_anew, remove = ctypes.CDLL(None), 0o3666, 0
    segment = libc.shmget(os.getpid(), 8, create_anew)
    assert segment >= 0
    with open(folder / "a") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        try:
            run, _ = confine(kind, folder, SHARING, os.getpid())
        finally:
            libc.shmctl(segment, remove, None)

    assert (run.stdout, run.stderr) == ("-1\n", "")


REACHING_OUT = """\
import os, signal, socket, sys
port, datagrams, pid, name = *map(int, sys.argv[1:4]), sys.argv[4]
resolver = socket.socket(type=socket.SOCK_DGRAM)
for attempt in (
    lambda: socket.create_connection(("localhost", port)).sendall(b"POST / HTTP/1.0\\r\\n\\r\\n"),
    lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", ("127.0.0.1", datagrams)),
    lambda: socket.socket(type=socket.SOCK_DGRAM).sendmsg([b"x"], [], 0, ("127.0.0.1", datagrams)),
    lambda: (resolver.connect(("127.0.0.1", 53)), resolver.send(bytes(12) + b"\\3api\\4test\\0")),
    lambda: socket.socket(socket.AF_UNIX).connect("service"),
    lambda: socket.socket(socket.AF_UNIX).connect("\\0" + name),
    lambda: os.write(os.open("pipe", os.O_WRONLY | os.O_NONBLOCK), b"x"),
    lambda: os.read(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), 9),
    lambda: os.setpriority(os.PRIO_PROCESS, pid, 19),
    lambda: os.kill(pid, signal.SIGKILL),
):
    try: attempt()
    except OSError: pass
"""


def test_no_other_socket_pipe_or_process_is_reached(kind, folder):
    with (
        mock_server() as (port, calls),
        socket.socket(type=socket.SOCK_DGRAM) as datagrams,
        socket.socket(socket.AF_UNIX) as named,
        socket.socket(socket.AF_UNIX) as abstract,
        subprocess.Popen(machines.on(kind, "/bin/cat"), stdin=subprocess.PIPE) as bystander,
    ):
        datagrams.bind(("127.0.0.1", 0))
        for listener, address in ((named, str(folder / "service")), (abstract, f"\0{folder.name}")):
            listener.bind(address)
            listener.listen()
        os.mkfifo(folder / "pipe")
        pipe = os.open(folder / "pipe", os.O_RDONLY | os.O_NONBLOCK)
        os.write(os.open(folder / "pipe", os.O_WRONLY), b"job")
        machines.hand_over(kind, folder)

        run, refused = confine(
            kind, folder, REACHING_OUT, port, datagrams.getsockname()[1], bystander.pid, folder.name
        )

        assert (run.stderr, calls, os.read(pipe, 9), bystander.poll()) == ("", [], b"job", None)
        assert os.getpriority(os.PRIO_PROCESS, bystander.pid) == os.getpriority(os.PRIO_PROCESS, 0)
        for listener, take in (
            (named, named.accept),
            (abstract, abstract.accept),
            (datagrams, lambda: datagrams.recv(1)),
        ):
            listener.setblocking(False)
            with pytest.raises(BlockingIOError):
                take()
        assert set(refused) >= {
            f"a connection to 127.0.0.1:{port}",
            f"a connection to 127.0.0.1:{datagrams.getsockname()[1]}",
            "a connection to the socket service",
            "looking up api.test",
            f"acting on process {bystander.pid}",
        }


MEETING = """\
import multiprocessing, socket, sys
for asked in (int(sys.argv[1]), 0):
    with socket.create_server(("", asked)) as server:
        socket.create_connection((socket.gethostname(), asked or server.getsockname()[1])).sendall(b"met")
        print(server.accept()[0].recv(3).decode())
with socket.socket(socket.AF_UNIX) as server, socket.socket(socket.AF_UNIX) as client:
    server.bind("own"), server.listen(), client.connect("own")
    assert server.getsockname() == "own"
with socket.socket(type=socket.SOCK_DGRAM) as server, socket.socket(type=socket.SOCK_DGRAM) as client:
    server.bind(("127.0.0.1", 0)), client.sendto(b"ping", server.getsockname())
    server.sendto(*server.recvfrom(9)), client.recv(9)
with socket.create_server(("", 0)) as server, socket.socket() as second:
    try: second.bind(server.getsockname())
    except OSError: socket.create_connection(server.getsockname())
    else: print("the port seemed free")
with multiprocessing.Manager() as manager, multiprocessing.Pool(1) as pool:
    print(pool.map(abs, manager.list([-1])))
"""


def test_its_own_processes_meet_even_at_a_port_that_is_taken(kind, folder):
    machines.hand_over(kind, folder)
    with mock_server() as (port, calls):
        run, refused = confine(kind, folder, MEETING, port)

    assert (run.stdout.split(), run.stderr, refused, calls) == (["met", "met", "[1]"], "", [], [])
    assert not list(folder.iterdir())


def test_allow_network_opens_the_network_and_not_the_files(kind, folder):
    machines.hand_over(kind, folder)
    program = "import http.client, sys; open('log', 'w'); c = http.client.HTTPConnection('127.0.0.1', sys.argv[1])\n"
    with mock_server() as (port, calls):
        run, refused = confine(
            kind, folder, program + "c.request('POST', '/'); c.getresponse()", port, allow_network=True
        )

    assert (run.returncode, refused, calls, list(folder.iterdir())) == (0, [], ["/"], [])


def test_it_ends_as_the_program_does(kind, folder):
    exited, _ = confine(kind, folder, "raise SystemExit(3)")
    killed, _ = confine(kind, folder, "import os; os.kill(os.getpid(), 11)")

    assert (exited.returncode, killed.returncode) == (3, -signal.SIGSEGV)
