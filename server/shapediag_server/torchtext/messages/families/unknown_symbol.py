"""A symbol is used where nothing binds it, or belongs to another ShapeEnv."""

from shapediag_server.torchtext.messages.families.family import SYMBOL, Family, Needs, Wording

KIND = "unknown_symbol"

FAMILIES = (
    Family("guard_name_check", KIND, (Wording("Unknown shape symbol", f" {SYMBOL}"),)),
    Family(
        "guard_without_source",
        KIND,
        (
            Wording(f"Unknown expression {SYMBOL}"),
            Wording(f"Failed to find {SYMBOL}"),
            Wording(rf"\b{SYMBOL} \(could be from ", r"\[['\"](?P<source>[^\n]{1,300}?)['\"](?:\]\)|, )"),
            Wording(rf"\b{SYMBOL} not in (?:\{{|defaultdict)"),
            Wording("sources must not be empty for symbol", f" {SYMBOL}"),
            Wording(r"name '(?P<source>__meta_utils_unknown_tensor\d{0,9})' is not defined"),
        ),
    ),
    Family("foreign_symbol", KIND, (Wording("vr must not be None for symbol", f" {SYMBOL}"),)),
    Family(
        "untracked_symbol",
        KIND,
        (
            Wording(
                r"(?:Error: |Error\(['\"]|^)(?P<expression>[^\n:]{1,120}?) \((?:<class '[\w.]{1,60}'>, )?"
                r"\d{1,20}\) ?is not tracked with proxy"
            ),
            Wording(rf"\b{SYMBOL} is not tracked with proxy"),
            Wording("is not tracked with proxy"),
        ),
    ),
    Family(
        "unbound_in_generated_code",
        KIND,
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
    ),
    Family(
        "pending_unbacked",
        KIND,
        (
            Wording("Pending unbacked symbols", r" \{(?P<symbol>[^}]{1,200})\}"),
            Wording(r"PendingUnbackedSymbolNotFound\b(?!: Pending)"),
        ),
    ),
    Family("symbol_lookup", KIND, (Wording(f"KeyError: {SYMBOL}$", needs=Needs.TRACING, loose=True),)),
    Family(
        "guard_fails_at_once",
        KIND,
        (Wording(r"Guard failed on the same frame[\s\S]{0,600}?name '(?P<source>\w{1,80})' is not defined"),),
    ),
)
