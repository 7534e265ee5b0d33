"""A symbol is used where nothing binds it, or belongs to another ShapeEnv."""

from shapediag_server.torchtext.messages.families.family import SYMBOL, Family, Needs, Wording

KIND = "unknown_symbol"
# What Inductor calls a size inside a kernel, and one that it computes ahead.
_KERNEL_SIZE = r"(?P<symbol>[kp]s\d{1,9})"
_NOT_LOWERED = r"failed [^\n]{1,200}? >= [^\n]{1,200}? \(inductor >= fx\)"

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
            Wording(f"Unknown symbol {SYMBOL} created by constraints solver"),
            Wording(
                r"assert self\.symbol_to_source\.get\(expr\)|issue described in \S{0,60}/pull/90665",
                loose=True,
            ),
            Wording(r"name '(?P<source>__meta_utils_unknown_tensor\d{0,9})' is not defined"),
        ),
    ),
    Family(
        "foreign_symbol",
        KIND,
        (
            Wording("vr must not be None for symbol", f" {SYMBOL}"),
            Wording(rf"\b{SYMBOL} is not in var_ranges", loose=True),
            Wording(r"\.node\.shape_env must be "),
            Wording("shape env does not match fake mode's shape env"),
            Wording(r"shape env \([^\n]{1,300}?\) from [^\n]{1,100}? doesn't match mode"),
        ),
    ),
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
            Wording(r"The proxy of symbol (?P<expression>\S{1,100}) doesn't belong to current tracer"),
            Wording(f"Source of '{SYMBOL}' is None when lifting it"),
            Wording(f"symbol {SYMBOL} not in def_table"),
            Wording("has unbound unbacked symbols"),
            Wording(f"Unable to find symint {SYMBOL}"),
            Wording("we only expect to bind basic symbols"),
            Wording(f"Symbol {SYMBOL} did not appear in the graph that was deserialized", loose=True),
            Wording(
                r"local variable '(?P<expression>sym_size\w{0,12}|size_\d{1,6})' (?:referenced before|where it)",
                needs=Needs.GENERATED_CODE,
                loose=True,
            ),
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
            Wording(f"use of undeclared identifier '{SYMBOL}'"),
            Wording(f"'{SYMBOL}': undeclared identifier"),
            Wording(
                rf"(?:NameError\(['\"]|name '|error: '){_KERNEL_SIZE}'? (?:is not defined|was not declared)",
                loose=True,
            ),
        ),
    ),
    # Before pending_unbacked, which has the same words where a trace can find the operator.
    Family(
        "lost_in_inductor",
        KIND,
        (
            Wording(_NOT_LOWERED),
            Wording(r"(?:InductorError|LoweringException): (?:\w{1,40}: ){0,2}Pending unbacked symbols"),
            Wording(f"unbacked symint {SYMBOL} not written out"),
        ),
        text_only=True,
    ),
    Family(
        "pending_unbacked",
        KIND,
        (
            Wording("Pending unbacked symbols", r" \{(?P<symbol>[^}]{1,200})\}"),
            Wording(r"PendingUnbackedSymbolNotFound\b(?!: Pending)"),
            Wording("possible memo disaster", loose=True),
            Wording(r"Did you accidentally call new_dynamic_size\(\) or item\(\)"),
            Wording(_NOT_LOWERED),
        ),
    ),
    Family("symbol_lookup", KIND, (Wording(rf"KeyError(?:: |\(){SYMBOL}\)?$", loose=True),)),
    Family(
        "guard_fails_at_once",
        KIND,
        (Wording(r"Guard failed on the same frame[\s\S]{0,600}?name '(?P<source>\w{1,80})' is not defined"),),
    ),
)
