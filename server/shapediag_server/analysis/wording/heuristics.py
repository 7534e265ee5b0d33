"""What each of the backends' choices is called, and what it decides."""

from __future__ import annotations

from shapediag_server.analysis.model.heuristics import Heuristic
from shapediag_server.symbolic import show

WORDS = {
    "int32": (
        "32-bit indexing",
        "a Triton kernel indexes with int32 while its sizes and buffers fit in 2**31 - 1 elements, and else with int64",
    ),
    "split_int32": (
        "32-bit indexing of a split reduction",
        "Inductor split this reduction into {parts} parts, a number fixed by the first size that it saw,"
        " and indexes the padded total with int32",
    ),
    "mix_order": (
        "the mix-order reduction",
        "Inductor fuses a sum over rows with a sum over columns, as in a normalization's backward,"
        " only when there are many rows",
    ),
    "attention_alignment": (
        "the alignment of attention's inputs",
        "fused attention needs strides that are multiples of 8, so Inductor copies an input only when they are not",
    ),
    "attention_backend": (
        "the choice of attention backend",
        "each fused CUDA attention kernel takes only some batch sizes, lengths and head sizes",
    ),
    "convolution_int32": (
        "32-bit indexing in a convolution",
        "torch picks a convolution kernel by whether the input and output fit in 2**31 - 1 elements",
    ),
    "cpu_convolution": (
        "the choice of CPU convolution kernel",
        "torch picks among its CPU convolution kernels by batch size (16) and by input size (20480 elements)",
    ),
    "stride_order": (
        "the order of strides",
        "Inductor compares strides to lay out the operands of a library kernel, such as a convolution",
    ),
    "convolution_backward": (
        "the layout of a convolution's backward",
        "Inductor turns the strides of a convolution's gradients into plain numbers to order them",
    ),
    "adaptive_pooling": (
        "adaptive pooling",
        "Inductor unrolls the windows of an adaptive pool, so it needs the height and width as plain numbers",
    ),
    "nearest_upsampling": (
        "nearest-neighbour upsampling",
        "Inductor computes the source index of each pixel from a plain height and width",
    ),
    "tiny_product": (
        "a tiny matrix product",
        "Inductor turns a very small matrix product into a multiplication and a sum",
    ),
    "flex_head_size": (
        "flex_attention's head size",
        "the flex_attention kernel is compiled for one head size",
    ),
    "cpu_sum": (
        "a CPU sum's length",
        "Inductor's CPU code sums long float32 reductions in chunks, for accuracy, and short ones directly",
    ),
    "cpu_vector_width": (
        "the CPU's vector width",
        "Inductor's CPU code uses half-width vectors for a loop over fewer half-precision values than one vector",
    ),
    "sort_length": (
        "the length of a sort",
        "Inductor generates its own sort only while the indices fit in int16",
    ),
    "ceil_mode": (
        "pooling with ceil_mode",
        "with ceil_mode=True, Inductor generates other code when the last window is partial",
    ),
    "unrolled_reduction": ("an unrolled reduction", "Inductor unrolls a reduction over very few elements"),
    "flex_decoding": (
        "flex_attention's decoding kernel",
        "flex_attention has a separate kernel for queries shorter than 128",
    ),
    "tma_descriptor": (
        "a TMA descriptor",
        "a kernel that loads through the GPU's tensor memory accelerator needs sizes and strides as plain numbers",
    ),
}


def name(heuristic: Heuristic | None) -> str:
    if heuristic is None:
        return ""
    return WORDS[heuristic.slug][0] + (f", at {show(heuristic.rows)}" if heuristic.rows else "")


def meaning(heuristic: Heuristic) -> str:
    return WORDS[heuristic.slug][1].format(parts=heuristic.parts)
