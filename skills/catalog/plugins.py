"""The `python` actions that installed packages register. They are read once in each process."""

import inspect
import logging
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoints, entry_points

from django.utils.translation import gettext as _

from skills.catalog.definitions.problems import suggesting
from skills.plugin import Function

logger = logging.getLogger(__name__)

GROUP = "countersign.actions"


@dataclass(frozen=True)
class Plugin:
    description: str
    is_read: bool
    function: Function


def registered() -> dict[str, Plugin]:
    """Those that can be used, by name."""
    return {name: plugin for name in sorted(_entries().names) if (plugin := find(name))}


@cache
def find(name: str) -> Plugin | None:
    if len(entries := _entries().select(name=name)) != 1:
        return None
    try:
        function = entries[name].load()
        if not callable(function) or inspect.iscoroutinefunction(function):
            raise TypeError(f"{entries[name].value} is not a plain function")
    except (Exception, SystemExit):
        logger.exception("The python action %s could not be loaded", name)
        return None
    description = (inspect.getdoc(function) or "").partition("\n")[0]
    return Plugin(description, getattr(function, "is_read", False) is True, function)


def why_unusable(name: str) -> str:
    """Why `find` found nothing."""
    match len(_entries().select(name=name)):
        case 0:
            message = _("No installed package registers the python action %s.") % name
            return suggesting(message, name, _entries().names)
        case 1:
            return _("The python action %s failed to load. The server's log says why.") % name
    return _("More than one installed package registers the python action %s.") % name


@cache
def _entries() -> EntryPoints:
    return entry_points(group=GROUP)
