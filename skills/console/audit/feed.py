"""`GET audit/feed`: the sealed log in order, for a collector."""

from typing import Any

from django.utils.translation import gettext as _
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api import ErrorSerializer, Pages, key_of
from audit import feed
from countersign.errors import Refused
from skills.console.audit.api import AuditorView, EventSerializer
from skills.console.audit.downloads import as_data


class FeedEventSerializer(EventSerializer):
    position = serializers.IntegerField(help_text="Its place in the sealed log, from 0.")


class LostSerializer(serializers.Serializer[Any]):
    first = serializers.IntegerField()
    last = serializers.IntegerField()
    message = serializers.CharField()


class RestoreSerializer(serializers.Serializer[Any]):
    time = serializers.DateTimeField()
    size = serializers.IntegerField(help_text="Positions from this one on were given out anew.")


class FeedSerializer(serializers.Serializer[Any]):
    results = FeedEventSerializer(many=True)
    next_from = serializers.IntegerField()
    cursor = serializers.CharField(help_text="Send it with next_from.")
    lost = LostSerializer(
        allow_null=True, help_text="Positions that you have read, and that a restore took back."
    )
    restores = RestoreSerializer(many=True)
    unsealed_seconds = serializers.IntegerField(
        help_text="The age of the oldest event that waits to be sealed, and so to be given."
    )


class Feed(AuditorView):
    filters = ("from", "limit", "cursor")

    @extend_schema(
        parameters=[
            OpenApiParameter("from", int, description="The last `next_from`; 0 unless given."),
            OpenApiParameter("limit", int, description="50 unless given; at most 500."),
            OpenApiParameter("cursor", description="The `cursor` that came with `next_from`."),
        ],
        responses={200: FeedSerializer, 400: ErrorSerializer, 409: ErrorSerializer},
    )
    def get(self, request: Request) -> Response:
        """Events in sealed order, with none missed or repeated."""
        start, key = _number(request, "from", least=0, default=0), key_of(request)
        limit = min(
            _number(request, "limit", least=1, default=Pages.page_size), Pages.max_page_size
        )
        cursor = _cursor(request, start)
        page = feed.read(start, limit, cursor=cursor, key_id=key.id, key_issued_at=key.created_at)
        events = enumerate(as_data(page.events), start)
        return Response(
            {
                "results": [{**event, "position": position} for position, event in events],
                "next_from": page.cursor.position,
                "cursor": str(page.cursor),
                "lost": _lost(page.lost) if page.lost else None,
                "restores": [{"time": it.created_at, "size": it.size} for it in page.restores],
                "unsealed_seconds": feed.unsealed_seconds(),
            }
        )


def _number(request: Request, name: str, *, least: int, default: int) -> int:
    text = request.query_params.get(name, str(default))
    if not (text.isascii() and text.isdecimal() and len(text) <= 18 and int(text) >= least):
        message = _("%(name)s must be a whole number, from %(least)d up.")
        raise Refused("invalid_request", message % {"name": name, "least": least})
    return int(text)


def _cursor(request: Request, start: int) -> feed.Cursor | None:
    if not (text := request.query_params.get("cursor")):
        return None
    if not (cursor := feed.Cursor.parse(text)) or cursor.position != start:
        raise Refused("invalid_request", _("cursor must be the one that came with this from."))
    return cursor


def _lost(positions: range) -> dict[str, Any]:
    ends = {"first": positions[0], "last": positions[-1]}
    message = _(
        "The log was restored. What you read at positions %(first)d to %(last)d is no longer "
        "there. Go on from %(first)d."
    )
    return {**ends, "message": message % ends}
