"""Leaving the viewer's language, for text that others than the viewer will read."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.utils import timezone, translation


def is_english() -> bool:
    return translation.get_language() in (None, settings.LANGUAGE_CODE)


@contextmanager
def in_english() -> Iterator[None]:
    """For whatever is stored, or read by a program or a model. It also works as a decorator."""
    if is_english():
        yield
    else:
        with translation.override(settings.LANGUAGE_CODE):
            yield


@contextmanager
def as_the_instance() -> Iterator[None]:
    """For text such as a notification, where nobody's browser can be asked."""
    zone = timezone.get_default_timezone()
    with translation.override(settings.INSTANCE_LANGUAGE), timezone.override(zone):
        yield
