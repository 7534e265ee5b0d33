"""Failures that have nothing to do with symbolic shapes."""

from shapediag_server.torchtext.messages.families.family import Family, Wording

KIND = "not_shape"
_ANY = r"[\s\S]{0,1500}?"
_OF_SIZES = (
    r"(?:Sym[A-Z]|\bsym_|SizeVariable|(?i:shape|\bsize|numel|stride|symbolic (?:int|float)"
    r"|unbacked|dynamic|data.dependent)"
    r"|\b[su]\d|Observed exception|fake tensors|(?:not a|non-?)\s?const)"
)
_IN_KERNEL = r"(?:\b(?:[kp]?s|u|zu?f)\d{1,9}\b|Sym[A-Z]|sympy|arange's|(?i:shape|dynamic))"
_TOOLS = (
    r"(?:`?ptxas`? (?:failed|fatal)|PTXASError|PassManager::run failed|LLVM ERROR|llvm/[^\n]{1,600}?Assertion"
    r"|CalledProcessError: Command|CompilationError: at \d|out of resource: |OutOfResources"
    r"|internal compiler error|unrecognized command.line option|torchinductor[^\n]{1,300}?\.cpp:[\d:]{1,20} error: )"
)
_CONSTRUCTS = (
    r"(?:UserDefined\w{1,20}Variable|Skip\w{0,20}Variable|skipfiles|context manager|[Gg]enerator|[Ll]ogger|\bhooks?\b"
    r"|Unsupported (?:function|method) call|SourcelessBuilder|sourceless builder|not in the current scope|\bimport\b"
    r"|BuiltinVariable\((?:print|open|setattr)\)|Tensor\.(?:backward|requires_grad_)|returned non-Tensor)"
)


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
        "mark_inside",
        r"Attempt to trace forbidden callable <function (?P<function>(?:maybe_)?mark_\w{1,20})",
    ),
    _family(
        "missing_fake_kernel",
        "There was no fake impl registered for|Operator does not support running with fake tensors",
        "non-zero number of elements, but its data is not allocated yet",
        r"Cannot access data pointer of Tensor \(e\.g\. FakeTensor",
    ),
    _family(
        "environment",
        r"\b(?:ImportError|ModuleNotFoundError|FileNotFoundError|PermissionError): ",
        r"\bConnectionError: ",
        r"module 'sympy[\w.]{0,60}' has no attribute|Need sympy installed",
        "Can't load (?:config|tokenizer|the model|the configuration)|No space left on device",
        r"do_bench\(\) got an unexpected keyword argument",
        "InvalidCxxCompiler|TritonMissing|GPUTooOldForTriton",
        "Cannot find a working triton installation|Found no NVIDIA driver|Torch not compiled with CUDA",
        r"Python\.h: No such file|Failed to find C compiler|no kernel image is available|Invalid backend: ",
        r"Error\(s\) in loading state_dict|copying a param with shape",
        "Dynamo is not supported on Python|not yet supported for torch\\.compile|Compiler: \\S{1,40} is not found",
        r"No working C\+\+ compiler found|libcuda\.so cannot found|cannot find -lcuda|undefined symbol: _Z",
        r"\b(?:omp|cuda|crti?)\.[ho]'?(?:: No such file| file not found)|GLIBC(?:XX)?_[\d.]{1,10}' not found",
        "too old to be supported by the triton GPU compiler|CUDA driver version is insufficient|uid not found",
    ),
    _family(
        "autograd",
        r"entirely functional graph|type\(inner_out\) == type\(user_out\)",
        "is a view and is being modified inplace|backward through the graph a second time",
        "has been modified by an inplace operation|does not require grad and does not have a grad_fn",
        "leaf Variable that requires grad is being used in an in-place",
        "does not currently support double backward",
        "accessing tensor output of CUDAGraphs that has been overwritten|cannot mutate tensors with frozen storage",
        "Inference tensors (?:cannot be saved for backward|do not track version counter)",
        "compiled with non-empty donated buffers|Cannot set version_counter for inference tensor",
    ),
    _family(
        "device_or_dtype",
        "Expected all tensors to be on the same device|Unhandled FakeTensor Device Propagation",
        r"[Ee]xpected scalar type \w{1,20} but found|(?:must|to) have the same dtype",
        r"\" not implemented for '",
        r"Input type \([\w.:]{1,40}\) and (?:weight|bias) type|Tensor (?:dtype|device) mismatch!",
        "not supported in this architecture. The supported fp8 dtypes",
    ),
    _family(
        "unsupported_feature",
        r"Cannot access storage of SparseTensorImpl|object has no attribute '\w{1,80}\[\d{1,6}\]'",
        r"Attempted to (?:call|inline) function marked as skipped|Call to `torch\._dynamo\.graph_break\(\)`",
        r"Skip (?:calling|inlining) `torch\.compiler\.disable\(\)`",
        r"Failed to trace builtin operator[\s\S]{0,100}?`print`",
        r"in skipfiles: |Unsupported: (?:'?skip function|call torch\._dynamo\.disable\(\) wrapped)",
        r"purposely graph breaks on RNN|Attempted to wrap RNN, GRU, or LSTM",
        "using FX to (?:symbolically|torch.jit.)\\s?trace a dynamo-optimized function",
        r"Exporting the operator '?(?:aten|prim)?::\w{1,80}'? to ONNX opset version \d{1,3} is not supported",
        r"Operator torch\._ops\.(?!aten\.(?:sym_|_assert_scalar))\S{1,100}"
        r" is not (?:in Core ATen opset|Aten Canonical)",
    ),
    Family(
        "python_construct",
        KIND,
        (
            Wording(
                rf"^[^\n]{{0,60}}?Unsupported: (?!{_ANY}{_OF_SIZES})(?={_ANY}{_CONSTRUCTS})(?P<error>[^\n]{{1,200}})",
                loose=True,
            ),
        ),
        by_look=True,
    ),
    Family(
        "toolchain",
        KIND,
        (Wording(rf"\A(?![\s\S]{{0,20000}}?{_IN_KERNEL})[\s\S]{{0,20000}}?{_TOOLS}", loose=True),),
        by_look=True,
    ),
    _family(
        "unregistered_class",
        "in output, which is not a known type",
        r"Unsupported input type [^\n]{1,300}? Export only supports pytree containers",
    ),
    Family(
        "guard_on_object",
        KIND,
        (Wording(r"^(?:- )?___check_(?:obj|type)_id\([^\n]{1,300}\Z", loose=True),),
        text_only=True,
    ),
    Family(
        "call_structure",
        KIND,
        (
            Wording(
                "Trying to flatten user inputs with exported input tree spec|Ran into a kwarg keyword mismatch"
            ),
            Wording("have the same number and type of args and kwargs as the ones you used when tracing"),
            Wording(r"Expecting `args` to be a tuple of example|Unexpected number of inputs \(expected"),
            Wording(r"Expected input at \S{1,200} to be a tensor, but got"),
            Wording(
                r"Unmatched output spec from torch\.cond|Expected to return same number of outputs but got"
            ),
            Wording("body_fn should return the same number of elements as carried_inputs"),
            Wording("Expect (?:operands|carried_inputs) to be a tuple of possibly nested"),
        ),
        text_only=True,
    ),
    Family(
        "tracing_limit",
        KIND,
        (
            Wording("(?:does not support|Attempted to (?:wrap|use)|Encountered) strided NestedTensor"),
            Wording("We found a fake tensor in the exported program constant's list"),
            Wording(r"is mutated in the forward method\. Pls register it as buffer"),
            Wording("Please convert all Tensors to FakeTensors first|guard on uninitialized nn.Module"),
        ),
        text_only=True,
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
