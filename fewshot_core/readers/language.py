"""A quick guess at whether texts are in another language than English."""

import re
from collections.abc import Sequence

from fewshot_core.readers.clues import share, spread

_ENGLISH = """the and of to is are was were it this that with for you my your not have has be i what how why
    when where can on at from but they we he she will would there please"""
# Words that are also English ("die", "me", "an", "no", "in") are left out.
_FOREIGN = """
    der das und ist nicht ich ein eine einen mit für auf sehr mein meine wurde wird sie wir zu von dem den
    aber auch noch bitte kann habe wie nach kein keine
    le les des une est pas je et très avec dans mon ce cette qui que vous nous sur au du mais été ne ai
    el los las una es muy pero por para con mi del está fue lo se su más como qué y la de un en
    não uma muito meu minha com foi os em da você mas é
    il che non è molto della sono ho gli per mio mia di questo
    het een niet ik mijn zijn voor maar heb dit dat
    och är inte jag att på för det ikke jeg og er til av
    nie jest się że na jak bardzo mój jsem není
    bir ve bu çok için değil ama ben
    yang dan tidak saya ini itu dengan untuk sangat
    ja ei että olen nem egy az hogy și este nu không của và tôi là rất"""
_WORD = re.compile(r"[^\W\d_]+")
_LAST_LATIN = "\u024f"


def language_hint(texts: Sequence[str]) -> bool:
    """True when the texts are plainly not English. Mixed or doubtful cases give False."""
    english, foreign = set(_ENGLISH.split()), set(_FOREIGN.split())
    votes = []
    for text in spread(texts, 200):
        if words := _WORD.findall(text[:500].casefold()):
            other_script = share(letter > _LAST_LATIN for letter in "".join(words)) > 0.3
            evidence = sum(1 if word in foreign else 0.5 * (not word.isascii()) for word in words)
            needed = max(1, len(words) / 10)
            votes.append(other_script or (evidence >= needed and evidence > sum(w in english for w in words)))
    return share(votes) > 0.5
