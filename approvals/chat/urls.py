"""The pages of chat."""

from django.urls import path

from approvals.chat import pages

urlpatterns = [
    path("chat/", pages.apps, name="chat_apps"),
    path("chat/<slug:service>/", pages.app, name="chat_app"),
    path("chat/<slug:service>/remove/", pages.remove_app, name="remove_chat_app"),
    path("security/chat/", pages.own_accounts, name="chat"),
    path("security/chat/<slug:service>/", pages.link, name="link_chat"),
    path("security/chat/links/<slug:id>/unlink/", pages.unlink, name="unlink_chat"),
    path("security/chat/links/<slug:id>/language/", pages.set_language, name="chat_language"),
]
