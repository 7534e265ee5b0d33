"""A symbol is used where nothing binds it, or belongs to another ShapeEnv."""

from shapediag_server.torchtext.messages.families.family import SYMBOL, Family, Needs, Wording

KIND = "unknown_symbol"
_STALE = "do not keep a size or a fake tensor from one compile or export for another: read x.shape each time"

FAMILIES = (
    Family(
        "guard_name_check",
        KIND,
        (
            "a guard seemed to use {symbol}, which no input supplies",
            "a guard seemed to use an unknown symbol",
        ),
        "torch of late 2022 looked for each symbol's name as a substring of the printed guard",
        (Wording("Unknown shape symbol", f" {SYMBOL}"),),
        probable="a false alarm, set off by a tensor or module whose own name contains the symbol's",
        help=("upgrade torch: 2.0 and later have no such check",),
    ),
    Family(
        "guard_without_source",
        KIND,
        ("a guard uses {symbol}, which no input supplies", "a guard uses a size that no input supplies"),
        "guards are checked against the inputs, so each size in one must be readable from an input",
        (
            Wording(f"Unknown expression {SYMBOL}"),
            Wording(f"Failed to find {SYMBOL}"),
            Wording(rf"\b{SYMBOL} \(could be from ", r"\[['\"](?P<source>[^\n]{1,300}?)['\"](?:\]\)|, )"),
            Wording(rf"\b{SYMBOL} not in (?:\{{|defaultdict)"),
            Wording("sources must not be empty for symbol", f" {SYMBOL}"),
            Wording(r"name '(?P<source>__meta_utils_unknown_tensor\d{0,9})' is not defined"),
        ),
        reads=("torch took the size from {source}",),
        probable="the size is that of a view's base, a tensor attribute, a pruned argument, "
        "or a tensor that a backend made fake",
        help=(
            "pass a view as x.clone(), so that its base has no sizes of its own",
            "in a backend, make other tensors fake with from_tensor(t, static_shapes=True)",
        ),
    ),
    Family(
        "foreign_symbol",
        KIND,
        ("sizes from two different compiles met in one expression",),
        "a ShapeEnv was asked about a symbol that it did not create",
        (Wording("vr must not be None for symbol", f" {SYMBOL}"),),
        reads=("torch names {symbol}, but that can be the healthy one of the two",),
        probable="a size was kept in a cache, a global or an attribute by an earlier compile",
        help=(_STALE,),
    ),
    Family(
        "untracked_symbol",
        KIND,
        ("the graph uses {expression}, but has no node that computes it", "the graph uses an unknown size"),
        "each symbolic size in a graph must come from one of its inputs or operators",
        (
            Wording(
                r"(?:Error: |Error\(['\"]|^)(?P<expression>[^\n:]{1,120}?) \((?:<class '[\w.]{1,60}'>, )?"
                r"\d{1,20}\) ?is not tracked with proxy"
            ),
            Wording(rf"\b{SYMBOL} is not tracked with proxy"),
            Wording("is not tracked with proxy"),
        ),
        probable="the size was kept from an earlier trace, or reached a subgraph through a closure",
        help=(_STALE,),
    ),
    Family(
        "unbound_in_generated_code",
        KIND,
        (
            "generated code uses {symbol} without defining it",
            "generated code uses a size that it never defines",
        ),
        "Inductor can define a symbol only from an input that has it, alone, as a size or a value",
        (
            Wording(f"name '{SYMBOL}' is not defined", needs=Needs.GENERATED_CODE),
            Wording(
                f"local variable '{SYMBOL}' (?:referenced before|where it is not)", needs=Needs.GENERATED_CODE
            ),
            Wording(r"expected [\[{](?P<symbol>[^\]}]{1,200})[\]}] to have been codegen-ed"),
            Wording("to have been codegen-ed"),
            Wording(f"['\u2018]{SYMBOL}['\u2019] was not declared in this scope"),
            Wording(rf"NameError\(['\"]{SYMBOL} is not defined"),
        ),
        probable="the graph was cut (at a graph break, before backward, or into DDP buckets) "
        "and received only a product or a sum of sizes",
        help=("pass the size itself, or a tensor that has it as a dimension, to the function that fails",),
    ),
    Family(
        "pending_unbacked",
        KIND,
        ("an operator made {symbol}, but none of its outputs holds it", "an operator lost a run-time size"),
        "a size known only at run time must appear in the output of the operator that creates it",
        (
            Wording("Pending unbacked symbols", r" \{(?P<symbol>[^}]{1,200})\}"),
            Wording(r"PendingUnbackedSymbolNotFound\b(?!: Pending)"),
        ),
        probable="a fake kernel or tensor subclass drops the result of new_dynamic_size() or item(), "
        "or returns only arithmetic on it; with built-in operators alone it is torch's bug",
        help=("in the fake kernel, use each new_dynamic_size() directly as a dimension of an output",),
    ),
    Family(
        "symbol_lookup",
        KIND,
        ("torch looked up {symbol} and did not find it",),
        "one of the compiler's tables has no entry for this symbol",
        (Wording(f"KeyError: {SYMBOL}$", needs=Needs.TRACING, loose=True),),
        probable="the symbol belongs to another compile, or a pass removed the node that defines it",
    ),
    Family(
        "guard_fails_at_once",
        KIND,
        ("a new guard refers to {source}, which is not an input",),
        "torch checks each new guard against the call that made it, and this one could not be evaluated",
        (Wording(r"Guard failed on the same frame[\s\S]{0,600}?name '(?P<source>\w{1,80})' is not defined"),),
        probable="a backend gave symbolic sizes to a tensor that is not a graph input, then branched on one",
        help=("in a backend, make other tensors fake with from_tensor(t, static_shapes=True)",),
    ),
)
