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


def all_of(terms: Iterable[str]) -> str:
    return " && ".join(terms)


def select(root: str, keys: Keys) -> str:
    """An optional, which is empty where the way is missing, null or a scalar. It fails on a list."""
    for key in keys:
        is_plain = key.isascii() and key.isidentifier() and key not in _RESERVED
        root += f".?{key}" if is_plain else f"[?{literal(key)}]"
    return root


def exists(root: str, pattern: Pattern, test: Callable[[str], str], *, typed: bool) -> str:
    """Whether `test` holds for any optional at `pattern`. Unless `typed`, any value may have any type."""
    return (_in_typed if typed else _in_untyped)(root, pattern, test)


def _in_typed(root: str, pattern: Pattern, test: Callable[[str], str]) -> str:
    """Every Pod comes this way. A loop costs the API server many times a lookup, so choices are written out."""
    if not pattern:
        return test(root)
    step, rest = pattern[0], pattern[1:]
    if step == "*":  # a required list that is missing arrives as null
        return f"{root}.orValue(null) != null && {root}.value().exists(v, {_in_typed('v', rest, test)})"
    if isinstance(step, str):
        return _in_typed(select(root, (step,)), rest, test)
    return any_of(_in_typed(select(root, (key,)), rest, test) for key in step)


def _in_untyped(root: str, pattern: Pattern, test: Callable[[str], str]) -> str:
    if not pattern:
        return test(root)
    step, rest = pattern[0], pattern[1:]

    def below(at: str) -> str:
        return f"[dyn({at}.orValue(0))].exists(v, {_in_untyped('v', rest, test)})" if rest else test(at)

    if step == "*":
        return f"(type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, {_in_untyped('v', rest, test)})"
    if isinstance(step, str):
        found = below(select(root, (step,)))
    else:
        key = f"k{len(rest)}"
        found = f"[{', '.join(map(literal, step))}].exists({key}, {below(f'{root}[?{key}]')})"
    return f"type(v) == map && {found}" if root == "v" else found


def has_key(found: str, test: str, *, typed: bool) -> str:
    """Whether the optional holds a map with a key `k` for which `test` holds."""
    if typed:
        return f"{found}.orValue({{}}).exists(k, {test})"
    return f"[{found}.orValue({{}})].exists(r, type(r) == map && r.exists(k, {test}))"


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
