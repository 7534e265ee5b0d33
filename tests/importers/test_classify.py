"""Each wording is read as its family, and nothing else is."""

import time

import pytest

from shapediag_server.torchtext.messages.classify import classify, read
from shapediag_server.torchtext.messages.families import FAMILIES
from tests.importers.test_torch_messages import MESSAGES

TRACING = 'Traceback (most recent call last):\n  File "torch/_inductor/graph.py", line 9, in run\n'
WORDINGS = [
    ("constraints_violated", "The following dimensions CAN be dynamic."),
    (
        "size_as_tensor",
        "Expected a value of type 'Tensor' for argument 'self' but instead found type 'SymInt'.",
    ),
    ("guard_name_check", "AssertionError: Unknown shape symbol s4."),
    ("guard_without_source", "AssertionError: Unknown expression s2"),
    ("guard_without_source", "AssertionError: Failed to find s1"),
    ("guard_without_source", "RuntimeError: s76 not in {s1: []} or {}.  This could be due to the issue"),
    ("guard_without_source", "AssertionError: sources must not be empty for symbol s53"),
    (
        "guard_fails_at_once",
        "AssertionError: Guard failed on the same frame it was created.\nname 't' is not defined",
    ),
    ("foreign_symbol", "AssertionError: vr must not be None for symbol s38"),
    ("untracked_symbol", "RuntimeError: s27 (<class 'torch.SymInt'>, 1403)is not tracked with proxy for <T>"),
    ("unbound_in_generated_code", "AssertionError: For s57 + s75, expected [s57] to have been codegen-ed."),
    (
        "pending_unbacked",
        "PendingUnbackedSymbolNotFound: Pending unbacked symbols {u0} not in returned outputs",
    ),
    ("symbol_lookup", TRACING + "KeyError: s12"),
    ("symbolic_modulo", "ZeroDivisionError: Modulo by zero"),
    ("integer_division", "ZeroDivisionError: integer division or modulo by zero"),
    (
        "guard_on_data",
        "UserError: Could not guard on data-dependent expression Eq(u0, 1) (unhinted: Eq(u0, 1)).",
    ),
    ("integer_from_data", "Could not extract specialized integer from data-dependent expression u0"),
    ("branch_on_tensor", "torch._dynamo.exc.Unsupported: Data-dependent branching"),
    ("value_from_tensor", "DataDependentOutputException: aten._local_scalar_dense.default"),
    (
        "tensor_as_size",
        "TypeError: zeros(): argument 'size' must be tuple of ints, but found element of type FakeTensor",
    ),
    ("output_shape_from_data", "torch._dynamo.exc.Unsupported: dynamic shape operator: aten.nonzero.default"),
    (
        "constraints_violated",
        "torch._dynamo.exc.UserError: Constraints violated (batch)! For more information",
    ),
    ("declaration_conflict", "ConstraintViolationError: 6 not in range [8, 20]"),
    ("declaration_conflict", "L['a'].size()[1] = 5 is not equal to L['b'].size()[1] = 9"),
    ("malformed_declaration", "Detected mismatch between the structure of `inputs` and `dynamic_shapes`: "),
    (
        "malformed_declaration",
        "(Only increasing linear operations with integer coefficients are supported.)",
    ),
    ("logged_pin", "[0/0] eval Eq(s7, 12) [guard added] at m.py:3 in f"),
    (
        "cuda_graphs",
        "CUDAGraph supports dynamic shapes by recording a new graph for each distinct input size.",
    ),
    ("guard_failure", "- 0/3: tensor 'mask' stride mismatch at index 0. expected 9, actual 12"),
    ("recompile_limit", "last reason: 0/7: self.depth == 7"),
    ("branch_strides", "cond's output stride is not a simple accumulative multiplication of sizes."),
    (
        "size_arithmetic_export",
        "<class 'DispatchError'>: No ONNX function found for <built-in function trunc>.",
    ),
    ("mark_inside", "AssertionError: Attempt to trace forbidden callable <function mark_static at 0x1>"),
    ("missing_fake_kernel", "RuntimeError: There was no fake impl registered for <CustomOpDef(my::op)>."),
    ("input_guard", "E 00:00:00.1 executorch:tensor_impl.cpp:9] Attempted to resize a static tensor"),
    ("input_guard", "InvalidArgument: [ONNXRuntimeError] : 2 : Got invalid dimensions for input: ids"),
    (
        "missing_fake_kernel",
        "The tensor has a non-zero number of elements, but its data is not allocated yet",
    ),
    ("size_is_not_int", "call_function my.op(*([u0, u1],)):\nmy::op() Expected a value of type 'List[int]'"),
    ("input_rank", "ETensor rank is immutable old: 3 new: 4"),
    ("pending_unbacked", "AssertionError: failed OrderedSet([]) >= OrderedSet([u2]) (inductor >= fx)"),
    ("unbound_in_generated_code", "a.cpp:3:9: error: use of undeclared identifier 'u1'"),
    ("concrete_sizes", "`RuntimeError: tried to get Long out of SymInt`."),
    ("foreign_symbol", "s3 is not in var_ranges, defaulting to unknown range."),
    ("symbol_lookup", "KeyError: u3"),
    ("lowering_needs_int", "AttributeError: 'FloorDiv' object has no attribute 'get_size'"),
    ("deferred_assert", "<class 'RuntimeError'>: u0 >= 2"),
    ("guard_on_data", TRACING + "    raise self._make_data_dependent_error("),
    ("deferred_assert", "RuntimeError: Runtime assertion failed for expression u0 >= 2 on node 'ge_1'"),
    ("deferred_assert", "RuntimeError: u0 >= 2"),
    ("deferred_assert", "RuntimeError: Eq(Mod(u0, 4), 0)"),
    ("input_guard", "AssertionError: Guard failed: x.size()[0] <= 8"),
    ("input_guard", "RuntimeError: Expected input at *args[0].shape[1] to be equal to 4, but got 5"),
    ("concrete_sizes", "RuntimeError: Cannot call numel() on tensor with symbolic sizes/strides"),
    ("concrete_sizes", "RuntimeError: a.cpp:2: SymIntArrayRef expected to contain only concrete integers"),
    ("unhashable_size", "TypeError: unhashable type: non-nested SymInt"),
    ("size_is_not_int", "TypeError: f(): argument 'n' must be int, not SymInt"),
    ("size_as_tensor", "AttributeError: 'int' object has no attribute '_has_symbolic_sizes_strides'"),
    ("size_as_graph_output", "AssertionError: [TensorBox(StorageBox("),
    ("size_arithmetic_lowering", "TypeError: mul expected 2 arguments, got 0"),
    ("lowering_needs_int", "TypeError: Argument of Integer should be of numeric type, got s3."),
    (
        "no_matching_overload",
        "RuntimeError: Overloaded torch operator invoked from Python failed to match any schema:",
    ),
    (
        "no_symbolic_kernel",
        "RuntimeError: aten.foo.default - couldn't find symbolic meta function/decomposition",
    ),
    (
        "broadcast",
        "RuntimeError: The size of tensor a (3) must match the size of tensor b (4) at non-singleton",
    ),
    ("matmul", "RuntimeError: a and b must have same reduction dim, but got [s0, 4] X [6, 4]."),
    ("reshape", "RuntimeError: shape '[7, -1]' is invalid for input of size 4*s0"),
    ("view_strides", "ValueError: Cannot view a tensor with shape (4, 6) and strides (1, 4)"),
    ("concatenate", "RuntimeError: Sizes of tensors must match except in dimension 0."),
    ("operand_size", "RuntimeError: Given groups=1, weight of size [2, 3, 1], expected input[1, 6, 4]"),
    ("branch_outputs", "RuntimeError: When merging two branches' output in torch.cond, strides differ"),
    ("assert_size_stride", "AssertionError: expected size 5==4, stride 1==1 at dim=0"),
    ("fake_real_mismatch", "AssertionError: output 1 where {s0: 3}: (s0,) aka (3,) != (4,)"),
    ("recompile_limit", "torch._dynamo hit config.cache_size_limit (8)"),
    ("guard_failure", "RecompileError: Recompiling function f in a.py:3"),
    ("ordinary_exception", "  File \"a.py\", line 1, in <module>\n    labels[name]\nKeyError: 'x'"),
    ("out_of_memory", "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB"),
    ("eager_failure", "NotImplementedError: Eager model failed to run"),
    ("environment", "ModuleNotFoundError: No module named 'timm'"),
    ("autograd", "RuntimeError: Trying to backward through the graph a second time"),
    ("device_or_dtype", "RuntimeError: Expected all tensors to be on the same device"),
    ("unsupported_feature", "NotImplementedError: Cannot access storage of SparseTensorImpl"),
    ("unregistered_class", "RuntimeError: Found <class 'Cache'> in output, which is not a known type."),
    ("torchscript", "RuntimeError: The following operation failed in the TorchScript interpreter."),
    ("distributed", "torch.distributed.DistBackendError: NCCL error in: a.cpp:1"),
    ("accuracy", "AssertionError: Tensor-likes are not close!"),
]


@pytest.mark.parametrize(("family", "text"), WORDINGS)
def test_wording(family, text):
    assert classify(text).family == family


LOOKS = [
    ("dynamic_refused", "AssertionError: Channel dim can't be dynamic for convolution."),
    ("dynamic_refused", "AssertionError: Can't chunk on dynamic shape dimension!"),
    ("dynamic_refused", "NotImplementedError: Dynamic shape on reduction dimension is not supported"),
    ("dynamic_refused", "AssertionError: Only support static shape for now"),
    ("sympy_failed", "TypeError: BooleanAtom not allowed in this context."),
    ("sympy_failed", "sympy.polys.polyerrors.PolynomialError: non-commutative expressions are not supported"),
    ("sympy_failed", "InternalTorchDynamoError: 'One' object has no attribute 'name'"),
    ("sympy_failed", "TypeError: unsupported operand type(s) for *: 'Symbol' and 'NoneType'"),
    ("kernel_with_size", "CppCompileError: C++ compile error\n  auto tmp0 = ks1**2;"),
    ("symbolic_terms", "AssertionError: (s0, 128)"),
    ("symbolic_terms", "AssertionError: u0"),
    ("symbolic_terms", "InductorError: AssertionError: ToFloat(False)"),
    ("symbolic_terms", "AttributeError: 'int' object has no attribute 'free_symbols'"),
    ("symbolic_terms", "RuntimeError: JIT Tracing of SymInts isn't supported"),
    ("symbolic_terms", "assert all(isinstance(s, (Expr, int)) for s in size)"),
    ("symbolic_terms", "failed during evaluate_expr(s0 >= 0, hint=True"),
    ("failed_in_size_code", '  File "lib/sympy/core/expr.py", line 9, in _mag\n    g()\nOverflowError: inf'),
    ("toolchain", "/tmp/torchinductor_me/ab/cab.cpp:2:6: error: no matching function for call to 'min'"),
    ("float_as_size", "TypeError: 'size' must be tuple of SymInts, but found element of type float"),
    ("failed_in_size_code", 'torch/fx/experimental/sym_node.py", line 9, in f\n    g()\nKeyError: "n"'),
    ("failed_in_size_code", '  File "torch/_inductor/sizevars.py", line 9, in check\n    assert a == b'),
    ("failed_in_size_code", '  File "torch/utils/_sympy/solve.py", line 9, in f\n    g()\nIndexError: pop'),
    ("compiler_met_symbol", "Unsupported: torch.* op returned non-Tensor int call_function aten.sym_numel"),
    ("compiler_met_symbol", "LoweringException: AssertionError\n  target: aten.sub.Tensor\n  args[0]: 2*s1"),
    ("toolchain", "InductorError: RuntimeError: PassManager::run failed"),
    ("compiler_met_symbol", "InductorError: NotImplementedError: no layout for 4*s3"),
    ("sizes_disagree", "ValueError: the mask's shape does not match the image"),
    ("python_construct", "Unsupported: call_method UserDefinedObjectVariable(Lock) acquire [] {}"),
]


@pytest.mark.parametrize(("family", "text"), LOOKS)
def test_a_look_is_never_certain_and_never_decides_for_a_trace(family, text):
    [located] = read(text).located
    assert (located.match.family, located.match.certain) == (family, False)
    assert classify(text) is None


TEXT_ONLY = [("listed_guard", "- 0/3: n == 7"), ("guard_on_object", "___check_obj_id(L['fn'], 1400)")]


@pytest.mark.parametrize(("family", "text"), TEXT_ONLY)
def test_a_guard_alone_counts_only_without_a_trace(family, text):
    assert classify(text, text_only=True).family == family
    assert classify(text) is None


def test_a_python_construct_that_holds_a_size_is_not_cleared():
    assert not read("Unsupported: call_method UserDefinedObjectVariable(Grid) at [SizeVariable()] {}").located


def test_a_kernel_that_holds_a_size_is_not_cleared():
    [located] = read("CompilationError: at 3:4:\n    x0 = xindex % ks0").located
    assert located.match.family == "kernel_with_size"


def test_every_family_has_an_example():
    examples = WORDINGS + LOOKS + TEXT_ONLY + MESSAGES
    assert {family for family, _ in examples} == {family.slug for family in FAMILIES}


@pytest.mark.parametrize(
    "text",
    [
        "",
        "the batch size is dynamic and s0 is a symbol",
        "RuntimeError: something new went wrong",
        "RuntimeError: 3 >= 4",
        "KeyError: 's0'",
        "'dynamic_axes' may lead to 'torch._dynamo.exc.UserError: Constraints violated.'",
        "TypeError: reshape(): argument 'shape' must be tuple of SymInts, but found element of type str",
        "[0/0] eval Ne(s7, 12) [guard added] at m.py:3 in f",
        '  File "serve.py", line 1, in start\n    wait()\nRuntimeError: Engine core initialization failed.',
        TRACING + 'AssertionError: odd\n  File "a.py", line 1, in f\n    g()\nRuntimeError: child died',
        "  File \"a.py\", line 1, in f\n    print(s0)\nNameError: name 's0' is not defined",
        TRACING + "AssertionError: unexpected node",
        TRACING + '    raise ZeroDivisionError("Modulo by zero")\nAssertionError: other',
        '  File "a.py", line 1, in <module>\n    f(x)\nValueError: wrong size for the mask',
    ],
)
def test_unknown_text_is_not_guessed_at(text):
    assert classify(text) is None


@pytest.mark.parametrize(
    ("file", "source", "error", "kind", "certain"),
    [
        (
            "/t/torchinductor_me/ab/c.py",
            "f(s0)",
            "NameError: name 's0' is not defined",
            "unknown_symbol",
            True,
        ),
        ("train.py", "loss / steps", "ZeroDivisionError: division by zero", "not_shape", False),
        (
            "train.py",
            "n // x.shape[0]",
            "ZeroDivisionError: integer modulo by zero",
            "division_by_zero",
            True,
        ),
    ],
)
def test_frames_decide_generic_words(file, source, error, kind, certain):
    match = classify(f'  File "{file}", line 3, in f\n    {source}\n{error}')
    assert (match.kind, match.certain) == (kind, certain)
    assert not classify(error).certain


def test_symbols_are_those_the_message_is_about():
    match = classify("AssertionError: s0 (could be from [\"L['s9'].size()[0]\"]) not in {s2: []}")
    assert match.symbols == ("s0",)
    assert match.groups["source"] == "L['s9'].size()[0]"


@pytest.mark.parametrize(
    "piece",
    [
        "RuntimeError: u0 > ",
        "Not all values of ",
        "[rank0]: ",
        " ",
        "a.",
        "must be ",
        "Error size ",
        "Unsupported: ",
        "RuntimeError: expected size got ",
        "not supported for ",
    ],
)
def test_repetitive_input_takes_linear_time(piece):
    started = time.process_time()
    classify(piece * (100_000 // len(piece)), text_only=True)
    assert time.process_time() - started < 5
