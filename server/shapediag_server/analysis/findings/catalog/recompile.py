from shapediag_server.analysis.findings.catalog.entries import Kind, Mechanism, Pasted
from shapediag_server.analysis.findings.suggestions import Advice

KIND = Kind(
    "recompile",
    description="""\
Any other failed guard. Each call is compared with the nearest cached graph, and every guard on sizes is
checked, where torch reports only the first. The finding gives the compile time lost, and says when the
recompile limit was hit. A recompile with two causes counts under both.

Of the guards that are not on sizes, the first is always known. Later ones are known if they compare an
argument, or an attribute of one, with an int, a bool or `None`, or test a length.
""",
    example="""\
@torch.compile(backend="eager", dynamic=True)
def pad(x):
    if x.shape[0] % 8:
        x = torch.nn.functional.pad(x, (0, 8))
    return x.sum()


pad(torch.ones(13))
pad(torch.ones(16))
""",
    fix="""\
-    if x.shape[0] % 8:
-        x = torch.nn.functional.pad(x, (0, 8))
+    x = torch.nn.functional.pad(x, (0, 8))
""",
    mechanisms=(
        Mechanism("branch", "A guard of your code failed. The cause is the line that added it."),
        Mechanism(
            "held_value",
            "A graph break, such as `.item()`, gave a number or a size that the code after it guards on. The cause is"
            " the expression that broke the graph, unless your own loop or branch needs the value.",
        ),
        Mechanism("operator", "A guard of an operator's shape rule failed. The cause is its line."),
        Mechanism(
            "backend",
            "A guard of [Inductor](cuda.md) or another backend failed. The cause is the line that it was for.",
        ),
        Mechanism(
            "other_size_guard", "A declared range failed, or a guard whose origin the trace does not hold."
        ),
        Mechanism(
            "zero_one", "torch takes a dynamic size to be at least 2. The cause is the call with 0 or 1."
        ),
        Mechanism("duck_sizing", "Two sizes were equal in the first call, which is the cause."),
        Mechanism("strides", "The call passed another layout."),
        Mechanism("static_size", "The call passed another size, under `dynamic=False` or `mark_static`."),
        Mechanism(
            "int_attribute", "An int attribute or global changed. The cause is the line that reads it."
        ),
        Mechanism("int_argument", "An int argument changed. The cause is the line that reads it."),
        Mechanism(
            "other_guard", "A guard that is not on sizes failed. The cause is the line that reads the value."
        ),
        Mechanism(
            "cuda_graphs",
            "No guard failed, but a dynamic graph needed a [CUDA graph](cuda.md#cuda-graphs) for each of many sizes.",
            pasted=Pasted(
                titles=("a CUDA graph is recorded for each of many sizes",),
                meaning="a dynamic graph is compiled once, but a CUDA graph holds for one set of sizes",
                words=("recording a new graph for each distinct input size",),
                suggestions=(Advice("pad the inputs to a few fixed sizes"),),
            ),
        ),
        Mechanism(
            "automatic_dynamic", "The one recompile by which torch makes a size dynamic. It is a note."
        ),
        Mechanism(
            "forbidden", "Recompiling was forbidden, and the trace does not hold the guard that failed."
        ),
        Mechanism(
            "recompile_limit",
            pasted=Pasted(
                titles=("{function} hit the limit of {limit} compiles", "a function hit the recompile limit"),
                meaning="past the limit, calls that fit no cached graph run eagerly, or fail under fullgraph=True",
                words=("hit config.recompile_limit",),
                suggestions=(
                    Advice(
                        "raise torch._dynamo.config.recompile_limit",
                        when="only if the number of variants is bounded",
                    ),
                ),
            ),
        ),
        Mechanism(
            "listed_guard",
            pasted=Pasted(
                titles=("a guard of a cached graph failed",),
                meaning="torch lists, for each cached graph, the first guard that the call failed",
                words=("- 0/1: n == 496",),
            ),
        ),
        Mechanism(
            "new_guard_fails",
            pasted=Pasted(
                titles=("a guard fails for the very call that it was made for",),
                meaning="torch checks each new guard at once, and stops rather than compile again on every call",
                words=("Guard failed on the same frame it was created",),
                reads=("the guard is {guard}",),
                probable="tracing changed what the guard reads, or it is torch's bug",
                suggestions=(Advice("try a current torch, and report it there if it remains"),),
            ),
        ),
        Mechanism(
            "guard_failure",
            pasted=Pasted(
                titles=(
                    "{function} was compiled again",
                    "a function was compiled again, for another {property} of {tensor}",
                    "a function had to be compiled again",
                ),
                meaning="the call failed a guard of every cached graph",
                words=("Recompiling function",),
                reads=(
                    "the {property} of {tensor} was compiled as {expected}, but is {actual}",
                    "that is in dimension {dimension}",
                ),
            ),
        ),
    ),
)
