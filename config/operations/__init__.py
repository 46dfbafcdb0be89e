"""Running an instance: its processes, database, keys, backups and metrics."""
