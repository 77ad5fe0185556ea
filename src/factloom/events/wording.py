"""Words that place a sentence in time or mark it as speech, in English, Spanish and Portuguese.

A sentence encoder keeps the topic and loses most of these, and they are what tells a report from
its background. Each cue is one feature in all three languages, so that labels in one teach all.
"""

import re
from collections.abc import Sequence
from datetime import date

import numpy as np

_WEEKDAYS = (
    "monday|lunes|segunda-feira|n(a|esta) segunda(?! (fase|volta|divisão|parte|metade))",
    "tuesday|martes|terça(-feira)?",
    "wednesday|miércoles|quarta-feira|n(a|esta) quarta",
    "thursday|jueves|quinta-feira|n(a|esta) quinta",
    "friday|viernes|sexta-feira|n(a|esta) sexta",
    "saturday|s[áa]bado",
    "sunday|(?<!santo )domingo",
)
_TODAY = "today|tonight|this (morning|afternoon|evening)|hoy|esta (mañana|tarde|manhã)|hoje"
_YESTERDAY = "yesterday|last night|ayer|anoche|ontem"
_MONTHS = (
    "january|february|march|april|june|july|august|september|october|november|december|"
    "enero|febrero|marzo|abril|mayo|junio|julio|agosto|septiembre|octubre|noviembre|diciembre|"
    "janeiro|fevereiro|março|maio|junho|julho|setembro|outubro|novembro|dezembro"
)
# A saved detector has a weight for each, in this order. Add a new cue at the end of `_MARKS`.
_WORDS = {
    "weekday": "|".join(_WEEKDAYS),
    "today": f"{_TODAY}|{_YESTERDAY}|overnight|this week(end)?|madrugada|esta semana",
    "clock": r"\d{1,2}(:\d\d|h\d*| ?[ap]\.?m)",
    "year": r"(1[5-9]|20)\d\d",
    "long_ago": "ago|previously|formerly|once|since|last (year|month)|decades?|century|born|"
    "founded|hace|desde|(año|mes) pasado|nació|nacid[oa]|fundad[oa]|siglo|"
    "há|(ano|mês) passado|nasceu|nascid[oa]|século",
    "month": _MONTHS,
    "future": "will|(is|are) (to|due|set)|scheduled|expected|expects?|plans?|tomorrow|next|"
    r"\w{2,}[aei]r(á|án|ão)|será|vai|vão|próxim[oa]|previst[oa]|prev[éê]|amanhã",
    "modal": "would|could|should|might|must|can|if|"
    r"\w+[aei]r(ía|ían|iam)|poderia|teria|seria|pueden?|podem?|deben?|devem?|si",
    "said": "said|says|told|added|wrote|stated|tweeted|"
    "dijo|dice|afirmó|aseguró|señaló|añadió|declaró|disse|diz|afirmou|declarou|acrescentou",
    "source": "according to|reported(ly)?|confirmed|según|informó|confirmó|"
    "segundo [oa]s?|de acordo com|informou|confirmou",
    "announced": "announce[sd]|anunci(a|ó|aron|ou|aram)",
    "first_person": r"i|we|our|my|me|yo|mis?|nuestr[oa]s?|eu|meu|minha|noss[oa]s?|\w{2,}[aei]mos",
    "second_person": "you|your|please|usted|tus?|você",
    "present": "is|are|es|son|está|están|tienen?|hay|é|são|estão|t[eê]m",
    "past": r"\w{2,}(ed|ó|aron|ieron|ou|eu|iu|aram|eram|iram)",
    "was": "was|were|fue|fueron|foi|foram",
    "had": r"had|había|habían|havia|tinha|era|eran|eram|\w{2,}a[bv]a[nm]?",
    "perfect": "has|have|ha|han",
    "negation": r"not|no|never|\w+n['’]t|nunca|não",
    "after": "after|following|later|tras|después|após|depois",
    "when": "when|while|cuando|mientras|quando|enquanto",
    "also": "also|meanwhile|separately|también|además|também|entretanto",
}
_MARKS = {
    "quotation": '["“”«»]',
    "opens_a_quotation": '^["“”«]',
    "question": r"\?",
    "full_stop": "[.!?…][\"'”’»)]*$",
    "digit": r"\d",
    "opens_with_a_pronoun": r"^(he|she|they|it|his|her|él|ella|su|ele|ela|seu|sua)\b",
    "colon": "[:|]",
}


def _word(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})\b")


_CUES = {name: _word(pattern) for name, pattern in _WORDS.items()}
_CUES |= {name: re.compile(pattern) for name, pattern in _MARKS.items()}
_EACH_WEEKDAY = list(map(_word, _WEEKDAYS))
_DAYS_BACK = _word(_TODAY), _word(_YESTERDAY)
_READ = 1000  # characters of a sentence


def cues(texts: Sequence[str]) -> dict[str, np.ndarray]:
    """For each cue, whether each sentence has it."""
    lower = [text[:_READ].lower() for text in texts]
    return {
        name: np.array([bool(pattern.search(text)) for text in lower], dtype=bool)
        for name, pattern in _CUES.items()
    }


def weekday_named(text: str) -> int | None:
    """The first that a sentence names, with Monday as 0."""
    lower = text[:_READ].lower()
    found = [
        (m.start(), day) for day, each in enumerate(_EACH_WEEKDAY) if (m := each.search(lower))
    ]
    return min(found)[1] if found else None


def day_named(text: str, published: date) -> date | None:
    """The day that a sentence's first `on Monday` or `yesterday` means, in an article of that date.

    The first is mostly that of the main clause, and a later one that of an event before it.
    """
    back = [(pattern, (published.weekday() - day) % 7) for day, pattern in enumerate(_EACH_WEEKDAY)]
    back += [(pattern, days) for days, pattern in enumerate(_DAYS_BACK)]
    lower = text[:_READ].lower()
    found = [(match.start(), days) for pattern, days in back if (match := pattern.search(lower))]
    return date.fromordinal(max(1, published.toordinal() - min(found)[1])) if found else None
