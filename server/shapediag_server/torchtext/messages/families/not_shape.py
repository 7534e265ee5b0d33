"""Failures that have nothing to do with symbolic shapes."""

from shapediag_server.torchtext.messages.families.family import Family, Wording

KIND = "not_shape"


def _family(slug: str, *markers: str, loose: bool = False) -> Family:
    return Family(slug, KIND, tuple(Wording(marker, loose=loose) for marker in markers))


# Told from its traceback, and not from its words.
ORDINARY = Family("ordinary_exception", KIND, ())

FAMILIES = (
    ORDINARY,
    _family(
        "out_of_memory",
        r"OutOfMemoryError|(?:CUDA|HIP|XPU|MPS backend|CUDA error:) out of memory|\bMemoryError\b",
        "DefaultCPUAllocator: (?:can't allocate|not enough) memory",
        "std::bad_alloc|CUBLAS_STATUS_ALLOC_FAILED",
    ),
    _family("eager_failure", "Eager model failed to run"),
    _family(
        "environment",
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
        r"entirely functional graph|type\(inner_out\) == type\(user_out\)",
        "is a view and is being modified inplace|backward through the graph a second time",
        "has been modified by an inplace operation|does not require grad and does not have a grad_fn",
        "leaf Variable that requires grad is being used in an in-place",
        "does not currently support double backward",
    ),
    _family(
        "device_or_dtype",
        "Expected all tensors to be on the same device|Unhandled FakeTensor Device Propagation",
        r"[Ee]xpected scalar type \w{1,20} but found|(?:must|to) have the same dtype",
        r"\" not implemented for '",
        r"Input type \([\w.:]{1,40}\) and (?:weight|bias) type|Tensor (?:dtype|device) mismatch!",
    ),
    _family(
        "unsupported_feature",
        r"Cannot access storage of SparseTensorImpl|object has no attribute '\w{1,80}\[\d{1,6}\]'",
        r"Attempted to (?:call|inline) function marked as skipped|Call to `torch\._dynamo\.graph_break\(\)`",
        r"Skip (?:calling|inlining) `torch\.compiler\.disable\(\)`",
        r"Failed to trace builtin operator[\s\S]{0,100}?`print`",
    ),
    _family(
        "unregistered_class",
        "in output, which is not a known type",
        r"Unsupported input type [^\n]{1,300}? Export only supports pytree containers",
    ),
    _family(
        "torchscript",
        r"INTERNAL ASSERT FAILED at \"[^\"\n]{0,200}?torch/csrc/jit/|failed in the TorchScript interpreter",
    ),
    _family(
        "distributed",
        "NCCL error|Watchdog caught collective operation timeout|DistNetworkError|DistStoreError",
        loose=True,
    ),
    _family(
        "accuracy",
        "(?i:FAIL[ _]ACCURACY)|Tensor-likes are not close|Accuracy failed|AccuracyError",
        loose=True,
    ),
)
