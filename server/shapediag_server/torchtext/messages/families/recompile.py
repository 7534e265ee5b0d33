"""Guards failed, so a function was compiled again."""

from shapediag_server.torchtext.messages.families.family import Family, Wording

KIND = "recompile"

FAMILIES = (
    Family(
        "recompile_limit",
        KIND,
        ("{function} hit the limit of {limit} compiles", "a function hit the recompile limit"),
        "past the limit, calls that fit no cached graph run eagerly, or fail under fullgraph=True",
        (
            Wording(
                r"torch\._dynamo hit config\.\w{0,20}(?:recompile|cache_size)_limit",
                r" \((?P<limit>\d{1,9})\)(?: function: '(?P<function>[^']{1,200})' "
                r"\((?P<file>[^\n]{1,500}?):(?P<line>\d{1,8})\))?",
            ),
            Wording(r"(?:recompile|cache_size)_limit reached|Dynamo recompile limit exceeded"),
            Wording("FailOnRecompileLimitHit|RecompileLimitExceeded|FailOnCacheLimitHit|CacheLimitExceeded"),
        ),
        help=(
            "raising torch._dynamo.config.recompile_limit helps only if the number of variants is bounded",
        ),
    ),
    Family(
        "guard_failure",
        KIND,
        ("{function} was compiled again", "a function had to be compiled again"),
        "the call failed a guard of every cached graph",
        (
            Wording(
                r"Recompiling function (?P<function>\S{1,200}) in ",
                r"(?P<file>[^\n]{1,500}?):(?P<line>\d{1,8})",
            ),
            Wording("triggered by the following guard failure"),
            Wording("Detected recompile when torch.compile stance is 'fail_on_recompile'"),
        ),
    ),
)
