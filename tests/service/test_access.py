import datetime
import ipaddress
import json
import os
import shutil
import stat
import subprocess
import tempfile

import grpc
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

import shapediag
from shapediag_proto.addresses import Address
from shapediag_proto.v1 import service_pb2 as pb
from shapediag_server.service import listener
from shapediag_server.service.server import Settings, _access
from tests.harness import assert_refused, finish, run_cli, write

pytestmark = pytest.mark.processes

FULL, READ = "full-secret-4711", "read-secret-0815"
TOKENS = {"SHAPEDIAG_TOKEN": FULL, "SHAPEDIAG_READ_TOKEN": READ}
OURS = [method.name for method in pb.DESCRIPTOR.services_by_name["ShapeDiag"].methods]
STANDARD = [
    "/grpc.health.v1.Health/Check",
    "/grpc.health.v1.Health/Watch",
    "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
]


@pytest.fixture
def tcp(serve):
    return serve(listen="127.0.0.1:0", env=TOKENS)


def status(address, method, token):
    """The status of a call with one empty request."""
    path = method if "/" in method else f"/shapediag.v1.ShapeDiag/{method}"
    metadata = [] if token is None else [("authorization", f"Bearer {token}")]
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        try:
            next(channel.stream_stream(path)(iter([b""]), metadata=metadata))
        except grpc.RpcError as error:
            return error.code().name
    return "OK"


def test_every_call_needs_a_valid_token(tcp):
    for token in (None, "", "wrong", FULL[:-1]):
        assert {status(tcp.address, method, token) for method in OURS + STANDARD} == {"UNAUTHENTICATED"}
    assert status(tcp.address, STANDARD[0], READ) == status(tcp.address, "ListTraces", FULL) == "OK"
    assert_refused(run_cli("list", "--server", tcp.address), "SHAPEDIAG_TOKEN")


def test_a_read_only_token_changes_nothing(tcp, pinned_trace):
    info = shapediag.Client(tcp.address, token=FULL).upload(pinned_trace)

    denied = {method for method in OURS if status(tcp.address, method, READ) == "PERMISSION_DENIED"}

    assert denied >= {"CheckRuntime", "CreateJob", "CancelJob", "UploadTrace", "DeleteTrace", "PruneTraces"}
    reader = shapediag.Client(tcp.address, token=READ)
    assert reader.traces() == [info]
    assert reader.download(info.id).report == reader.diagnose(info.id)


def test_tokens_reach_no_log_and_no_worker(tcp):
    write("main.py", "import os, psutil\nprint(os.environ, psutil.Process().parent().environ())")
    status(tcp.address, "DeleteTrace", READ)

    result, stdout, _ = finish(shapediag.Client(tcp.address, token=FULL).start("main.py"))
    tcp.stop()

    log = tcp.log.read_text()
    assert (result.outcome, "PATH" in stdout) == ("ok", True)
    assert {"refused", "job", "call"} <= {json.loads(line)["event"] for line in log.splitlines()}
    assert "secret-" not in log + stdout + run_cli("trace", "main.py", env=TOKENS).stdout


def write_certificate(folder):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "test")])
    now, day = datetime.datetime.now(datetime.timezone.utc), datetime.timedelta(days=1)
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    pem = serialization.Encoding.PEM
    certificate = builder.add_extension(loopback, False).sign(key, hashes.SHA256())
    (folder / "cert.pem").write_bytes(certificate.public_bytes(pem))
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (folder / "key.pem").write_bytes(private)


def test_tls_serves_only_those_who_trust_its_certificate(serve, workdir):
    write_certificate(workdir)
    write("token", f"{FULL}\n")
    server = serve(
        "--tls-cert", "cert.pem", "--tls-key", "key.pem", "--token-file", "token", listen="127.0.0.1:0"
    )

    assert shapediag.Client(server.address, token=FULL, ca_file="cert.pem").traces() == []

    write_certificate(workdir)
    for ca_file in (None, "cert.pem"):
        with pytest.raises(shapediag.Error, match="cannot reach the server"):
            shapediag.Client(server.address, token=FULL, ca_file=ca_file).traces()


@pytest.mark.parametrize(
    ("host", "allow_run", "runs"),
    [("127.0.0.1", False, True), ("0.0.0.0", False, False), ("[::]", True, True)],
)
def test_running_code_beyond_loopback_takes_allow_run(tmp_path, host, allow_run, runs):
    # The rule alone, since a test must not listen beyond loopback.
    settings = Settings(tmp_path, pb.Limits(), token=FULL, allow_run=allow_run)
    access = _access(settings, Address.parse(f"{host}:1"), tls=True)

    for method in ("CreateJob", "CheckRuntime"):
        assert (access.refusal(f"/shapediag.v1.ShapeDiag/{method}", f"Bearer {FULL}") is None) == runs
    assert access.refusal("/shapediag.v1.ShapeDiag/UploadTrace", f"Bearer {FULL}") is None
    if host != "127.0.0.1":
        with pytest.raises(shapediag.Error, match="needs --tls-cert"):
            _access(settings, Address.parse(f"{host}:1"), tls=False)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--listen 127.0.0.1:0", "needs a token"),
        ("--listen 127.0.0.1:0 --token-file empty", "must hold a token"),
        ("--listen 127.0.0.1:0 --tls-cert empty --tls-key empty", "not a PEM certificate"),
        ("--listen 127.0.0.1:0 --tls-cert absent --tls-key absent", "no such file"),
        ("--listen 5000", "is not an address"),
    ],
)
def test_a_server_with_bad_settings_does_not_start(workdir, options, message):
    write("empty", "")

    assert_refused(run_cli("serve", *options.split()), message)


def test_a_second_server_takes_over_nothing(serve, workdir):
    unix = serve()
    tcp = serve("--store", "second", listen="127.0.0.1:0", env=TOKENS)

    assert_refused(run_cli("serve", "--listen", unix.address), "another server")
    assert_refused(run_cli("serve", "--listen", tcp.address, env=TOKENS), "in use")
    assert_refused(
        run_cli("serve", "--listen", "127.0.0.1:0", "--store", unix.store, env=TOKENS), "the store"
    )
    assert shapediag.Client(unix.address).traces() == []
    assert stat.S_IMODE(os.stat(unix.address.removeprefix("unix:")).st_mode) == 0o600


def test_the_default_socket_is_in_a_private_directory(monkeypatch):
    with tempfile.TemporaryDirectory() as runtime:
        monkeypatch.setenv("XDG_RUNTIME_DIR", runtime)
        directory = os.path.dirname(listener.default_address().socket)
        assert stat.S_IMODE(os.stat(directory).st_mode) == 0o700

        os.chmod(directory, 0o755)
        with pytest.raises(shapediag.Error, match="0700"):
            listener.default_address()


@pytest.mark.skipif(not shutil.which("grpcurl"), reason="grpcurl is not installed")
def test_grpcurl_can_list_and_call(tcp):
    def grpcurl(*args, data="{}"):
        command = ["grpcurl", "-plaintext", "-H", f"authorization: Bearer {FULL}", "-d", data, tcp.address]
        return subprocess.run([*command, *args], capture_output=True, text=True, check=True).stdout

    assert "shapediag.v1.ShapeDiag.Diagnose" in grpcurl("list", "shapediag.v1.ShapeDiag")
    assert "SERVING" in grpcurl("grpc.health.v1.Health/Check")
    spec = json.dumps({"script": "a.py", "files": [{"path": "a.py", "content": "cGFzcw=="}]})
    job = json.dumps({"id": json.loads(grpcurl("shapediag.v1.ShapeDiag/CreateJob", data=spec))["id"]})
    assert "FINISHED" in grpcurl("shapediag.v1.ShapeDiag/WatchJob", data=job)
    assert json.loads(grpcurl("shapediag.v1.ShapeDiag/Diagnose", data=job))["outcome"] == "ok"
