from shapediag_server.analysis.findings.catalog.entries import Kind, Mechanism, Pasted
from shapediag_server.analysis.findings.suggestions import Advice, Inquiry

_EAGER = Inquiry(
    "run the model in eager mode on the same inputs: if that fails too, the sizes are wrong in the model itself"
)
_OPCHECK = Inquiry("compare the operator's fake and real kernels with torch.library.opcheck")

KIND = Kind(
    "shape_mismatch",
    description="""\
Sizes or strides disagree, between operands or between a fake and a real kernel. Each of two operands' sizes
is followed back to the line that made it. Which of them is the wrong one is inferred: it is the one that was
computed last.
""",
    example="""\
@torch.compile(backend="eager", dynamic=True, fullgraph=True)
def skip(x):
    coarse = x[::2]
    fine = coarse.repeat_interleave(2)
    return x + fine


skip(torch.ones(7))
""",
    fix="""\
-    fine = coarse.repeat_interleave(2)
+    fine = coarse[torch.arange(x.shape[0]) // 2]
""",
    mechanisms=(
        Mechanism("operands", "Two operands' sizes disagree."),
        Mechanism("fake_kernel", "A fake kernel disagrees with the real one."),
        Mechanism("gradient", "A backward of yours returns a gradient of other sizes than its input has."),
        Mechanism("assertion", "Your own `assert` or `raise` rejects the sizes."),
        Mechanism(
            "broadcast",
            pasted=Pasted(
                titles=(
                    "sizes {left} and {right} do not broadcast",
                    "the sizes of two tensors do not broadcast",
                ),
                meaning="the sizes of two operands must be equal in each dimension, unless one of them is 1",
                words=("The size of tensor a (3) must match", "Attempting to broadcast a dimension"),
                reads=(
                    "they differ in dimension {dimension}",
                    "a size of {left} had to fit the shape {shape}",
                ),
                suggestions=(_EAGER,),
            ),
        ),
        Mechanism(
            "matmul",
            pasted=Pasted(
                titles=(
                    "matrices of sizes {left} and {right} cannot be multiplied",
                    "two matrices cannot be multiplied",
                ),
                meaning="the last size of one operand must equal the second-to-last of the other, and batch "
                "sizes must agree",
                words=("shapes cannot be multiplied", "must have same reduction dim"),
                suggestions=(_EAGER,),
            ),
        ),
        Mechanism(
            "reshape",
            pasted=Pasted(
                titles=(
                    "{count} elements do not fit the shape {shape}",
                    "a tensor does not fit the shape that it is given",
                ),
                meaning="view, reshape and split must keep the number of elements",
                words=("is invalid for input of size",),
                suggestions=(_EAGER,),
            ),
        ),
        Mechanism(
            "view_strides",
            pasted=Pasted(
                titles=("a view is impossible with this tensor's strides",),
                meaning="view cannot merge dimensions that are not next to each other in memory",
                words=("view size is not compatible", "Cannot view a tensor with shape"),
                suggestions=(Advice("use reshape, which copies when it must"),),
            ),
        ),
        Mechanism(
            "concatenate",
            pasted=Pasted(
                titles=(
                    "tensors with sizes {left} and {right} cannot be joined",
                    "tensors of different sizes cannot be joined",
                ),
                meaning="cat needs equal sizes in every dimension but the joined one, and stack in all",
                words=("Sizes of tensors must match", "stack expects each tensor to be equal size"),
                suggestions=(_EAGER,),
            ),
        ),
        Mechanism(
            "operand_size",
            pasted=Pasted(
                titles=("an operand has a size that the operator does not accept",),
                meaning="the operator checked its operands' sizes against each other, and they disagree",
                words=("Given groups=1, weight of size", "Output size is too small"),
                suggestions=(_EAGER,),
            ),
        ),
        Mechanism(
            "rank",
            pasted=Pasted(
                titles=(
                    "dimension {dimension} is asked of a tensor whose dimensions are {range}",
                    "a tensor has a number of dimensions that the operator does not accept",
                ),
                meaning="the number of dimensions is never symbolic, but squeeze() changes it when a size is 1",
                words=("Dimension out of range", "Expected 3D or 4D tensor"),
                suggestions=(_EAGER,),
            ),
        ),
        Mechanism(
            "index_range",
            pasted=Pasted(
                titles=(
                    "the index {index} is outside a dimension of size {size}",
                    "an index breaks its bounds, {bound}",
                    "an index or a length is outside the size of its dimension",
                ),
                meaning="either the index is wrong, or the tensor is smaller than the code takes it to be",
                words=("is out of bounds for dimension", "selected index k out of range"),
                suggestions=(_EAGER,),
            ),
        ),
        Mechanism(
            "negative_or_empty",
            pasted=Pasted(
                titles=("a size came out as {size}", "a size is negative, 0 or too large for the operator"),
                meaning="a size that was computed, or that of an empty tensor, is outside what the operator takes",
                words=("Trying to create tensor with negative dimension",),
                suggestions=(_EAGER,),
            ),
        ),
        Mechanism(
            "size_requirement",
            pasted=Pasted(
                titles=("a size does not meet a requirement of the code that got it",),
                meaning="an operator or an assert needs a size to be large enough, divisible, or equal to another",
                words=("Padding size should be less than", "to be divisible by"),
                suggestions=(_EAGER,),
            ),
        ),
        Mechanism(
            "jagged_structure",
            pasted=Pasted(
                titles=(
                    "{operator} cannot combine the shapes {left} and {right}",
                    "the shape of a jagged tensor does not fit",
                ),
                meaning="a ragged size, such as j1, equals only that of a tensor with the same offsets object",
                words=("cannot call binary pointwise function",),
                suggestions=(
                    Advice(
                        "make both from one offsets tensor; equal values are not enough",
                        when="if two ragged sizes differ",
                    ),
                    _EAGER,
                ),
            ),
        ),
        Mechanism(
            "converted_operands",
            pasted=Pasted(
                titles=("an operator of a converted model refuses the sizes that it got",),
                meaning="the sizes were checked outside torch, by a tool such as ONNX Runtime, TensorRT or "
                "ExecuTorch",
                words=("Non concat axis dimensions must match",),
                suggestions=(
                    Inquiry(
                        "run the same inputs through the torch model: if that works, the export may have fixed a size"
                    ),
                ),
            ),
        ),
        Mechanism(
            "size_refused",
            pasted=Pasted(
                titles=("a size or a rank is not the one that was expected",),
                meaning="a check in an operator or in a library refused a shape",
                words=("expected ... size ..., but got 3",),
                suggestions=(_EAGER,),
            ),
        ),
        Mechanism(
            "sizes_disagree",
            pasted=Pasted(
                titles=("sizes that must agree do not",),
                meaning="a check in an operator or in a library compared sizes",
                words=("shapes must match",),
                suggestions=(_EAGER,),
            ),
        ),
        Mechanism(
            "branch_outputs",
            pasted=Pasted(
                titles=("the branches or iterations of a control-flow operator return different layouts",),
                meaning="torch.cond and while_loop need results that agree in rank, sizes and strides",
                words=("When merging two branches' output",),
                suggestions=(Advice("give both results the same shape, and call .contiguous() on each"),),
            ),
        ),
        Mechanism(
            "assert_size_stride",
            pasted=Pasted(
                titles=(
                    "a tensor has size {size} and stride {stride} in dimension {dimension}, where "
                    "compiled code expects {expected_size} and {expected_stride}",
                    "a tensor's layout is not the one that the code was compiled for",
                ),
                meaning="Inductor checks each real tensor against the sizes and strides that were traced",
                words=("expected size 5==4, stride",),
                reads=("the tensor is the result of {operator}",),
                probable="an operator's fake kernel describes another layout than its real kernel returns",
                suggestions=(_OPCHECK,),
            ),
        ),
        Mechanism(
            "fake_real_mismatch",
            pasted=Pasted(
                titles=(
                    "the traced layout {left} differs from the real one, {right}",
                    "a traced result differs from the real one",
                ),
                meaning="torch ran an operator on both fake and real tensors, and the results differ in layout",
                words=("output 0 where {...}", "mismatch between fake value"),
                reads=("for these inputs the traced layout is {concrete}",),
                probable="a fake kernel is wrong, or the operator resizes a buffer, as quantization "
                "observers do",
                suggestions=(_OPCHECK,),
            ),
        ),
    ),
)
