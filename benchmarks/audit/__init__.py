"""How fast the log is to write and to search, and how much memory its tools need.

A search is the first page of the REST route, called in the same process. Two common terms that no
event has together take time in step with the log, unless `since` bounds them. The whole benchmark
takes about half an hour and 6 GB.
"""
