"""How large a request's body may be, and what its sender is told past that."""

from typing import Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.core.files.uploadhandler import FileUploadHandler
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.translation import gettext as _

LARGEST_UPLOAD = 256 * 2**20  # five files of the largest size, and their form


class UploadTooBig(RequestDataTooBig):
    pass


class UploadLimit(FileUploadHandler):
    """Django would write an upload of any size to the disk, even at the sign-in form."""

    def handle_raw_input(self, input_data: Any, META: Any, content_length: int, *_: Any) -> None:
        if content_length > LARGEST_UPLOAD:
            raise UploadTooBig

    def receive_data_chunk(self, raw_data: bytes, start: int) -> bytes:
        return raw_data

    def file_complete(self, file_size: int) -> None:
        return None


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    """For what Django turns away by itself. Its exception's own words are not for a visitor."""
    status, code = 413, "too_large"
    if isinstance(exception, UploadTooBig):
        message = _("Together, the files may have at most %d MB.") % (LARGEST_UPLOAD // 2**20)
    elif isinstance(exception, RequestDataTooBig):
        message = _("A form may hold at most 1 MB of text.")
    elif isinstance(exception, TooManyFieldsSent):
        message = (
            _("A request may have at most %d fields.") % settings.DATA_UPLOAD_MAX_NUMBER_FIELDS
        )
    elif isinstance(exception, TooManyFilesSent):
        message = _("Send at most %d files at once.") % settings.DATA_UPLOAD_MAX_NUMBER_FILES
    else:
        status, code = 400, "invalid_request"
        message = _("The request is malformed, or names a host that is not in COUNTERSIGN_HOSTS.")
    if request.path_info.startswith("/api/"):
        return JsonResponse({"code": code, "message": message}, status=status)
    return HttpResponse(render_to_string("400.html", {"message": message}), status=status)
