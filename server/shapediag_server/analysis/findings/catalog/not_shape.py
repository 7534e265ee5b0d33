from shapediag_server.analysis.findings.catalog.entries import Kind, Mechanism, Pasted
from shapediag_server.analysis.findings.suggestions import Advice

KIND = Kind(
    "not_shape",
    description="""\
The failure has nothing to do with symbolic shapes. That takes evidence: it was raised outside compiled code, no
size was symbolic, or the call fails alike in [eager mode or with static sizes](tracing.md#after-a-failure).
""",
    example="""\
torch.compile(lambda x: x + 1, backend="eager", dynamic=True)(torch.ones(4))
print({"train": 0}["test"])
""",
    fix="""\
-print({"train": 0}["test"])
+print({"train": 0}["train"])
""",
    mechanisms=(
        Mechanism("other", "An error that involves no symbolic size."),
        Mechanism(
            "out_of_memory",
            "Memory ran out.",
            pasted=Pasted(
                titles=("not a symbolic-shape problem: out of memory",),
                meaning="an allocation failed",
                words=("CUDA out of memory",),
            ),
        ),
        Mechanism(
            "unregistered_class",
            "An input or a result is of a class that torch cannot take apart.",
            pasted=Pasted(
                titles=("not a symbolic-shape problem: torch cannot take an input or a result apart",),
                meaning="its class is not registered as a pytree",
                words=("in output, which is not a known type",),
                suggestions=(
                    Advice(
                        "register the class, with torch.export.register_dataclass or"
                        " torch.utils._pytree.register_pytree_node"
                    ),
                    Advice("pass and return its tensors, alone or in a tuple or a dict, and not the object"),
                ),
            ),
        ),
        Mechanism(
            "mark_inside",
            "`mark_dynamic` or another mark was called inside compiled code.",
            pasted=Pasted(
                titles=("a size is marked inside compiled code, where torch forbids it",),
                meaning="a mark tells torch how to take an input, so it must come before the compiled call",
                words=("Attempt to trace forbidden callable",),
                suggestions=(Advice("move the mark out, to the tensor that the compiled function is given"),),
            ),
        ),
        Mechanism(
            "missing_fake_kernel",
            pasted=Pasted(
                titles=("not a symbolic-shape problem: an operator cannot run on fake tensors",),
                meaning="tracing uses tensors that hold no data, whether their sizes are static or dynamic",
                words=("There was no fake impl registered",),
                suggestions=(Advice("make it a custom operator, with torch.library.register_fake"),),
            ),
        ),
        Mechanism("own_bug", "Eager mode fails in the same way."),
        Mechanism("static_too", "It works in eager mode, and fails in the same way with static sizes."),
        Mechanism(
            "failed_compile",
            "A compile that had no symbols failed, and the program went on. It is a warning.",
        ),
        Mechanism(
            "ordinary_exception",
            pasted=Pasted(
                titles=("no sign of a symbolic-shape problem: {error}",),
                meaning="the traceback does not pass through torch's tracing or generated code, and the "
                "message names no size",
            ),
        ),
        Mechanism(
            "eager_failure",
            pasted=Pasted(
                titles=("not a symbolic-shape problem: the model fails without the compiler",),
                meaning="the benchmark could not run the model eagerly, so nothing was compiled",
                words=("Eager model failed to run",),
            ),
        ),
        Mechanism(
            "environment",
            pasted=Pasted(
                titles=("not a symbolic-shape problem: a package, file or tool is missing or does not fit",),
                meaning="the failure is in the installation or in loading",
                words=("ModuleNotFoundError", "Found no NVIDIA driver"),
            ),
        ),
        Mechanism(
            "autograd",
            pasted=Pasted(
                titles=("not a symbolic-shape problem: autograd or functionalization refused the program",),
                meaning="the message is about mutation, aliasing or gradients",
                words=("has been modified by an inplace operation",),
            ),
        ),
        Mechanism(
            "device_or_dtype",
            pasted=Pasted(
                titles=("not a symbolic-shape problem: devices or dtypes disagree",),
                meaning="the message is about where tensors live or what they hold",
                words=("Expected all tensors to be on the same device",),
            ),
        ),
        Mechanism(
            "unsupported_feature",
            pasted=Pasted(
                titles=(
                    "not a symbolic-shape problem: the compiler does not support something that the model"
                    " uses",
                ),
                meaning="the message names a construct that fails whatever the sizes are",
                words=("Attempted to call function marked as skipped",),
            ),
        ),
        Mechanism(
            "python_construct",
            pasted=Pasted(
                titles=("no sign of a symbolic-shape problem: Dynamo cannot trace this: {error}",),
                meaning="the message is about a Python object or statement, and names no size",
                words=("Unsupported: call_method UserDefinedObjectVariable",),
            ),
        ),
        Mechanism(
            "toolchain",
            pasted=Pasted(
                titles=("no sign of a symbolic-shape problem: a tool that builds kernels failed",),
                meaning="the failure is in Triton, LLVM or a C compiler, and the text names no symbolic size",
                words=("PassManager::run failed", "out of resource: shared memory"),
                suggestions=(Advice("compile with static sizes", when="to rule them out"),),
            ),
        ),
        Mechanism(
            "guard_on_object",
            pasted=Pasted(
                titles=(
                    "no sign of a symbolic-shape problem: a guard on an object's identity or type failed",
                ),
                meaning="the guard that failed is not on a size or a number; torch logs only the first that fails",
                words=("___check_obj_id(",),
                suggestions=(
                    Advice(
                        "keep that value the same from call to call, or read it outside the compiled function"
                    ),
                ),
            ),
        ),
        Mechanism(
            "call_structure",
            pasted=Pasted(
                titles=("not a symbolic-shape problem: arguments or results are not structured as expected",),
                meaning="their number, names, types or nesting differ, whatever the sizes of the tensors are",
                words=("Trying to flatten user inputs with exported input tree spec",),
            ),
        ),
        Mechanism(
            "tracing_limit",
            pasted=Pasted(
                titles=("not a symbolic-shape problem: tracing cannot handle one of the model's tensors",),
                meaning="the message is about how a tensor is made or held, and static sizes do not change that",
                words=("does not support strided NestedTensor", "Please convert all Tensors to FakeTensors"),
            ),
        ),
        Mechanism(
            "torchscript",
            pasted=Pasted(
                titles=("not a symbolic-shape problem: TorchScript or its fuser failed",),
                meaning="TorchScript does not use torch.compile's symbolic shapes",
                words=("failed in the TorchScript interpreter",),
            ),
        ),
        Mechanism(
            "distributed",
            pasted=Pasted(
                titles=("not a symbolic-shape problem: communication between processes failed",),
                meaning="another process may have failed first, and for another reason",
                words=("NCCL error",),
            ),
        ),
        Mechanism(
            "accuracy",
            pasted=Pasted(
                titles=("not a symbolic-shape problem: the results differ from the reference",),
                meaning="the program ran, and nothing in the message points at sizes",
                words=("Tensor-likes are not close",),
            ),
        ),
    ),
)
