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

# Its statements have many spellings, and only the longest edit, which does without the cache, helps.
PROGRAM = """\
import torch
from torch import nn

class Mixer(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.mix = nn.Embedding(100, 16), nn.Linear(16, 16)
        self.masks = {}

    def forward(self, ids):
        x = self.embed(ids[:, 1:]).transpose(0, 1).reshape(-1, ids.shape[0], 16)[1:].transpose(0, 1)
        heads = self.mix(x[:, :-1]).view(ids.shape[0], -1, 4, 4).transpose(1, 2)[:, :, 1:].roll(1, 2)
        key = f"{heads[:, :, 1:].flatten(0, 1).shape[1] + 1} of {x[:, :-1].reshape(-1, 16)[:, :8].shape[1]}"
        if key not in self.masks:
            self.masks[key] = torch.ones(heads.shape[2], heads.shape[2]).tril()
        return (heads @ heads.transpose(2, 3) * self.masks[key]).sum((1, 2, 3))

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
