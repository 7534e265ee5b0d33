"""What a failed assert_size_stride tells when it names no operator."""

from __future__ import annotations

from shapediag_server.analysis.findings.diagnosis import Inference, Part
from shapediag_server.analysis.findings.pasted.violations import Details
from shapediag_server.analysis.findings.suggestions import Advice, Inquiry
from shapediag_server.torchtext.messages import clues
from shapediag_server.torchtext.messages.classify import Located


def layout_details(error: Located) -> Details:
    name = clues.checked_input(error)
    if not name and "operator" in error.match.groups:
        return Details()
    if not name:
        advice = Inquiry(
            "compare its fake and real kernels with torch.library.opcheck",
            when="if the graph has a custom operator",
        )
        return Details(["the text does not show what made this tensor", advice], is_unusual=True)
    parts: list[Part] = [
        f"the tensor is {name}, an input of the graph, so no fake kernel in the graph made it"
    ]
    if name.startswith("tangents"):
        parts += [
            "probably: the backward got a gradient whose layout is not that of the traced result",
            Inquiry("check the gradients that hooks and custom backwards return after this graph"),
        ]
    else:
        parts += [
            "probably: the graph ran without a guard on this tensor, since guards were skipped or filtered,"
            " a cache returned another graph, or a weight was replaced after compiling",
            Advice("compile after the weights have their final sizes, and keep every guard"),
            Inquiry("run with TORCHINDUCTOR_FORCE_DISABLE_CACHES=1", when="to rule out the cache"),
        ]
    return Details(
        [parts, Inference("the text does not show how the tensor got past the guards")], is_unusual=True
    )
