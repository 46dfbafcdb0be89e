"""The pages of approvals."""

from django.urls import path

from approvals.pages import absences, batch, card, questions, queue, shortfalls

urlpatterns = [
    path("queue/", queue.waiting, name="approvals"),
    path("queue/batch/", batch.review, name="batch"),
    path("queue/batch/decide/", batch.decide_all, name="decide_batch"),
    path("queue/<slug:id>/", card.card, name="approval"),
    path("queue/<slug:id>/edit/", card.edit, name="edit_approval"),
    path("queue/<slug:id>/ask/", questions.ask, name="ask_requester"),
    path("questions/<slug:id>/", questions.answer, name="answer_reviewer"),
    path("shortfalls/<slug:id>/", shortfalls.shortfall, name="shortfall"),
    path("away/", absences.listing, name="absences"),
    path("away/<slug:id>/", absences.edit, name="absence"),
    path("away/<slug:id>/end/", absences.end, name="end_absence"),
]
