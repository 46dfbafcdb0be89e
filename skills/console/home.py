from accounts.console import page, render_page


@page()
def home(request):
    return render_page(request, "console/page.html", title="Today")
