"""Queries that are built once and planned once, for the paths that every call and run takes.

The ORM spends ten times as long on building a short query as PostgreSQL does on a prepared one.
"""

from countersign.prepared.queries import prepared
from countersign.prepared.saving import FromNow, PreparedSaves
from countersign.prepared.statements import execute

__all__ = ["FromNow", "PreparedSaves", "execute", "prepared"]
