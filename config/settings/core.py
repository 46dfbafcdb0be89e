"""The apps, where their state is kept, and the periodic jobs."""

from pathlib import Path

import django_stubs_ext

from config import environment
from countersign import instance

django_stubs_ext.monkeypatch()

BASE_DIR = Path(__file__).resolve().parents[2]

DATA_DIR = instance.data_dir()
given = environment.Environment.read()
SOLO = given.solo
LEASE_SECONDS = given.lease_seconds
PUBLIC_URL = given.url

INSTALLED_APPS = [
    "unfold.apps.BasicAppConfig",
    "unfold.contrib.simple_history",
    "skills.console.apps.ConsoleAdminConfig",
    "accounts",  # before auth, whose `changepassword` it replaces
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "oauth2_provider",
    "simple_history",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "config",
    "audit",
    "approvals",
    "approvals.chat",
    "skills.catalog",
    "skills.oauth",
    "skills.calls",
    "skills.runs",
    "skills.workflows",
    "skills.leavers",
    "skills.evals",
    "skills.builtin",
    "skills.imports",
    "skills.ledger",
    "skills.console",
    "skills.demo",
]

MIDDLEWARE = [
    "config.middleware.assume_tls",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "config.middleware.ContentSecurityPolicy",
    "skills.console.viewers.middleware",
    "config.middleware.Busy",
    "config.middleware.join_trace",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "accounts.signing_in.sessions.EndPasswordSessions",
    "accounts.signing_in.sessions.RequireSecondFactor",
    "accounts.submissions.SendOnce",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]

ROOT_URLCONF = "config.urls"
STORAGES = {
    "default": given.storage_or(DATA_DIR / "files"),
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}

DATABASES = {
    "default": {
        **environment.database(instance.database_url()),
        "CONN_MAX_AGE": None,
        "CONN_HEALTH_CHECKS": True,
    }
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

DATA_UPLOAD_MAX_MEMORY_SIZE = 1024 * 1024
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000  # the skill editor posts twenty for each parameter
FILE_UPLOAD_HANDLERS = [
    "config.bodies.UploadLimit",
    "django.core.files.uploadhandler.MemoryFileUploadHandler",
    "django.core.files.uploadhandler.TemporaryFileUploadHandler",
]

# What the scheduler calls, and how many seconds apart.
PERIODIC_JOBS = {
    "audit.index.index_pending": 1.0,
    "audit.proof.seals.seal_pending": 1.0,
    "audit.proof.verifications.sweep": 60.0,
    "audit.erasure.sweep": 2.0,
    "audit.erasure.resume_spared": 15.0,
    "accounts.signing_in.sessions.prune": 3600.0,
    "accounts.signing_in.throttle.prune": 60.0,
    "approvals.absences.sweep": 2.0,
    "approvals.shortfalls.sweep": 2.0,
    "approvals.chat.links.prune": 60.0,
    "approvals.lifecycle.sweep": 1.0,
    "approvals.notifications.outbox.sweep": 1.0,
    "approvals.notifications.outbox.prune": 60.0,
    "config.operations.chat.note_wanted": 2.0,
    "config.operations.metrics.count_sealed": 2.0,
    "countersign.time_limits.end_overlong_transactions": 10.0,
    "skills.calls.backtests.jobs.sweep": LEASE_SECONDS / 3,
    "skills.calls.callbacks.sweep": 1.0,
    "skills.calls.fact_leases.prune": 600.0,
    "skills.calls.recovery.sweep": LEASE_SECONDS / 3,
    "skills.calls.recovery.start_due_checks": 1.0,
    "skills.calls.recovery.wake_postponed": 1.0,
    "skills.calls.standing.alerts.sweep": 10.0,
    "skills.calls.totals.finish_builds": 60.0,
    "skills.calls.totals.take_out_expired": 10.0,
    "skills.catalog.pauses.sweep": 5.0,
    "skills.catalog.search.embeddings.sweep": 5.0,
    "skills.workflows.wakeups.end_due_waits": 1.0,
    "skills.workflows.wakeups.sweep": LEASE_SECONDS / 3,
    "skills.evals.runner.sweep": LEASE_SECONDS / 3,
    "skills.evals.overlaps.refresh": 60.0,
    "skills.imports.importer.sweep": 600.0,
    "skills.imports.remote_tools.sweep": 300.0,
    "skills.ledger.entries.sweep": 5.0,
    "skills.leavers.withdrawals.sweep": 3.0,
    "skills.oauth.tokens.prune": 600.0,
    "skills.runs.memories.sweep": 60.0,
    "skills.runs.recovery.sweep": LEASE_SECONDS / 3,
}
