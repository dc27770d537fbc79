"""A Django site with one view that searches and one that only uses its database."""

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connection
from django.http import HttpResponse
from django.urls import path

from deepseek_search_core import DeepSeekSearchClient

settings.configure(
    ROOT_URLCONF=__name__,
    ALLOWED_HOSTS=["127.0.0.1"],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
)


def query(_request):
    with connection.cursor() as cursor:
        return HttpResponse(cursor.execute("SELECT 42").fetchone()[0])


def search(_request, words):
    return HttpResponse(client.search(words)[0].title)


client = DeepSeekSearchClient(on_call=query, daily_spend_usd=1)
urlpatterns = [path("query", query), path("search/<words>", search)]
application = get_wsgi_application()
