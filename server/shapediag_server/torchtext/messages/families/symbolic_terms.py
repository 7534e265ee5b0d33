"""Errors whose wording is not known, but whose terms belong to symbolic shapes."""

from shapediag_server.torchtext.messages.families.family import SYMPY_CLASS, Family, Needs, Wording

KIND = "symbolic_unsupported"
_GAP = r"[^\n]{0,120}?"
_ERROR = r"(?:Error|Exception|Unsupported)\b"
_DYNAMIC = (
    r"(?i:\b(?:dynamic|symbolic|non-static|flexible)[-\s](?:input\s|output\s|batch\s|tensor\s|last\s|reduced\s|source\s)?"
    r"(?:shape|size|dim|dimension|stride|int|float|value|batch|sequence\slength)s?\b)"
)
_REFUSED = (
    r"(?i:\b(?:not\s(?:yet\s|currently\s)?(?:support|implement|allow|compatible)"
    r"|unsupported|unimplemented|unexpected|incompatible\swith|can(?:not|'t)|unable\sto)"
    r"|NYI|NotImplemented|n't\s(?:yet\s)?support)"
)
_STATIC = r"(?i:\bstatic(?:ally\sknown)?\s(?:input\s|output\s)?(?:shape|size|dim))"
# torch's names for the classes, functions and tables of symbolic sizes.
_MACHINERY = (
    r"(?:(?i:\b(?:to)?sym_?(?:int|float|bool|node))|\bunbacked\b|\b(?:shape_env|ShapeEnv|sizevars|sympy)\b"
    r"|DynamicShapeVariable|\bVR\[|\bsym_(?:size|numel|stride)|free_symbols"
    r"|\b(?:ToFloat|(?:Trunc|Floor|Ceil|Round)ToInt|(?:Int|Float)TrueDiv|FloorDiv|PythonMod|ModularIndexing)\()"
)
_SYMBOL = r"(?<![\w.'\"/-])(?:s|zu?f|u(?!(?:8|16|32|64)\b))\d{1,9}(?![\w\[:'\"-]|[./]\D)"
# A symbol within arithmetic or a tuple, or as the whole message. Alone in a sentence, "s3" is as likely storage.
_EXPRESSION = (
    rf"(?:(?:[*(\[]|//|[-+<>=,]\s|val=){_SYMBOL}|{_SYMBOL}(?:[*)\],]|//|\s[-+<>=])"
    rf"|(?<=AssertionError: ){_SYMBOL}$)"
)
_BUILD_FAILED = r"(?:CompilationError|CppCompileError|C\+\+ compile error|\berror(?::| -))"


def _family(slug: str, *markers: str, needs: Needs = Needs.NOTHING) -> Family:
    wordings = tuple(Wording(marker, needs=needs, loose=True) for marker in markers)
    return Family(slug, KIND, wordings, by_look=True, text_only=True)


FAMILIES = (
    _family(
        "dynamic_refused",
        _DYNAMIC + _GAP + _REFUSED,
        _REFUSED + _GAP + _DYNAMIC,
        rf"(?i:\bonly\b|requires?|expect(?:ed|s))[^\n]{{0,40}}?{_STATIC}",
        rf"(?i:\b(?:shape|size|dim|dimension)s?\b{_GAP}(?:(?:must|should)\sbe\sstatic"
        r"|(?:can't|can\s?not|must\snot)\sbe\s(?:dynamic|symbolic)))",
    ),
    _family(
        "sympy_failed",
        r"\bsympy\.[\w.]{1,60}(?:Error|Failed)\b|\b(?:Sympify|Polynomial)Error\b",
        "BooleanAtom not allowed|Invalid (?:NaN )?comparison(?: of non-real|$)|A Boolean argument can only be used",
        r"'(?:int|float|bool)' object has no attribute '(?:is_(?:number|symbol|Symbol|Integer)|subs|xreplace|node)'",
        rf"(?:operand type|between instances of|must be|bad operand){_GAP}'{SYMPY_CLASS}'",
        r"'(?:Integer|Float|Rational|One|Zero|NegativeOne|Half|Boolean(?:True|False)|Identity|Max|Min|Mod|floor|ceiling)'"
        r" object (?:has no attribute(?! '(?:weight|bias|\w{2,3}_(?:features|channels)))|cannot be interpreted|is not)",
        needs=Needs.SIZES,
    ),
    _family(
        "kernel_with_size",
        rf"{_BUILD_FAILED}[\s\S]{{0,3000}}?\bks\d{{1,4}}\b",
    ),
    _family(
        "symbolic_terms",
        rf"^[^\n]{{0,100}}?{_ERROR}(?![^\n]{{0,300}}?(?:FakeTensor\(|cannot import|module '|while creating guard))"
        rf"[^\n]{{0,300}}?(?:{_MACHINERY}|{_EXPRESSION})",
        rf"^assert [^\n]{{0,200}}?(?:{_MACHINERY}|\bExpr\b)",
        r"failed (?:during|while running) (?:evaluate_expr|guard_or_defer_runtime_assert|defer_runtime_assert)\(",
    ),
)
