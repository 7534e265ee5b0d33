"""Posts to a server, adds rows to a database and starts a process, also from inside the compiled call."""
import sqlite3, subprocess, urllib.request
db = sqlite3.connect("runs.db", isolation_level=None); db.execute("pragma synchronous=off"); db.execute("create table if not exists t(kind)")
import torch
direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
def post(path): direct.open(f"http://127.0.0.1:{open('port').read()}/{path}", b"").close()

@torch.compiler.disable
def log_metric():
    db.execute("insert into t values ('in_forward')"); post("in_forward")

def forward(x):
    y = x * 2
    log_metric()
    return y.sum(1)
model = torch.compile(forward, backend="eager")

def serve(n):
    model(torch.randn(n, 3))
    db.execute("insert into t values ('step')"); post("step"); open("requests.log", "a").write(f"{n}\n")

if __name__ == "__main__":
    post("started")
    for n in (4, 5, 6, 7): serve(n)
    subprocess.run("echo uploaded >> sub.txt", shell=True); post("finished")
