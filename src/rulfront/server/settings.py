"""Django's settings, from the folder that the environment names."""

import hashlib
import os
from datetime import timedelta
from pathlib import Path
from typing import Any

import dj_database_url

from rulfront.server.folder import SECRET, SQLITE, current

_folder, _here = current(), Path(__file__).parent
_config = _folder.config

SECRET_KEY = (_folder.path / SECRET).read_text()
ROOT_URLCONF = "rulfront.server.web.urls"
TIME_ZONE = _config.time_zone.key
USE_I18N = False
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "django_htmx",
    "ninja",
    "rulfront.server",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "rulfront.server.web.access.Gate",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.jinja2.Jinja2",
        "DIRS": [_here / "web" / "pages", _here.parent / "report" / "templates"],
        "OPTIONS": {
            "environment": "rulfront.server.web.rendering.environment",
            "context_processors": ["rulfront.server.web.guard.context"],
        },
    },
    # For the API's own page.
    {"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True},
]
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

DATABASES: dict[str, Any]
if _config.database:
    DATABASES = {"default": dj_database_url.parse(_config.database, conn_max_age=None, conn_health_checks=True)}
else:
    # A transaction takes the write lock at once, and so cannot fail halfway for want of it.
    _options = {"transaction_mode": "IMMEDIATE", "timeout": 30, "init_command": "PRAGMA journal_mode=WAL"}
    _sqlite = {"ENGINE": "django.db.backends.sqlite3", "NAME": _folder.path / SQLITE, "OPTIONS": _options}
    DATABASES = {"default": _sqlite | {"CONN_MAX_AGE": None}}

AUTH_USER_MODEL = "server.User"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "sign-in"
LOGIN_REDIRECT_URL = "home"
# By name and address together, so that nobody can lock a colleague out from elsewhere.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=5)
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_LOCKOUT_CALLABLE = "rulfront.server.web.views.accounts.locked_out"
AXES_VERBOSE = False
CSRF_FAILURE_VIEW = "rulfront.server.web.views.errors.stale_form"
# Browsers share cookies among the ports of a host, where several servers may run.
_mark = hashlib.sha256(SECRET_KEY.encode()).hexdigest()[:6]
SESSION_COOKIE_NAME, CSRF_COOKIE_NAME = f"session-{_mark}", f"csrf-{_mark}"
DATA_UPLOAD_MAX_MEMORY_SIZE = 20 * 2**20
DATA_UPLOAD_MAX_NUMBER_FIELDS = 5000

ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
if _config.public_url:
    ALLOWED_HOSTS.append(str(_config.public_url.host))
    CSRF_TRUSTED_ORIGINS = [str(_config.public_url).rstrip("/")]
elif os.environ.get("RULFRONT_SERVER_ANY_HOST"):
    ALLOWED_HOSTS = ["*"]
if _config.uses_tls:
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = ["^healthz$"]
    SECURE_HSTS_SECONDS = 365 * 86_400
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"timed": {"format": "%(asctime)s %(levelname)s %(message)s"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "timed"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "django": {"level": "ERROR"},
        "django.security.DisallowedHost": {"level": "CRITICAL"},
        "waitress.queue": {"level": "ERROR"},
    },
}
