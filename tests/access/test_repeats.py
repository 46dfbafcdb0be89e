"""Every button of the console, pressed twice."""

import pytest

from tests.access.table import PEOPLE, ROWS
from tests.access.test_table import empty_database, walker  # noqa: F401

# Where a repeat reaches the view, and why that does no harm.
MAY_REPEAT = {
    "/admin/login/": "Nobody is signed in yet, and signing in replaces the CSRF token.",
    "/admin/logout/": "The session is gone.",
    "/admin/password_change/": "The session is replaced, and the old password no longer fits.",
    "/admin/connect/?$consent": "The client exchanges one code, and the other expires.",
}
BUTTONS = [
    row
    for row in ROWS
    if row.method == "POST" and not row.is_for_programs and row.admitted.intersection(PEOPLE)
]


@pytest.mark.parametrize("row", BUTTONS, ids=str)
def test_a_repeated_post_does_nothing_and_says_that_it_was_done(walker, row):  # noqa: F811
    name = min(row.admitted.intersection(PEOPLE))

    logged, said = walker.repeat(row, name, walker.data_of(row))

    is_guarded = "That was sent twice" in said and not logged
    assert is_guarded == (row.address not in MAY_REPEAT), logged
