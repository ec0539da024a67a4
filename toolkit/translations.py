"""Bring the catalogues in line with the source: `python -m toolkit.translations`."""

from typing import Any

from babel.messages.catalog import Catalog
from babel.messages.extract import extract_from_dir
from babel.messages.pofile import write_po

from device_runtime.reports.languages import CATALOGUES, LANGUAGES, catalogue

_METHODS = [("**.py", "python"), ("**.html", "jinja2.ext:babel_extract"), ("**.js", "javascript")]
_OPTIONS: dict[str, dict[str, Any]] = {
    "**.js": {"parse_template_string": True},
    "**.html": {"silent": "false"},
}
TRANSLATED = [language for language in LANGUAGES if language != "en"]


def messages_in_source() -> dict[str, list[str]]:
    """The files that hold each message."""
    files: dict[str, list[str]] = {}
    keywords = {"_": None, "N_": None}
    for file, _, message, *_ in extract_from_dir(
        CATALOGUES.parents[1], _METHODS, _OPTIONS, keywords
    ):
        files.setdefault(str(message), []).append(file)
    return files


def update_catalogue(language: str, messages: dict[str, list[str]]) -> int:
    """Returns how many messages still need a translation."""
    old = catalogue(language)
    new = Catalog(
        language,
        header_comment=old.header_comment,
        project="smearkit",
        creation_date=old.creation_date,
        revision_date=old.revision_date,
        last_translator=old.last_translator,
        language_team=old.language_team,
        msgid_bugs_address=old.msgid_bugs_address,
        version=old.version,
        fuzzy=False,
    )
    for text, files in messages.items():
        known = old.get(text)
        added = new.add(text, known.string if known else "", [(file, 0) for file in files])
        added.flags.discard("python-format")  # Babel takes "4% or" for a placeholder.
    with (CATALOGUES / f"{language}.po").open("wb") as file:
        write_po(file, new, width=0, include_lineno=False)
    return sum(not message.string for message in new)


if __name__ == "__main__":
    wanted = messages_in_source()
    for code in TRANSLATED:
        print(f"{code}.po: {update_catalogue(code, wanted)} of {len(wanted)} to translate")
