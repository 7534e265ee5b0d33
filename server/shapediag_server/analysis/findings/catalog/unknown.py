from shapediag_server.analysis.findings.catalog.entries import TRY_STATIC, Kind, Mechanism, Pasted
from shapediag_server.analysis.findings.suggestions import Advice

KIND = Kind(
    "unknown",
    description="""\
Compiled code failed, no rule explains it, and nothing rules symbolic shapes out. The notes say how the call fared
in [eager mode and with static sizes](tracing.md#after-a-failure).
""",
    example="""\
def backend(graph, inputs):
    raise RuntimeError("no kernel")


torch.compile(lambda x: x[x > 0], backend=backend, fullgraph=True)(torch.ones(4))
""",
    fix="""\
-    raise RuntimeError("no kernel")
+    return graph
""",
    mechanisms=(
        Mechanism("unexplained", "The call was not made again, or that settled nothing."),
        Mechanism(
            "dynamic_only", "It works with static sizes, so dynamic ones play a part. The line is not known."
        ),
        Mechanism(
            "view_is_its_base",
            pasted=Pasted(
                titles=("a view operator returned its input itself, and the text does not show why",),
                meaning="a view must be a new tensor, also where a decomposition or a subclass has nothing to "
                "change",
                words=("View operation returned a tensor that is the same as the input base tensor",),
                suggestions=(
                    Advice(
                        "return x.detach() in place of x",
                        when="in a __torch_dispatch__, decomposition or meta kernel of your own",
                    ),
                    *TRY_STATIC,
                ),
            ),
        ),
        Mechanism(
            "failed_compile",
            "A compile that had symbols failed, and the program went on, under `suppress_errors` or after an"
            " `except`. It is a warning.",
        ),
    ),
)
