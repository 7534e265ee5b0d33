"""An operator refuses the rank or the size of one operand, or jagged tensors do not fit each other."""

from shapediag_server.torchtext.messages.families.family import Family, Wording

KIND = "shape_mismatch"
_GAP = r"[^\n]{0,120}?"
_COUNT = r"(?:\d{1,2}|one|two|three)"
# As in 3D, 2-D, 2d and 4-dimensional.
_RANK = r"\b\d-?(?:[Dd]|dim|dimensional)\b"
_RANKS = rf"{_RANK}(?: \(\w{{1,12}}\))?(?:(?:,|,? or) {_RANK}(?: \(\w{{1,12}}\))?){{0,3}}"
_SAID = r"(?:(?:Runtime|Value|Index)Error(?::|\()|^[\w.]{1,60}\(\):)"
_SIZE_WORD = r"(?i:\b(?:shapes?|sizes?|dims?|dimensions?|numel|elements|channels|length)\b)"


def _family(slug: str, *wordings: Wording) -> Family:
    return Family(slug, KIND, wordings, text_only=True)


FAMILIES = (
    _family(
        "rank",
        Wording(
            r"Dimension out of range \(expected to be in range",
            r" of (?P<range>\[[^\]]{1,40}\]), but got (?P<dimension>-?\d{1,4})",
        ),
        Wording(r"[Tt]oo many indices(?: for tensor of dimension|: got \d)"),
        Wording(r"[Dd]imension specified as -?\d{1,4} but tensor has no dimensions"),
        Wording(
            r"cannot be applied to a 0-dim tensor|(?:invalid index of|iteration over) a 0-d(?:im)? tensor"
        ),
        Wording(r"(?:must|should|to) have (?:the )?same number of (?:dimensions(?! as target)|spatial)"),
        Wording("number of dimensions in the tensor input|repeat dims can not be smaller than"),
        Wording(r"the number of sizes provided \(|the requested shape has too few dimensions"),
        Wording(r"received a rank zero tensor|required rank \d tensor to use channels_last"),
        Wording(r"Only tensors of rank \d can use|The use of `x\.T` on tensors of dimension"),
        Wording(r"expected a matrix, but got tensor|(?:self|mat[12]) must be a matrix"),
        Wording(rf"[Ee]xpect(?:ed|s)(?: an?)? {_RANKS} (?:\(batch mode\) )?(?:input|tensor|argument|weight)"),
        Wording(rf"{_RANK} (?:\(batch mode\) |data )?tensors? expected"),
        Wording(rf"must (?:at least )?be (?:an? |>= |at least )?{_RANK}", loose=True),
        Wording(rf"(?:[Oo]nly supports?|[Ss]upports)(?: at least| an?)? {_RANK}", loose=True),
        Wording(
            rf"(?:must have|should have|to have|needs|requires|[Ee]xpect(?:s|ed))(?: (?:an? )?(?:tensor|input) with)?"
            rf" (?:at least {_COUNT}|{_COUNT} or (?:more|fewer|\d)|(?:<=|>) \d) dim",
            loose=True,
        ),
    ),
    _family(
        "index_range",
        Wording(
            r"index (?P<index>-?\w{1,20}) is out of bounds for dimension (?:\d{1,4} )?with size",
            r" (?P<size>\w{1,20})",
        ),
        Wording(r"index is out of bounds for dimension with size 0|tried to take from an empty tensor"),
        Wording(r"index (?P<index>-?\w{1,20}) out of range for tensor of size"),
        Wording(r"selected (?:index|number) k out of range|\bk not in range for dimension"),
        Wording(r"[Ss]tart out of range \(expected|[Mm]aximum size for tensor at dimension"),
        Wording(r"index out of bounds: (?P<bound>[^\n`\"]{1,200}?<[^\n`\"]{1,100})"),
        Wording(r"setStorage: sizes \[|Can't view a storage of size"),
    ),
    _family(
        "negative_or_empty",
        Wording("Trying to create tensor with negative dimension", r" (?P<size>-[^\n:]{1,60})"),
        Wording(
            r"invalid shape dimension|a dimension with negative length|resulted in a negative output size"
        ),
        Wording(r"length must be non-negative|Repeats cannot be negative|repeats can not be negative"),
        Wording("split_sizes have only non-negative entries|split_size (?:be non-negative|can only be 0)"),
        Wording("upper bound and (?:lower|larger) bound inconsistent with step sign"),
        Wording(
            r"Expected reduction dim (?:to be specified for input\.numel|-?\d{1,4} to have non-zero size)"
        ),
        Wording("reducing over zero-size dimension|not supported for zero-dimension tensors"),
        Wording("to have (?:non-zero size for non-batch|non-empty spatial) dimensions"),
        Wording("Input and output sizes should be greater than 0|must be >= 1 in every dimension"),
        Wording("Storage size calculation overflowed|numel: integer multiplication overflow"),
    ),
    _family(
        "size_requirement",
        Wording(r"[Tt]ensor with \w{1,20} elements (?:cannot be converted to Scalar|to a number)"),
        Wording("Padding size should be less than the corresponding input dimension"),
        Wording(
            r"(?:channels in input to|Number of channels must) be divisible by|is not divisible by the split"
        ),
        Wording(r"Halving dimension must be even|Invalid input shape for pixel_|pixel_\w{1,12} expects"),
        Wording(r"(?:self\.size\(1\)|dimensions of mat2|trailing dimension of mat1) to be divisible by 16"),
        Wording(r"is too large relative to input (?:height|width)|smaller than kernel size"),
        Wording(r"Expected more than 1 (?:value per channel|spatial element) when training"),
        Wording(r"Expected index \S[^\n]{0,200}? to be (?:no larger|smaller) than (?:self|src)"),
        Wording(r"Expected input batch size \w{1,20} to match|Expected target size \["),
        Wording(
            r"expected grid (?:and input )?to have (?:same batch )?size|a vector of size equal to the number"
        ),
        Wording("Mismatch of parameter numbers and input channel size|Incompatible matrix sizes for"),
        Wording(r"Expected an input tensor shape with shape|expected src to have a size equal to"),
        Wording(r"sum_to_size: size|Tensor must have a last dimension (?:of size 2|with stride 1)"),
        Wording(r"Broadcast failed in ExpandView|Assertion failed on symbolic shapes"),
        Wording(r"(?:matrix batch sizes|batched dimension) ha(?:ve|s) to match|Invalid channel dimensions"),
        Wording(r"Using a target size \(torch\.Size|Expected (?:key|value)_padd\w{1,12}\.shape"),
        Wording(r"The shape of the \dD attn_mask is|Number of indices \(\w{1,20}\) should be equal to"),
        Wording("An output with one or more elements was resized", loose=True),
    ),
    _family(
        "jagged_structure",
        Wording(
            r"cannot call binary pointwise function (?P<operator>\S{1,80}) with inputs of shapes",
            r" (?P<left>[^\n]{1,200}?[\])]) and (?P<right>[^\n]{1,200}?[\])]{1,2})",
        ),
        Wording("to have the same exact offsets tensor|to have the same nested structure"),
        Wording(r"(?:view|expand)\(\): cannot (?:view|expand) shape|not supported between inputs of shapes"),
        Wording(
            r"copy_\(\): expected compatible input and src shapes|to all be ragged on the same dimension"
        ),
        Wording(
            "offsets and lengths (?:batch sizes must|do not) match|all nested tensors to have the same dim"
        ),
        Wording("all tensors in list must have the same dim|only allows for a single ragged dimension"),
        Wording("Cannot represent given tensor list as a nested tensor|is not compatible with input's shape"),
    ),
    Family(
        "size_refused",
        KIND,
        (
            Wording(
                rf"^(?![^\n]{{0,200}}?(?:InductorError|LoweringException|(?i:dtype|device|\btype|\bmemory)))"
                rf"[^\n]{{0,100}}?{_SAID}(?={_GAP}\b(?:[Ee]xpect(?:ed|s)?|must|should)\b)"
                rf"(?=[^\n]{{0,200}}?(?:{_SIZE_WORD}|{_RANK}))"
                r"[^\n]{1,300}?\b(?:got|received|found)\b[^\n<]{0,80}?\d",
                loose=True,
            ),
            Wording(
                r"^[^\n]{0,100}?Error: [^\n]{0,120}?(?:should be of size \([^\n]{1,100}?, but is"
                r"|(?:height|width|length) \([^\n]{1,60}?\) (?:doesn't|does not|must) match)",
                loose=True,
            ),
        ),
        by_look=True,
        text_only=True,
    ),
)
