"""Answer each request in its reader's language."""

from contextlib import ExitStack

from flask import Flask, g, request

from device_runtime.reports.languages import (
    LANGUAGES,
    catalogue,
    choose_locale,
    current_locale,
    speaking,
)
from device_runtime.reports.pages import add_language

_COOKIE = "smearkit_language"


def _script_words() -> dict[str, str]:
    """The translations that the page's scripts need."""
    return {
        str(message.id): str(message.string)
        for message in catalogue(current_locale().language)
        if message.string and any(file.endswith(".js") for file, _ in message.locations)
    }


def speak_to_each_reader(app: Flask) -> None:
    """The language menu's cookie comes first, then the browser's wish."""
    add_language(app.jinja_env)
    app.jinja_env.globals.update(
        languages=LANGUAGES, script_words=_script_words, current_locale=current_locale
    )

    @app.before_request
    def begin() -> None:
        chosen = request.cookies.get(_COOKIE)
        g.language = ExitStack()
        g.language.enter_context(speaking(choose_locale(request.accept_languages.values(), chosen)))

    @app.teardown_request
    def end(_error: BaseException | None) -> None:
        g.pop("language", ExitStack()).close()
