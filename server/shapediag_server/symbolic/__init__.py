"""Reading, printing and evaluating expressions, without sympy."""

from shapediag_server.symbolic.evaluation import Unevaluable, evaluate, holds, value_of
from shapediag_server.symbolic.parsing import ParseError, parse
from shapediag_server.symbolic.printing import clip, show

__all__ = ["ParseError", "Unevaluable", "clip", "evaluate", "holds", "parse", "show", "value_of"]
