"""How fast the console's pages are once an instance has been busy for months.

Each page is fetched in the same process, as the role's busiest person, in each language and after
a first visit. Filling takes about 12 minutes and 6 GB, and `--keep` saves that for the next time.
"""
