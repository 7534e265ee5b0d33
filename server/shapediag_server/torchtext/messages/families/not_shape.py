"""Failures that have nothing to do with symbolic shapes."""

from shapediag_server.torchtext.messages.families.family import Family, Wording

KIND = "not_shape"


def _family(slug: str, title: str, meaning: str, *markers: str, loose: bool = False) -> Family:
    wordings = tuple(Wording(marker, loose=loose) for marker in markers)
    return Family(slug, KIND, (f"not a symbolic-shape problem: {title}",), meaning, wordings)


# Told from its traceback, and not from its words.
ORDINARY = Family(
    "ordinary_exception",
    KIND,
    ("no sign of a symbolic-shape problem: {error}",),
    "the traceback does not pass through torch's tracing or generated code, and the message names no size",
    (),
)

FAMILIES = (
    ORDINARY,
    _family(
        "out_of_memory",
        "out of memory",
        "an allocation failed",
        r"OutOfMemoryError|(?:CUDA|HIP|XPU|MPS backend|CUDA error:) out of memory|\bMemoryError\b",
        "DefaultCPUAllocator: (?:can't allocate|not enough) memory",
        "std::bad_alloc|CUBLAS_STATUS_ALLOC_FAILED",
    ),
    _family(
        "eager_failure",
        "the model fails without the compiler",
        "the benchmark could not run the model eagerly, so nothing was compiled",
        "Eager model failed to run",
    ),
    _family(
        "environment",
        "a package, file or tool is missing or does not fit",
        "the failure is in the installation or in loading",
        r"\b(?:ImportError|ModuleNotFoundError|FileNotFoundError|PermissionError): ",
        r"\bConnectionError: ",
        "Can't load (?:config|tokenizer|the model|the configuration)|No space left on device",
        r"do_bench\(\) got an unexpected keyword argument",
        "InvalidCxxCompiler|TritonMissing|GPUTooOldForTriton",
        "Cannot find a working triton installation|Found no NVIDIA driver|Torch not compiled with CUDA",
        r"Python\.h: No such file|Failed to find C compiler|no kernel image is available|Invalid backend: ",
        r"Error\(s\) in loading state_dict",
    ),
    _family(
        "autograd",
        "autograd or functionalization refused the program",
        "the message is about mutation, aliasing or gradients",
        r"entirely functional graph|type\(inner_out\) == type\(user_out\)",
        "is a view and is being modified inplace|backward through the graph a second time",
        "has been modified by an inplace operation|does not require grad and does not have a grad_fn",
        "leaf Variable that requires grad is being used in an in-place",
        "does not currently support double backward",
    ),
    _family(
        "device_or_dtype",
        "devices or dtypes disagree",
        "the message is about where tensors live or what they hold",
        "Expected all tensors to be on the same device|Unhandled FakeTensor Device Propagation",
        r"[Ee]xpected scalar type \w{1,20} but found|(?:must|to) have the same dtype",
        r"\" not implemented for '",
        r"Input type \([\w.:]{1,40}\) and (?:weight|bias) type|Tensor (?:dtype|device) mismatch!",
    ),
    _family(
        "unsupported_feature",
        "the compiler does not support something that the model uses",
        "the message names a construct that fails whatever the sizes are",
        r"Cannot access storage of SparseTensorImpl|object has no attribute '\w{1,80}\[\d{1,6}\]'",
        r"Attempted to (?:call|inline) function marked as skipped|Call to `torch\._dynamo\.graph_break\(\)`",
        r"Skip (?:calling|inlining) `torch\.compiler\.disable\(\)`",
        r"Failed to trace builtin operator[\s\S]{0,100}?`print`",
    ),
    _family(
        "torchscript",
        "TorchScript or its fuser failed",
        "TorchScript does not use torch.compile's symbolic shapes",
        r"INTERNAL ASSERT FAILED at \"[^\"\n]{0,200}?torch/csrc/jit/|failed in the TorchScript interpreter",
    ),
    _family(
        "distributed",
        "communication between processes failed",
        "another process may have failed first, and for another reason",
        "NCCL error|Watchdog caught collective operation timeout|DistNetworkError|DistStoreError",
        loose=True,
    ),
    _family(
        "accuracy",
        "the results differ from the reference",
        "the program ran, and nothing in the message points at sizes",
        "(?i:FAIL[ _]ACCURACY)|Tensor-likes are not close|Accuracy failed|AccuracyError",
        loose=True,
    ),
)
