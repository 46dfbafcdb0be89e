"""Putting a piece of CEL inside another, without changing what it means."""

from skills import expressions


def has_a_comment(code: str) -> bool:
    return "//" in code and not expressions.tree_of(code.replace("//", "/ /"))  # fine in a string


def closable(code: str) -> str:
    """A bracket after it must not end up inside its comment."""
    return f"{code}\n" if "//" in code.rpartition("\n")[2] and has_a_comment(code) else code


def bracketed(code: str) -> str:
    tree, inside = expressions.tree_of(code), closable(code)
    is_loose = not tree or tree.kind in ("&&", "||", "?:")
    return f"({inside})" if is_loose or inside != code else code
