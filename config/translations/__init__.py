"""Keeping the Chinese catalogue complete: `python -m config.translations [--check]`.

Mark a string, run `make messages`, write its Chinese in django.po, run it again, and commit the .po
and the .mo. If a merge conflicts in the .mo, resolve the .po and run it. Scripts hold no text: they
take it from `data-` attributes. Unmarked English in Python is caught only where
tests/language/test_pages.py meets it.
"""
