"""Measure how often English texts, and texts in other languages, are detected as not English.

python -m benchmarks.accuracy.languages DATA
"""

import gettext
import json
import re
import sys
from pathlib import Path

from fewshot_core.readers.language import ENGLISH, language_of, main_language

ENGLISH_TASKS = ("snips", "banking77", "trec", "goemotions", "sst2", "agnews", "cr", "wider/nlupp_banking")
OTHER_TASKS = ("wider/es_sentiment", "wider/zh_thucnews")
LOCALES = ("de", "fr", "it", "nl", "pt_BR", "pl", "sv", "tr", "id", "ru", "ja")


def texts_of(task: Path) -> list[str]:
    return [json.loads(line)["text"] for line in (task / "test.jsonl").read_bytes().splitlines()]


def messages_of(locale: str) -> list[str]:
    """Return translations of messages of 3 to 12 English words, from a Linux machine's own programs."""
    found = []
    for path in sorted(Path("/usr/share/locale", locale, "LC_MESSAGES").glob("[a-f]*.mo")):
        with path.open("rb") as file:
            catalog = vars(gettext.GNUTranslations(file))["_catalog"]
        for source, message in catalog.items():
            is_short = isinstance(source, str) and 3 <= len(source.split()) <= 12
            if is_short and message != source and not re.search(r"[%_\n<=-]", message):
                found.append(message)
    return found


def main(datasets: Path) -> None:
    corpora = {task: texts_of(datasets / task) for task in ENGLISH_TASKS}
    english = [text for texts in corpora.values() for text in texts]
    corpora["their first three words"] = [" ".join(text.split()[:3]) for text in english]
    corpora |= {task: texts_of(datasets / task) for task in OTHER_TASKS}
    corpora |= {locale: messages for locale in LOCALES if (messages := messages_of(locale))}
    print("| Texts | Count | Called foreign | Main language |\n|---|---|---|---|")
    for name, texts in corpora.items():
        foreign = sum(language_of(text) != ENGLISH for text in texts)
        print(
            f"| {name} | {len(texts):,} | {foreign:,} ({foreign / len(texts):.1%}) | {main_language(texts)} |"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
