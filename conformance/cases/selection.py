"""Choose some of the loaded cases: by `-k`, by id and by shard."""

import ast
import re
from collections.abc import Callable, Collection

from conformance.cases.case import Case
from conformance.errors import UsageError, suggest

_KEYWORDS = ("and", "or", "not", "(", ")")


def select(
    cases: list[Case],
    keyword: str | None = None,
    ids: Collection[str] = (),
    shard: tuple[int, int] | None = None,
) -> list[Case]:
    """Filter the cases by id and by `-k`, then take one shard.

    The shard `(i, n)` is every nth case from the ith, counting from 1.
    """
    if ids:
        known = {case.id for case in cases}
        if unknown := next((name for name in ids if name not in known), None):
            hint = suggest(unknown, known).partition("Choose from")[0]
            raise UsageError(f"there is no case '{unknown}'. {hint}".strip())
        cases = [case for case in cases if case.id in ids]
    if keyword and keyword.strip():
        matches = _matcher(keyword)
        cases = [c for c in cases if matches("\n".join((c.id, c.family, *c.tags)).lower())]
    return cases[shard[0] - 1 :: shard[1]] if shard else cases


def _matcher(expression: str) -> Callable[[str], bool]:
    """Compile words that are joined by `and`, `or`, `not` and brackets, as in pytest."""
    words = re.findall(r"[()]|[^\s()]+", expression.lower())
    code = " ".join(word if word in _KEYWORDS else f"_{i}" for i, word in enumerate(words))

    def holds(node: ast.expr, text: str) -> bool:
        if isinstance(node, ast.BoolOp):
            combine = all if isinstance(node.op, ast.And) else any
            return combine([holds(value, text) for value in node.values])
        if isinstance(node, ast.UnaryOp):
            return not holds(node.operand, text)
        if isinstance(node, ast.Name):
            return words[int(node.id[1:])] in text
        raise SyntaxError

    try:
        tree = ast.parse(code, mode="eval").body
        holds(tree, "")
    except (SyntaxError, RecursionError, MemoryError):
        raise UsageError(f"-k {expression!r}: join words with and, or, not and brackets") from None
    return lambda text: holds(tree, text)
