"""What screening an edit costs against a whole run, and how often a long search runs the program's set-up."""

import contextlib
import tempfile
import time
from pathlib import Path
from statistics import median

import shapediag
from benchmarks.measuring import table
from shapediag_proto.v1 import job_pb2
from shapediag_server.experiments.screening import Differs, Screens
from shapediag_server.repairs.candidates import Candidates
from tests.repairs.trying import trials_of

# Its statements have many spellings, and only the longest edit, which does without unfold, helps.
PROGRAM = """\
import torch
from torch import nn

class Mixer(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.mix = nn.Embedding(100, 16), nn.Linear(16, 16)

    def forward(self, ids):
        x = self.mix(self.embed(ids))
        return (
            (x[:, 1:] * x[:, :-1])[:, 1:] + (x[:, 2:] - x[:, :-2]).roll(1, 1) + x[:, 1:-1].flip(1)
            + x[:, :1].expand_as(x[:, 2:]) * x[:, -1:].reshape(-1, 1, 16) + x[:1, 2:] + x[:, 2:, :1]
            + x.unfold(1, ids.shape[1] - 2, 1).sum(1).transpose(1, 2)
        )

batches = [torch.randint(100, (3, length)) for length in (9, 12, 17)]
model = torch.compile(Mixer(), backend="eager", dynamic=True)
for batch in batches:
    model(batch)
"""
EDITS = 40


def screening_seconds(script):
    with trials_of(script, fix=job_pb2.FixTask(max_trials=EDITS)) as (_, run):
        screens, seconds = Screens(run), []
        assert screens.unchanged
        for _, edit in Candidates("", general_only=True).others(run, screens, has_fix=False):
            began = time.perf_counter()
            with contextlib.suppress(Differs):
                if found := screens.screen(run.files.but(edit.files)):
                    assert found.diagnoses is not None
                    seconds.append(time.perf_counter() - began)
            if len(seconds) == EDITS:
                break
        return run.elapsed, seconds


def main():
    with tempfile.TemporaryDirectory() as folder:
        (script := Path(folder, "main.py")).write_text(PROGRAM)
        whole, seconds = screening_seconds(script)
        repair = shapediag.fix(script)
    each = median(seconds)
    table(
        f"Screening, median of {len(seconds)} edits",
        ["Whole run", "One screening", "Ratio"],
        [[f"{whole:.1f} s", f"{each:.2f} s", f"{each / whole:.2f}"]],
    )
    fixes = "; ".join(step.change for fix in repair.fixes for step in fix.steps)
    table(
        "The search",
        ["Edits screened", "Runs of the set-up", "Fix"],
        [[repair.screened, repair.trials, fixes]],
    )


if __name__ == "__main__":
    main()
