"""The pages of approvals."""

from django.urls import path

from approvals.pages import batch, card, queue

urlpatterns = [
    path("queue/", queue.waiting, name="approvals"),
    path("queue/batch/", batch.review, name="batch"),
    path("queue/batch/decide/", batch.decide_all, name="decide_batch"),
    path("queue/<slug:id>/", card.card, name="approval"),
    path("queue/<slug:id>/edit/", card.edit, name="edit_approval"),
]
