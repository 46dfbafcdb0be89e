"""Registers the built-in actions, and publishes their skills after each migration."""

from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_migrate
from django.utils.translation import gettext_lazy as _

ACTIONS = {
    "csv_cleaner": "data.cleaner.clean_table",
    "convert_table": "data.cleaner.convert_table",
    "markdown_to_pdf": "data.pdf.markdown_to_pdf",
    "extract_fields": "data.fields.extract_fields",
    "read_document": "documents.sources.read_document",
    "review_contract": "documents.contracts.review_contract",
    "write_weekly_report": "documents.reports.write_weekly_report",
    "write_minutes": "documents.minutes.write_minutes",
    "search_knowledge": "knowledge.search.search_knowledge",
    "answer_from_knowledge": "knowledge.search.answer_from_knowledge",
}


class BuiltinConfig(AppConfig):
    name = "skills.builtin"
    verbose_name = _("Catalog")

    def ready(self) -> None:
        from skills.catalog.plugins import BUILT_IN

        BUILT_IN.update(
            {f"countersign.{it}": f"{self.name}.{path}" for it, path in ACTIONS.items()}
        )
        post_migrate.connect(_install, sender=self)


def _install(**_signal: Any) -> None:
    from django.db import connection
    from django.db.migrations.executor import MigrationExecutor

    from skills.builtin.installer import install

    executor = MigrationExecutor(connection)
    if not executor.migration_plan(executor.loader.graph.leaf_nodes()):  # not only some of the way
        install()
