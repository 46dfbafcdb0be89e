"""An equation on one line: (a+1)/12."""

import re
from collections.abc import Callable

from skills.files.documents.word.package import NOTHING, Element, M, name_of


def equation(element: Element, text_of_run: Callable[[Element], str]) -> str:
    def parts(name: str) -> list[str]:
        return [equation(it, text_of_run) for it in element.iterchildren(M + name)]

    def term(name: str, before: str = "") -> str:
        text = "".join(parts(name))
        is_whole = re.fullmatch(r"[\d.]+|\w*|\([^()]*\)", text)
        return text and before + (text if is_whole else f"({text})")

    def setting(name: str, default: str) -> str:
        found = element.find(f"{element.tag}Pr/{M}{name}")
        return str((NOTHING if found is None else found).get(f"{M}val", default))

    match name_of(element):
        case "r":
            return text_of_run(element)
        case "del" | "moveFrom":
            return ""
        case "f":
            fraction = f"{term('num')}{'¦' if setting('type', '') == 'noBar' else '/'}{term('den')}"
            return f"({fraction})"
        case "sSup" | "sSub" | "sSubSup":
            return term("e") + term("sub", "_") + term("sup", "^") + _gap(element)
        case "sPre":
            return term("sub", "_") + term("sup", "^") + term("e", " ")
        case "limLow" | "limUpp":
            return term("e") + term("lim", "_" if name_of(element) == "limLow" else "^")
        case "nary":
            return setting("chr", "∫") + term("sub", "_") + term("sup", "^") + term("e", " ")
        case "rad":
            degree, inside = term("deg"), "".join(parts("e"))
            return f"({inside})^(1/{degree})" if degree else f"√({inside})"
        case "d":
            inside = setting("sepChr", "|").join(parts("e"))
            return setting("begChr", "(") + inside + setting("endChr", ")")
        case "func":
            return "".join(parts("fName")) + term("e", " ")
        case "acc" | "bar":
            return term("e") + setting("chr", "\u0302" if name_of(element) == "acc" else "\u0305")
        case "m":
            return f"[{'; '.join(parts('mr'))}]"
        case "mr":
            return ", ".join(parts("e"))
        case "eqArr" | "oMathPara":
            return "; ".join(parts("e") + parts("oMath"))
    return "".join([equation(it, text_of_run) for it in element])


def _gap(element: Element) -> str:
    """A space, if one is needed to keep what follows out of the exponent."""
    following = element.getnext()
    start = "" if following is None else next(following.itertext(f"{M}t"), "")[:1]
    return " " if start.isalnum() else ""
