"""The functions in which torch's backends make a choice by size, each by its file and its name."""

FUSES = ("scheduler.py", "can_fuse")
CHECKS_CONVOLUTION = ("fake_impls.py", "conv")
BY_ASKER = {
    ("simd.py", "can_use_32bit_indexing"): "int32",
    ("triton_utils.py", "signature_of"): "int32",
    ("utils.py", "expr_fits_within_32bit"): "int32",
    ("ir.py", "is_aligned_realized_tensor"): "attention_alignment",
    ("lowering.py", "is_aligned"): "attention_alignment",
    ("ir.py", "_stride_expr_ge_or_false"): "stride_order",
    ("ir.py", "is_stride_ordered"): "stride_order",
    ("utils.py", "argsort"): "stride_order",
    ("utils.py", "cmp"): "stride_order",
    ("conv.py", "convolution_backward_lowering"): "convolution_backward",
    ("lowering.py", "_adaptive_avg_pool2d"): "adaptive_pooling",
    ("lowering.py", "adaptive_max_pool2d"): "adaptive_pooling",
    ("lowering.py", "upsample_nearestnd"): "nearest_upsampling",
    ("lowering.py", "upsample_nearest2d_backward"): "nearest_upsampling",
    ("decomposition.py", "mm"): "tiny_product",
    ("decomposition.py", "addmm"): "tiny_product",
    ("common.py", "set_head_dim_values"): "flex_head_size",
    ("cpp.py", "need_use_acc_helper"): "cpu_sum",
    ("cpp.py", "select_tiling"): "cpu_vector_width",
    ("lowering.py", "sort_stable"): "sort_length",
    ("lowering.py", "pooling_size"): "ceil_mode",
    ("ir.py", "_unroll_reduction_fn"): "unrolled_reduction",
    ("flex_decoding.py", "_use_flex_decoding"): "flex_decoding",
    ("utils.py", "_is_tma_compatible"): "tma_descriptor",
}
