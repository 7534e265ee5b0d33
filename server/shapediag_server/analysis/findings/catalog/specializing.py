"""The ways in which a size is specialized, which are the same whether or not it was declared dynamic."""

from shapediag_server.analysis.findings.catalog.entries import Mechanism

# Each takes the value of an expression, which leaves only the sizes that give that value.
CONVERSIONS = (
    Mechanism("loop", "A Python loop over the size is unrolled."),
    Mechanism("sequence", "The size indexes or builds a Python list or tuple."),
    Mechanism("dict_key", "The size is a key."),
    Mechanism("f_string", "The size is formatted, even into a message that is never shown."),
    Mechanism("len", "`len()` of a tensor must be a plain int."),
    Mechanism("int", "`int()` of the size."),
    Mechanism("float", "`float()` of the size."),
    Mechanism("math", "A function of `math` has no symbolic form."),
    Mechanism("numpy", "NumPy needs a plain number."),
    Mechanism("python", "Other Python code needs a plain number."),
    Mechanism("scale_factor", "The `scale_factor` of `interpolate` is computed from the size."),
    Mechanism("int_schema", "An operator declares the argument `int`, and not `SymInt`."),
    Mechanism("triton_constexpr", "A Triton kernel declares the argument `tl.constexpr`."),
    Mechanism("operator", "One of torch's operators needs a plain number."),
    Mechanism("unrolled_operator", "An operator such as `unbind` returns one tensor for each piece."),
    Mechanism("backward_formula", "One of torch's backward formulas needs a plain number."),
    Mechanism("backend", "The backend needs a plain number."),
)
SPECIALIZATIONS = (
    *CONVERSIONS,
    Mechanism("comparison", "A test such as `size == 8` was true."),
    Mechanism("bounds", "Two bounds leave one value."),
    Mechanism("parameter_size", "The size met one of a weight."),
    Mechanism("static_size", "The size met one of a tensor that is not dynamic."),
    Mechanism("fixed_size", "An operator fits it to a constant."),
    Mechanism(
        "traced_constant", "`make_fx` wrote the example's size into a graph, which was then traced again."
    ),
)
