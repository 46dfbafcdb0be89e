"""The `python` actions that installed packages register. They are read once in each process."""

import inspect
import logging
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, EntryPoints, entry_points

from countersign.messages import gettext as _
from skills.catalog.definitions.problems import suggesting
from skills.plugin import Function

logger = logging.getLogger(__name__)

GROUP = "countersign.actions"
TIME_LIMIT = 30  # seconds, unless the function names its own
# The dotted path of each built-in action, by name. A higher layer adds them at start-up.
BUILT_IN: dict[str, str] = {}


@dataclass(frozen=True)
class Plugin:
    description: str
    is_read: bool
    function: Function


def registered() -> dict[str, Plugin]:
    """The usable plug-ins of installed packages, by name."""
    return {
        name: plugin
        for name in sorted(_entries().names - BUILT_IN.keys())
        if (plugin := find(name))
    }


def is_read(name: str) -> bool | None:
    """Whether the action only reads, or None if it is unusable. All built-in actions are reads, so
    listing them imports none of their libraries."""
    if name in BUILT_IN:
        return True
    return plugin.is_read if (plugin := find(name)) else None


def time_limit(name: str) -> float:
    plugin = None if name in BUILT_IN else find(name)
    return getattr(plugin.function, "time_limit", TIME_LIMIT) if plugin else TIME_LIMIT


def names() -> list[str]:
    """The names of all plug-ins, including built-in and unusable ones."""
    return sorted(_entries().names)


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
    own = (
        EntryPoint(name, ":".join(path.rsplit(".", 1)), GROUP) for name, path in BUILT_IN.items()
    )
    return EntryPoints([*entry_points(group=GROUP), *own])
