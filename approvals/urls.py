"""The pages of approvals."""

urlpatterns = []
