"""Sizes or strides disagree, between operands or between a fake and a real kernel."""

from shapediag_server.torchtext.messages.families.family import Family, Needs, Wording

KIND = "shape_mismatch"
_EAGER = (
    "run the same inputs without torch.compile: if that fails too, the sizes are wrong in the model itself"
)
_OPCHECK = "compare the operator's fake and real kernels with torch.library.opcheck"
_LEFT = r"(?P<left>[^\n]{1,200}?)"
_RIGHT = r"(?P<right>[^\n]{1,200}?)"

FAMILIES = (
    Family(
        "broadcast",
        KIND,
        ("sizes {left} and {right} do not broadcast", "the sizes of two tensors do not broadcast"),
        "the sizes of two operands must be equal in each dimension, unless one of them is 1",
        (
            Wording(
                r"The (?:expanded )?size of (?:tensor a|the tensor) \(",
                rf"{_LEFT}\) must match the (?:size of tensor b|existing size) \({_RIGHT}\) "
                r"at non-singleton dimension (?P<dimension>-?\d{1,4})",
            ),
            Wording(
                "Attempting to broadcast a dimension of length",
                rf" {_LEFT} at (?P<dimension>-?\d{{1,4}})!"
                r"[\s\S]{0,400}?broadcastable to (?P<shape>\[[^\]]{1,200}\])",
            ),
            Wording("doesn't match the broadcast shape|is not broadcastable (?:to|with)"),
            Wording(
                "cannot be broadcast to (?:a single shape|indexing result)|could not be broadcast together"
            ),
            Wording("expand: attempting to expand a dimension of length"),
            Wording("The shape of the mask [^\\n]{1,200}? does not match the shape of the indexed tensor"),
            Wording("sizes assumed to be the same due to unbacked broadcasting semantics"),
        ),
        reads=("they differ in dimension {dimension}", "a size of {left} had to fit the shape {shape}"),
        help=(_EAGER,),
    ),
    Family(
        "matmul",
        KIND,
        ("matrices of sizes {left} and {right} cannot be multiplied", "two matrices cannot be multiplied"),
        "the last size of one operand must equal the second-to-last of the other, and batch sizes must agree",
        (
            Wording("shapes cannot be multiplied", rf" \({_LEFT} and {_RIGHT}\)(?:$|['\"])"),
            Wording(
                "a and b must have same reduction dim", rf", but got {_LEFT} X (?P<right>\[[^\]]{{1,200}}\])"
            ),
            Wording("Expected size for first two dimensions of batch2 tensor to be"),
            Wording(r"size mismatch, (?:got|m1:)|inconsistent tensor size|contraction dimension of mat_a"),
            Wording(r"einsum\(\): (?:subscript \w has size|operands do not broadcast)"),
        ),
        help=(_EAGER,),
    ),
    Family(
        "reshape",
        KIND,
        ("{count} elements do not fit the shape {shape}", "a tensor does not fit the shape that it is given"),
        "view, reshape and split must keep the number of elements",
        (
            Wording(
                r"shape \\?'(?P<shape>[\[(][^\n']{0,300}[\])])\\?' is invalid for input of size",
                r" (?P<count>[^\n'\"]{1,200})",
            ),
            Wording("is invalid for input of size|Could not reshape a tensor with shape"),
            Wording("cannot reshape tensor of 0 elements|Split sizes add up to"),
            Wording(
                "split_with_sizes expects split_sizes to sum exactly|don't multiply up to the size of dim"
            ),
        ),
        help=(_EAGER,),
    ),
    Family(
        "view_strides",
        KIND,
        ("a view is impossible with this tensor's strides",),
        "view cannot merge dimensions that are not next to each other in memory",
        (
            Wording("view size is not compatible with input tensor's size and stride"),
            Wording("Cannot view a tensor with shape"),
        ),
        help=("use reshape, which copies when it must",),
    ),
    Family(
        "concatenate",
        KIND,
        (
            "tensors with sizes {left} and {right} cannot be joined",
            "tensors of different sizes cannot be joined",
        ),
        "cat needs equal sizes in every dimension but the joined one, and stack in all",
        (
            Wording(
                "Sizes of tensors must match except in dimension",
                rf" -?\d{{1,4}}\. Expected (?:size )?{_LEFT}(?: in dimension \d{{1,4}})? "
                rf"but got (?:size )?{_RIGHT} for ",
            ),
            Wording(
                "stack expects each tensor to be equal size",
                rf", but got {_LEFT} at entry \d+ and {_RIGHT} at ",
            ),
            Wording("Tensors must have same number of dimensions|Number of dimensions of tensors must match"),
        ),
        help=(_EAGER,),
    ),
    Family(
        "operand_size",
        KIND,
        ("an operand has a size that the operator does not accept",),
        "the operator checked its operands' sizes against each other, and they disagree",
        (
            Wording(
                r"Given groups=\d{1,9}, weight of size|Given normalized_shape=|running_mean should contain"
            ),
            Wording(r"Expected input batch_size \(|size mismatch \(got input|Target size \(torch\.Size"),
            Wording(
                r"input\.size\(-1\) must be equal to input_size|Kernel size can't be greater than actual"
            ),
            Wording(
                "Output size is too small|Size does not match at dimension|to be of same shape as normalized"
            ),
            Wording(r"Shape mismatch with out=|Expected hidden(?:\[\d\])? size|exceeds dimension size \("),
        ),
        help=(_EAGER,),
    ),
    Family(
        "branch_outputs",
        KIND,
        ("the branches or iterations of a control-flow operator return different layouts",),
        "torch.cond and while_loop need results that agree in rank, sizes and strides",
        (
            Wording(r"to have (?:the )?same metadata but found[\s\S]{0,300}?'(?:shape|stride)"),
            Wording("When merging two branches' output in torch.cond"),
        ),
        help=("give both results the same shape, and call .contiguous() on each",),
    ),
    Family(
        "assert_size_stride",
        KIND,
        (
            "a tensor has size {size} and stride {stride} in dimension {dimension}, "
            "where compiled code expects {expected_size} and {expected_stride}",
            "a tensor's layout is not the one that the code was compiled for",
        ),
        "Inductor checks each real tensor against the sizes and strides that were traced",
        (
            Wording(
                r"expected size (?P<size>\d{1,20})==(?P<expected_size>\d{1,20}), stride",
                r" (?P<stride>\d{1,20})==(?P<expected_stride>\d{1,20}) at dim=(?P<dimension>\d{1,4})"
                r"(?:[\s\S]{0,600}?Error in op: (?P<operator>[\w.]{1,200}))?",
            ),
            Wording("AssertionError: wrong number of dimensions", needs=Needs.GENERATED_CODE),
        ),
        reads=("the tensor is the result of {operator}",),
        probable="an operator's fake kernel describes another layout than its real kernel returns",
        help=(_OPCHECK,),
    ),
    Family(
        "fake_real_mismatch",
        KIND,
        (
            "the traced layout {left} differs from the real one, {right}",
            "a traced result differs from the real one",
        ),
        "torch ran an operator on both fake and real tensors, and the results differ in layout",
        (
            Wording(
                r"output \d{1,6} where \{",
                rf"[^}}]{{0,600}}\}}: {_LEFT} aka "
                r"(?P<concrete>[^\n]{1,200}?) != (?P<right>[^\n]{1,200})",
            ),
            Wording("Real tensor propagation found an? (?:metadata|output size|output value) mismatch"),
            Wording(
                "mismatch between fake value|Stride mismatch! Strides are|Tensor (?:size|stride)s? mismatch!"
            ),
            Wording(r"Shapes torch\.Size\([^\n]{1,300}? are not equal"),
            Wording("found mismatched tensor metadata|MetadataMismatchError: ", loose=True),
        ),
        reads=("for these inputs the traced layout is {concrete}",),
        probable="a fake kernel is wrong, or the operator resizes a buffer, as quantization observers do",
        help=(_OPCHECK,),
    ),
)
