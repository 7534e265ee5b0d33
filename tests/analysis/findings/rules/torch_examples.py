"""Exports torch's own ExportDB examples, or a sample of each OpInfo, with every size dynamic.

python -m tests.analysis.findings.rules.torch_examples FOLDER exportdb|opinfo [SAMPLES]

Each export that fails leaves its trace in FOLDER.
"""

import itertools
import sys
import tempfile
import warnings
from pathlib import Path

import torch
from torch.export import Dim
from torch.utils import _pytree as pytree

from shapediag_server.probe import Recorder
from shapediag_server.worker.experiment.retry import Reruns


class Operator(torch.nn.Module):
    def __init__(self, op, leaves, spec):
        super().__init__()
        self.call, self.spec = op.op, spec
        self.fixed = [None if _is_tensor(each) else [each] for each in leaves]

    def forward(self, tensors):
        given = iter(tensors)
        leaves = [each[0] if each else next(given) for each in self.fixed]
        args, kwargs = pytree.tree_unflatten(leaves, self.spec)
        return self.call(*args, **kwargs)


def _is_tensor(value):
    return isinstance(value, torch.Tensor)


def exportdb(_):
    from torch._export.db.examples import all_examples

    for name, case in all_examples().items():
        yield name, case.model, case.example_args, case.example_kwargs


def opinfo(samples):
    from torch.testing._internal.common_methods_invocations import op_db

    for op in (each for each in op_db if torch.float32 in each.supported_dtypes("cpu")):
        flat = [
            pytree.tree_flatten(((each.input, *each.args), each.kwargs))
            for each in itertools.islice(op.sample_inputs("cpu", torch.float32), 8)
        ]
        # Those with the most sizes that can be dynamic.
        flat.sort(
            key=lambda pair: -sum(size > 1 for each in filter(_is_tensor, pair[0]) for size in each.shape)
        )
        for number, (leaves, spec) in enumerate(flat[:samples]):
            tensors = list(filter(_is_tensor, leaves))
            if all(each.layout == torch.strided for each in tensors):
                yield f"{op.full_name}.{number}", Operator(op, leaves, spec), (tensors,), {}


def _dynamic(value):
    return (
        {index: Dim.DYNAMIC for index, size in enumerate(value.shape) if size > 1}
        if _is_tensor(value)
        else None
    )


def main(folder, which, samples="1"):
    warnings.simplefilter("ignore")
    count = 0
    for name, model, args, kwargs in {"exportdb": exportdb, "opinfo": opinfo}[which](int(samples)):
        shapes = torch.export.ShapesCollection()
        for each in filter(_is_tensor, pytree.tree_leaves((args, kwargs))):
            shapes[each] = _dynamic(each)
        recorder, failure = Recorder(trace := Path(folder, f"{name}.sdtrace")), None
        recorder.start()
        try:
            torch.export.export(model, args, kwargs, dynamic_shapes=shapes)
        except Exception as error:
            failure = error
        recorder.stop(failure)
        count += 1
        if failure is None:
            trace.unlink()
            continue
        with tempfile.TemporaryDirectory() as scratch:
            Reruns(failure, recorder.circumstances, trace, Path(scratch)).make(60)
    print(count)


if __name__ == "__main__":
    main(*sys.argv[1:])
