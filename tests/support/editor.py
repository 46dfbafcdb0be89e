"""Using the skill editor in a browser, by the words on the page."""


def fill(within, typed):
    """Type into, or choose in, the boxes with these labels."""
    for label, text in typed.items():
        box = within.get_by_label(label, exact=True).locator("visible=true").first
        if box.evaluate("box => box.matches('select')"):
            box.select_option(label=text)
        else:
            box.fill(text)


def add_row(page, noun):
    """Add a parameter, a rule, a sample or a returned field, and unfold it."""
    page.get_by_role("button", name=f"Add a {noun}").click()
    row = page.get_by_role("group", name=noun.capitalize(), exact=True).last
    if row.locator("summary").count():
        row.locator("summary").click()
    return row


def answer(page, question, reply):
    page.get_by_role("group", name=question).get_by_label(reply).check()
