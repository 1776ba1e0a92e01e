"""Write CEL that looks into an object of any shape without failing."""

from collections.abc import Callable, Iterable

from handlers.kube.unstructured import Keys

Pattern = tuple[str | tuple[str, ...], ...]
"""Steps into an object: a key, a choice of keys, or `*` for every list item or map value."""

_RESERVED = {"in", "true", "false", "null", "as", "break", "const", "continue", "else", "for", "function", "if"}
_RESERVED |= {"import", "let", "loop", "package", "namespace", "return", "var", "void", "while"}


def literal(text: str) -> str:
    return "'" + text.encode("unicode_escape").decode().replace("'", "\\'") + "'"


def any_of(terms: Iterable[str]) -> str:
    return f"({' || '.join(terms) or 'false'})"


def select(root: str, keys: Keys) -> str:
    """An optional, which is empty where the way is missing, null or a scalar. It fails on a list."""
    for key in keys:
        is_plain = key.isascii() and key.isidentifier() and key not in _RESERVED
        root += f".?{key}" if is_plain else f"[?{literal(key)}]"
    return root


def exists(root: str, pattern: Pattern, test: Callable[[str], str], *, typed: bool) -> str:
    """Whether `test` holds for any optional at `pattern`. Unless `typed`, any value may have any type."""
    if not pattern:
        return test(root)
    step, rest = pattern[0], pattern[1:]

    def below(at: str) -> str:
        if typed or not rest:
            return exists(at, rest, test, typed=typed)
        return f"[dyn({at}.orValue(0))].exists(v, {exists('v', rest, test, typed=False)})"

    if step == "*":
        each = f"exists(v, {exists('v', rest, test, typed=typed)})"
        if typed:  # a required list that is missing arrives as null
            return f"[dyn({root}.orValue([]))].exists(v, v != null && v.{each})"
        return f"(type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).{each}"
    if isinstance(step, str):
        found = below(select(root, (step,)))
    else:
        key = f"k{len(rest)}"
        found = f"[{', '.join(map(literal, step))}].exists({key}, {below(f'{root}[?{key}]')})"
    return found if typed or root != "v" else f"type(v) == map && {found}"


def differs_at(pattern: Keys) -> str:
    """Whether an update changes any value at a pattern with at most one `*`, in objects of the right types."""
    if "*" not in pattern:
        return f"{select('object', pattern)} != {select('oldObject', pattern)}"
    star = pattern.index("*")
    new, old = (f"dyn({select(root, pattern[:star])}.orValue([]))" for root in ("object", "oldObject"))
    rest = pattern[star + 1 :]
    in_map = f"n.exists(k, {select('n[?k]', rest)} != {select('o[?k]', rest)})"  # a map has no order
    in_list = f"n.map(v, {select('v', rest)}) != o.map(v, {select('v', rest)})"
    either = f"type(n) != type(o) || (type(n) == map ? {in_map} : type(n) == list && {in_list})"
    return f"[{new}].exists(n, [{old}].exists(o, {either}))"
