"""What recording costs, beside no recording, TORCH_TRACE and TORCH_LOGS=+dynamic.

python -m benchmarks.recording [ROUNDS [WORKLOAD...]]
"""

import runpy
import shutil
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.measuring import ROOT, SHAPEDIAG, run, table, tlparse_seconds
from shapediag_proto.tracefile import Trace

WORKLOADS = ("llama_generate", "botnet", "inductor_training")
TURNS = 10
MODES = ("plain", "shapediag", "TORCH_TRACE", "TORCH_LOGS")


def compile_once(workload, trace):
    """Print the CPU seconds from the start of the first compile to the end of the workload."""
    import torch._dynamo

    from shapediag_server.probe import Recorder

    starts = []
    torch._dynamo.callback_handler.register_start_callback(lambda *_: starts.append(time.process_time()))
    recorder = Recorder(trace)
    if trace:
        recorder.start()
    runpy.run_path(str(ROOT / "benchmarks" / "workloads" / f"{workload}.py"))
    recorder.stop()
    print(time.process_time() - starts[0])


def measure(workload, mode, folder):
    if mode == "TORCH_TRACE":
        shutil.rmtree(folder / "logs", ignore_errors=True)
    # Compiled C++ is kept between runs, so that the C++ compiler's time does not hide the recorder's.
    env = {
        "TORCHINDUCTOR_CACHE_DIR": str(folder / "cache"),
        "TORCHINDUCTOR_FX_GRAPH_CACHE": "0",
        "TORCHINDUCTOR_AUTOGRAD_CACHE": "0",
        "OMP_NUM_THREADS": "1",
    }
    env |= {"TORCH_TRACE": {mode: str(folder / "logs")}, "TORCH_LOGS": {mode: "+dynamic"}}.get(mode, {})
    trace = folder / f"{workload}.sdtrace" if mode == "shapediag" else ""
    with (folder / f"{mode}.txt").open("w") as log:
        return float(
            run(sys.executable, "-m", __spec__.name, "--once", workload, trace, env=env, stderr=log).output
        )


def share_in_hooks(path):
    """By the recorder's own clock, against the time that the compiles took in the same run."""
    trace = Trace.open(path)
    return trace.record.end.recorder_ns / sum(
        event.compile_end.elapsed_ns for _, event in trace.events("compile_end")
    )


def main(rounds, workloads):
    times, sizes = [], []
    for workload in workloads:
        with tempfile.TemporaryDirectory() as scratch:
            folder, seconds, inside = Path(scratch), {mode: [] for mode in MODES}, []
            trace = folder / f"{workload}.sdtrace"
            if "inductor" in workload:
                measure(workload, "plain", folder)
            for number in range(rounds):
                for mode in MODES[number % 4 :] + MODES[: number % 4]:
                    seconds[mode].append(measure(workload, mode, folder))
                inside.append(share_in_hooks(trace))
            plain = median(seconds["plain"])
            spread = f"{(max(seconds['plain']) - min(seconds['plain'])) / plain:.0%}"
            ratios = [f"{median(seconds[mode]) / plain:.2f}x" for mode in MODES[1:]]
            times.append([workload, f"{plain:.1f} s", spread, f"{median(inside):.1%}", *ratios])

            (log,) = (folder / "logs").iterdir()
            size, theirs = trace.stat().st_size, log.stat().st_size
            # In turns, so that a slow spell of the machine falls on both.
            turns = [
                (run(*SHAPEDIAG, "show", trace).wall, tlparse_seconds(log, folder)) for _ in range(TURNS)
            ]
            show, page = (f"{min(each):.2f} s" for each in zip(*turns, strict=True))
            kilobytes = [
                f"{each / 1000:,.0f} KB"
                for each in (size, theirs, (folder / "TORCH_LOGS.txt").stat().st_size)
            ]
            sizes.append([workload, *kilobytes, f"1/{theirs / size:.0f}", show, page])
    table(
        f"Compile CPU time, median of {rounds}",
        ["Workload", "Plain", "Its spread", "In hooks", *MODES[1:]],
        times,
    )
    table(
        "Size, and time to read",
        ["Workload", "Trace", *MODES[2:], "Trace to TORCH_TRACE", "show", "tlparse"],
        sizes,
    )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--once"]:
        compile_once(*sys.argv[2:])
    else:
        main(int(sys.argv[1]) if sys.argv[1:] else 3, sys.argv[2:] or WORKLOADS)
