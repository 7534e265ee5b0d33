"""Reading, printing and evaluating expressions, without sympy."""

from shapediag_server.symbolic.evaluation import evaluate, holds, value_of
from shapediag_server.symbolic.parsing import ParseError, parse
from shapediag_server.symbolic.printing import clip, show
from shapediag_server.symbolic.semantics.values import Unevaluable

__all__ = ["ParseError", "Unevaluable", "clip", "evaluate", "holds", "parse", "show", "value_of"]
