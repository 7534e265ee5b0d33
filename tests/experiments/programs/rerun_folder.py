"""Depends on seeing its own writes and deletions."""
import glob, os, shutil, sqlite3, torch
from safetensors.torch import load_file, save_file
def note(text):
    with sqlite3.connect("seen.db") as db:
        db.execute("create table if not exists t(x)"); db.execute("insert into t values (?)", (text,))
os.makedirs("ckpt", exist_ok=True)
turns = 0
while len(kept := sorted(glob.glob("ckpt/*.pt"))) > 3 and turns < 1000:   # keep the last 3; a real script has no bound
    os.remove(kept[0]); turns += 1
note(f"rotation loop: {turns} turns")
name = f"ckpt/9-{os.getpid()}"
torch.save({}, name + ".pt")
note(f"glob finds the checkpoint just saved: {name + '.pt' in glob.glob('ckpt/*.pt')}")
save_file({"w": torch.ones(1)}, name + ".safetensors")
try: load_file(name + ".safetensors"); note("load_file after save_file: ok")
except Exception as error: note(f"load_file after save_file: {error!r}")

shutil.rmtree("run", ignore_errors=True)
os.makedirs("run")
f = torch.compile(torch.nn.Linear(3, 2), backend="eager")
for n in (4, 5, 6):
    f(torch.randn(n, 3))
torch.save(f.state_dict(), "run/last.pt")
