"""Guards failed, so a function was compiled again."""

from shapediag_server.torchtext.messages.families.family import Family, Wording

KIND = "recompile"
# A line of the list of failed guards, which is known without its heading.
LISTED_GUARD = (
    r"- \d{1,6}/\d{1,6}: (?=[^\n]{0,300}?(?:[=!<>]=| [<>] |___|mismatch|GLOBAL_STATE|is (?:not )?None))"
)

FAMILIES = (
    Family(
        "recompile_limit",
        KIND,
        (
            Wording(
                r"torch\._dynamo hit config\.\w{0,20}(?:recompile|cache_size)_limit",
                r" \((?P<limit>\d{1,9})\)(?: function: '(?P<function>[^']{1,200})' "
                r"\((?P<file>[^\n]{1,500}?):(?P<line>\d{1,8})\))?",
            ),
            Wording(r"(?:recompile|cache_size)_limit reached|Dynamo recompile limit exceeded"),
            Wording("FailOnRecompileLimitHit|RecompileLimitExceeded|FailOnCacheLimitHit|CacheLimitExceeded"),
            Wording(r"torchdynamo hit (?:config\.cache_size_limit|recompilation cache limit)"),
            Wording(
                r"hit config\.\w{0,20}(?:recompile|cache_size)_limit|due to fail_on_(?:recompile|cache)_limit"
            ),
            Wording(r"To log all recompilation reasons|[Tt]o diagnose recompilation issues"),
            Wording(r"^last reason: (?:\d{1,6}/\d{1,6}: |tensor '|___|[LG]\[)"),
        ),
    ),
    Family("cuda_graphs", KIND, (Wording("CUDAGraph supports dynamic shapes by recording a new graph"),)),
    Family(
        "guard_failure",
        KIND,
        (
            Wording(
                r"Recompiling function (?P<function>\S{1,200}) in ",
                r"(?P<file>[^\n]{1,500}?):(?P<line>\d{1,8})",
            ),
            Wording("triggered by the following guard failure"),
            Wording("Detected recompile when torch.compile stance is 'fail_on_recompile'"),
            Wording(
                r"tensor '(?P<tensor>[^\n]{1,300}?)' (?P<property>size|stride|rank|dtype|requires_grad)s? mismatch",
                r"(?: at index (?P<dimension>\d{1,4}))?\. expected (?P<expected>\w{1,20}), actual (?P<actual>\w{1,20})",
            ),
            Wording(r"Recompiling function \w|Guard failed on a parameter|\bRecompileError: "),
        ),
    ),
    Family(
        "listed_guard",
        KIND,
        (Wording(rf"(?:^|\] ){LISTED_GUARD}"),),
        text_only=True,
    ),
    Family(
        "new_guard_fails",
        KIND,
        (
            Wording("Guard check failed: ", r"(?:\d{1,6}/\d{1,6}: )?(?P<guard>[^\n#]{1,300})"),
            Wording(
                "Guard failed on the same frame it was created",
                r"[\s\S]{0,100}?Guard fail reason: (?:\d{1,6}/\d{1,6}: )?(?P<guard>[^\n#]{1,300})",
            ),
        ),
        text_only=True,
    ),
)
