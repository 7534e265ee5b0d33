"""Sizes or strides disagree, between operands or between a fake and a real kernel."""

from shapediag_server.torchtext.messages.families.family import Family, Needs, Wording

KIND = "shape_mismatch"
# Tracing has accepted the sizes before Inductor sees them, so what it refuses is its own limit.
_ERROR = r"^(?![^\n]{0,200}?(?:InductorError|LoweringException))[^\n]{0,100}?Error\b[^\n]{0,1000}?"
_LEFT = r"(?P<left>[^\n]{1,200}?)"
_RIGHT = r"(?P<right>[^\n]{1,200}?)"

FAMILIES = (
    Family(
        "broadcast",
        KIND,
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
            Wording(r"must match the (?:size of tensor b|existing size) \(", loose=True),
            Wording(
                r"Mismatching argument at index \d|Attempting to broadcast an axis by a dimension other than"
            ),
            Wording("operand cannot broadcast on dim|dimensions not compatible for broadcast"),
        ),
    ),
    Family(
        "matmul",
        KIND,
        (
            Wording("shapes cannot be multiplied", rf" \({_LEFT} and {_RIGHT}\)(?:$|['\"])"),
            Wording(
                "a and b must have same reduction dim", rf", but got {_LEFT} X (?P<right>\[[^\]]{{1,200}}\])"
            ),
            Wording("Expected size for first two dimensions of batch2 tensor to be"),
            Wording(r"size mismatch, (?:got|m1:)|inconsistent tensor size|contraction dimension of mat_a"),
            Wording(r"einsum\(\): (?:subscript \w has size|operands do not broadcast)"),
        ),
    ),
    Family(
        "reshape",
        KIND,
        (
            Wording(
                r"shape \\?'(?P<shape>[\[(][^\n']{0,300}[\])])\\?' is invalid for input of size",
                r" (?P<count>[^\n'\"]{1,200})",
            ),
            Wording("is invalid for input of size|Could not reshape a tensor with shape"),
            Wording("cannot reshape tensor of 0 elements|Split sizes add up to"),
            Wording("input tensor cannot be reshaped to the requested shape|[Rr]eshape would change volume"),
            Wording(
                "split_with_sizes expects split_sizes to sum exactly|don't multiply up to the size of dim"
            ),
        ),
    ),
    Family(
        "view_strides",
        KIND,
        (
            Wording("view size is not compatible with input tensor's size and stride"),
            Wording("Cannot view a tensor with shape"),
        ),
    ),
    Family(
        "concatenate",
        KIND,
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
    ),
    Family(
        "operand_size",
        KIND,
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
            Wording(r"returned an invalid gradient at index \d{1,6} - got \[|Mismatch in shape: grad_output"),
            Wording("Shape mismatch attempting to re-use buffer|Inferred shape and existing shape differ"),
            Wording(r"block_mask was created for (?:block_mask\.shape|a (?:smaller|larger) length)"),
        ),
    ),
    Family(
        "branch_outputs",
        KIND,
        (
            Wording(
                r"(?:to have|with) (?:the )?same metadata but f(?:ou|i)nd[\s\S]{0,300}?'(?:shape|stride)"
            ),
            Wording("When merging two branches' output in torch.cond"),
            Wording("The sorted order of strides of the two branches' output doesn't match"),
            Wording("the contiguousness of the two branches are different"),
        ),
    ),
    Family(
        "assert_size_stride",
        KIND,
        (
            Wording(
                r"expected size (?P<size>\d{1,20})==(?P<expected_size>\d{1,20}), stride",
                r" (?P<stride>\d{1,20})==(?P<expected_stride>\d{1,20}) at dim=(?P<dimension>\d{1,4})"
                r"(?:[\s\S]{0,600}?Error in op: (?P<operator>[\w.]{1,200}))?",
            ),
            Wording("AssertionError: wrong number of dimensions", needs=Needs.GENERATED_CODE),
            Wording(r"expected size \d{1,20}==\d", loose=True),
            Wording(r"assert buf\d{1,9}\.(?:stride|size)\(\) == ", loose=True),
            Wording(r"most often comes from an? incorrect fake \(aka meta\) kernel"),
        ),
    ),
    Family(
        "fake_real_mismatch",
        KIND,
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
    ),
    Family(
        "sizes_disagree",
        KIND,
        (
            Wording(
                _ERROR + r"\b(?i:size|shape|dimension|dim|stride)s?\b[^\n=]{0,100}? "
                r"(?:must match|mismatch|(?:do|does|did) ?n[o']t match|(?:must|should) be (?:the same|equal))",
                loose=True,
            ),
            Wording(
                _ERROR + r"(?:(?i:incompatible|mismatch(?:ed|ing)) (?:shape|size|dimension))",
                loose=True,
            ),
            Wording(
                _ERROR + r"(?:must|to|should) have the same (?:shape|size|number of elements)",
                loose=True,
            ),
        ),
        by_look=True,
    ),
)
