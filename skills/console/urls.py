"""The console's own pages."""

urlpatterns = []
