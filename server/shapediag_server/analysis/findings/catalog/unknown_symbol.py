from shapediag_server.analysis.findings.catalog.entries import FAILED_COMPILE, Kind, Mechanism, Pasted
from shapediag_server.analysis.findings.suggestions import Advice, Option

_READ_AGAIN = Advice(
    "do not keep a size or a fake tensor from one compile or export for another: read x.shape each time"
)
_STATIC_FAKES = Option(
    "from_tensor", "static_shapes", "True", when="where a backend makes other tensors fake"
)

KIND = Kind(
    "unknown_symbol",
    description="""\
A symbol is used where nothing binds it, or belongs to another ShapeEnv.
""",
    example="""\
SEEN = {}


class Positions(torch.nn.Module):
    def forward(self, x):
        length = SEEN.setdefault("length", max(x.shape))
        return torch.arange(length)


torch.export.export(Positions(), (torch.ones(9),), dynamic_shapes=({0: torch.export.Dim.AUTO},))
torch.export.export(Positions(), (torch.ones(1, 9),), dynamic_shapes=({1: torch.export.Dim.AUTO},))
""",
    fix="""\
-        length = SEEN.setdefault("length", max(x.shape))
+        length = max(x.shape)
""",
    mechanisms=(
        Mechanism("stale_symbol", "A size or a fake tensor was kept from one compile and used in another."),
        Mechanism(
            "not_an_input", "A backend made a symbol for something that is no input, and guarded on it."
        ),
        Mechanism("guard_on_data", "Guards were requested over a size that depends on data."),
        Mechanism(
            "unbound_data", "An operator or a fake kernel read a value that its result does not give back."
        ),
        Mechanism("composite_size", "A graph receives only `a*b` or `a + b`, and cannot recover `a`."),
        Mechanism(
            "scalar_input", "torch's bug: `.item()` of a 0-d input has a symbol that the graph never binds."
        ),
        Mechanism(
            "unbound_in_generated_code",
            "Inductor's code reads a symbol that it never defines, whether or not that code ran.",
            pasted=Pasted(
                titles=(
                    "generated code uses {symbol} without defining it",
                    "generated code uses a size that it never defines",
                ),
                meaning="Inductor can define a symbol only from an input that has it, alone, as a size or a value",
                words=("name 's0' is not defined", "to have been codegen-ed"),
                probable="the graph was cut (at a graph break, before backward, or into DDP buckets) and "
                "received only a product or a sum of sizes",
                suggestions=(
                    Advice(
                        "pass the size itself, or a tensor that has it as a dimension, to the function that fails"
                    ),
                ),
            ),
        ),
        Mechanism("unbound", "A graph needs a symbol, and the trace does not show what kept it out."),
        Mechanism("unrecorded", "The symbol was born before recording began."),
        Mechanism(
            "guard_name_check",
            pasted=Pasted(
                titles=(
                    "a guard seemed to use {symbol}, which no input supplies",
                    "a guard seemed to use an unknown symbol",
                ),
                meaning="torch of late 2022 looked for each symbol's name as a substring of the printed guard",
                words=("Unknown shape symbol s2",),
                probable="a false alarm, set off by a tensor or module whose own name contains the symbol's",
                suggestions=(Advice("upgrade torch: 2.0 and later have no such check"),),
            ),
        ),
        Mechanism(
            "guard_without_source",
            pasted=Pasted(
                titles=(
                    "a guard uses {symbol}, which no input supplies",
                    "a guard uses a size that no input supplies",
                ),
                meaning="guards are checked against the inputs, so each size in one must be readable from an "
                "input",
                words=("Failed to find s3", "s0 (could be from ...) not in", "sources must not be empty"),
                reads=("torch took the size from {source}",),
                probable="the size is that of a view's base, a tensor attribute, a pruned argument, or a "
                "tensor that a backend made fake",
                suggestions=(
                    Advice("pass a view as x.clone(), so that its base has no sizes of its own"),
                    _STATIC_FAKES,
                ),
            ),
        ),
        Mechanism(
            "foreign_symbol",
            pasted=Pasted(
                titles=("sizes from two different compiles met in one expression",),
                meaning="a ShapeEnv was asked about a symbol that it did not create",
                words=("vr must not be None",),
                reads=("torch names {symbol}, but that can be the healthy one of the two",),
                probable="a size was kept in a cache, a global or an attribute by an earlier compile",
                suggestions=(_READ_AGAIN,),
            ),
        ),
        Mechanism(
            "untracked_symbol",
            pasted=Pasted(
                titles=(
                    "the graph uses {expression}, but has no node that computes it",
                    "the graph uses an unknown size",
                ),
                meaning="each symbolic size in a graph must come from one of its inputs or operators",
                words=("is not tracked with proxy",),
                probable="the size was kept from an earlier trace, or reached a subgraph through a closure",
                suggestions=(_READ_AGAIN,),
            ),
        ),
        Mechanism(
            "pending_unbacked",
            pasted=Pasted(
                titles=(
                    "an operator made {symbol}, but none of its outputs holds it",
                    "an operator lost a run-time size",
                ),
                meaning="a size known only at run time must appear in the output of the operator that creates it",
                words=("Pending unbacked symbols",),
                probable="a fake kernel or tensor subclass drops the result of new_dynamic_size() or "
                "item(), or returns only arithmetic on it; with built-in operators alone it is "
                "torch's bug",
                suggestions=(
                    Advice(
                        "in the fake kernel, use each new_dynamic_size() directly as a dimension of an output",
                        when="if the operator is your own",
                    ),
                ),
            ),
        ),
        Mechanism(
            "lost_in_inductor",
            pasted=Pasted(
                titles=("Inductor lost a size or a value that is known only at run time",),
                meaning="tracing bound the symbol to an operator, and Inductor's form of that operator does not "
                "define it",
                words=("(inductor >= fx)",),
                probable="torch's bug, in a lowering or a graph pass",
                suggestions=(
                    Advice("try a current torch, and report it there if it remains"),
                    Advice("move the item(), nonzero() or mask out of the compiled function"),
                ),
            ),
        ),
        Mechanism(
            "symbol_lookup",
            pasted=Pasted(
                titles=("torch looked up {symbol} and did not find it",),
                meaning="one of the compiler's tables has no entry for this symbol",
                words=("KeyError: s0",),
                probable="the symbol belongs to another compile, or a pass removed the node that defines it",
            ),
        ),
        Mechanism(
            "guard_fails_at_once",
            pasted=Pasted(
                titles=("a new guard refers to {source}, which is not an input",),
                meaning="torch checks each new guard against the call that made it, and this one could not be"
                " evaluated",
                words=("Guard failed on the same frame ... is not defined",),
                probable="a backend gave symbolic sizes to a tensor that is not a graph input, then "
                "branched on one",
                suggestions=(_STATIC_FAKES,),
            ),
        ),
        FAILED_COMPILE,
    ),
)
