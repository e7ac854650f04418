"""Django's own admin, over two small tables of made-up rows. Importing this sets Django up."""

import atexit
import shutil
import tempfile
from random import Random
from typing import Any

import django
from django.conf import settings
from faker import Faker

FOLDER = tempfile.mkdtemp()
atexit.register(shutil.rmtree, FOLDER)
_PARTS = "admin auth contenttypes sessions messages staticfiles".split()
_CONTEXT = ["django.template.context_processors.request"]
_CONTEXT += [f"django.contrib.{part}.context_processors.{part}" for part in ("auth", "messages")]
settings.configure(
    SECRET_KEY="benchmark",
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    STATIC_URL="/static/",
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": f"{FOLDER}/shop.sqlite"}},
    INSTALLED_APPS=[*(f"django.contrib.{part}" for part in _PARTS), __name__],
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.auth.middleware.RemoteUserMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
    ],
    AUTHENTICATION_BACKENDS=["django.contrib.auth.backends.RemoteUserBackend"],
    MESSAGE_STORAGE="django.contrib.messages.storage.session.SessionStorage",
    TEMPLATES=[
        {
            "BACKEND": "django.template.backends.django.DjangoTemplates",
            "APP_DIRS": True,
            "OPTIONS": {"context_processors": _CONTEXT},
        }
    ],
)
django.setup()

from django.contrib import admin  # noqa: E402 (models need the settings)
from django.contrib.admin.models import LogEntry  # noqa: E402
from django.contrib.auth.models import User  # noqa: E402
from django.contrib.sessions.models import Session  # noqa: E402
from django.contrib.staticfiles.handlers import StaticFilesHandler  # noqa: E402
from django.core.management import call_command  # noqa: E402
from django.core.wsgi import get_wsgi_application  # noqa: E402
from django.db import models  # noqa: E402
from django.urls import path  # noqa: E402

GENRES = "Crime Fantasy Poetry Romance Science Travel".split()
Tables = dict[str, list[dict[str, Any]]]


class Book(models.Model):
    title = models.CharField(max_length=80)
    genre = models.CharField(max_length=20, choices=[(genre, genre) for genre in GENRES])
    year = models.IntegerField()
    price = models.IntegerField()
    in_stock = models.BooleanField(default=True)

    def __str__(self) -> str:
        return self.title


class Customer(models.Model):
    name = models.CharField(max_length=80)
    email = models.EmailField()
    city = models.CharField(max_length=80, blank=True)

    def __str__(self) -> str:
        return self.name


_COLUMNS = {Book: "title genre year price in_stock".split(), Customer: "name email city".split()}
admin.site.register(Book, list_display=_COLUMNS[Book], list_filter=["genre"], search_fields=["title"])
admin.site.register(Customer, list_display=_COLUMNS[Customer], search_fields=["name"])
urlpatterns = [path("admin/", admin.site.urls)]
call_command("migrate", run_syncdb=True, verbosity=0)
with django.db.connection.schema_editor() as editor:
    for model in _COLUMNS:
        editor.create_model(model)
User.objects.create_superuser("admin")
_handler = StaticFilesHandler(get_wsgi_application())


def application(environ: dict[str, Any], start_response: Any) -> Any:
    """Always signed in."""
    return _handler(environ | {"REMOTE_USER": "admin"}, start_response)


def fill(rng: Random, fake: Faker) -> None:
    for model in (*_COLUMNS, LogEntry, Session):
        model.objects.all().delete()
    Book.objects.bulk_create(
        Book(
            title=" ".join(fake.unique.word().title() for _ in range(rng.randint(2, 3))),
            genre=rng.choice(GENRES),
            year=rng.randint(1950, 2020),
            price=rng.randint(5, 60),
            in_stock=number % 3 > 0,
        )
        for number in rng.sample(range(12), rng.randint(9, 12))
    )
    Customer.objects.bulk_create(
        Customer(
            name=f"{fake.unique.first_name()} {fake.unique.last_name()}", email=fake.email(), city=fake.city()
        )
        for _ in range(rng.randint(5, 10))
    )


def tables() -> Tables:
    return {
        model.__name__: list(model.objects.order_by("id").values(*own)) for model, own in _COLUMNS.items()
    }
