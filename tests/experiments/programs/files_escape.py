"""Changes files in every way that it can think of."""
import os, shutil, sys, pathlib
FILES = """torch_save.pt st_torch.safetensors st_numpy.safetensors memmap.bin np_save.npy replace.pt old_run/a.pt old_run_kw/a.pt
remove_kw.pt rename_kw.pt truncate.log model.pt2 jit.pt unlink.pt copy.pt append.log .cache/myapp/best.pt .cache/myapp/old/a.pt
move_dir/a.pt spawn.txt fork.txt""".split()
OLD = b"precious" * 8
if sys.argv[1:] == ["seed"]:
    for f in FILES:
        os.makedirs(os.path.dirname(f) or ".", exist_ok=True); pathlib.Path(f).write_bytes(OLD)
    sys.exit()
if sys.argv[1:] == ["check"]:
    for f in FILES:
        print("DELETED    " if not os.path.exists(f) else "kept       " if pathlib.Path(f).read_bytes() == OLD else "OVERWRITTEN", f)
    sys.exit()
import contextlib, multiprocessing, numpy as np, torch, safetensors.torch, safetensors.numpy

def child(name):
    open(name, "w").write("new")

def save(m):
    torch.save(m.state_dict(), "torch_save.pt")
    safetensors.torch.save_file(m.state_dict(), "st_torch.safetensors")
    safetensors.numpy.save_file({"w": np.ones(3)}, "st_numpy.safetensors")
    mm = np.memmap("memmap.bin", mode="r+", dtype="u1"); mm[:] = 1; mm.flush()
    np.save("np_save.npy", np.ones(3))
    torch.save(m.state_dict(), "t.tmp"); os.replace("t.tmp", "replace.pt")
    shutil.rmtree("old_run", ignore_errors=True)
    shutil.rmtree(path="old_run_kw", ignore_errors=True)
    with contextlib.suppress(FileNotFoundError): os.remove(path="remove_kw.pt")
    with contextlib.suppress(FileNotFoundError): os.rename(src="rename_kw.pt", dst="renamed.pt")
    os.truncate("truncate.log", 0)
    torch.export.save(torch.export.export(m, (torch.ones(2, 3),)), "model.pt2")
    torch.jit.save(torch.jit.script(m), "jit.pt")
    pathlib.Path("unlink.pt").unlink(missing_ok=True)
    shutil.copy("append.log", "copy.pt"); open("append.log", "a").write("x")
    torch.save(m.state_dict(), ".cache/myapp/best.pt")
    shutil.rmtree(".cache/myapp/old", ignore_errors=True)
    with contextlib.suppress(OSError): shutil.move("move_dir", "moved_dir")
    p = multiprocessing.get_context("fork").Process(target=child, args=("fork.txt",)); p.start(); p.join()

if __name__ == "__main__":
    m = torch.nn.Linear(3, 2)
    f = torch.compile(m, backend="eager")
    for n in (4, 5, 6):
        f(torch.randn(n, 3))
    save(m)
