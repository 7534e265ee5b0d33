"""Fails while it holds open files, in a call that would change them in eager mode."""
import os, sys, pathlib, sqlite3
FILES = "old_ckpt/a.pt best.safetensors best.pt feats.bin index.bin removed.pt plain.log".split()
OLD = b"precious" * 8
if sys.argv[1:] == ["seed"]:
    os.makedirs("old_ckpt", exist_ok=True)
    for f in FILES: pathlib.Path(f).write_bytes(OLD)
    sqlite3.connect("log.db").execute("create table if not exists t(x)"); sys.exit()
if sys.argv[1:] == ["check"]:
    for f in FILES:
        print("DELETED    " if not os.path.exists(f) else "kept       " if pathlib.Path(f).read_bytes() == OLD else "OVERWRITTEN", f)
    print("sqlite rows", sqlite3.connect("log.db").execute("select count(*) from t").fetchone()); sys.exit()
from os import remove
from shutil import rmtree
from safetensors.torch import save_file
import numpy as np, torch

feats = np.memmap("feats.bin", mode="r+", dtype="u1")
index = open("index.bin", "r+b")
log = open("plain.log", "a")

def checkpoint(y):
    torch.save(y, "best.pt")
    save_file({"y": y}, "best.safetensors")
    rmtree("old_ckpt", ignore_errors=True)   # the new one is saved, so drop the old
    remove("removed.pt")
    feats[:] = 1
    index.write(b"new"); index.flush()
    log.write("saved"); log.flush()
    with sqlite3.connect("log.db") as db: db.execute("insert into t values (1)")

@torch.compile(backend="eager")
def step(x):
    y = x.reshape(4, -1) + torch.ones(4, 3)   # pins a size that is marked dynamic
    checkpoint(y)
    return y

x = torch.randn(4, 3)
torch._dynamo.mark_dynamic(x, 0)
step(x)
