"""Small changes to a text, a token at a time."""

import re

EXTREMES = [0, 1, -1, 3, 33, 65, 2**16, 2**31 - 1, 2**31, 2**32, 2**63 - 1, 2**63, 2**64 - 1, 2**64]
ODDITIES = [*map(str, EXTREMES), "0x" + "f" * 5000, "9" * 5000, "1e999", "1e-320", "nan", "1.5"]
ODDITIES += [*"\0\n\"'\\é²{}[](),;", ""]

_TOKEN = re.compile(r"\.?[%\w]+(?:::\w+)*|\s+|.")


def tokens_of(text):
    return _TOKEN.findall(text)


def damaged(rng, text, vocabulary=()):
    """A token is replaced by one of its own kind most often, since the result then gets further."""
    tokens = tokens_of(text)
    places = [place for place, token in enumerate(tokens) if token.strip()]
    place, words = rng.choice(places), [*tokens, *vocabulary]
    token = tokens[place]
    match rng.randrange(10):
        case 0:
            tokens[place] = rng.choice(ODDITIES)
        case 1:
            del tokens[place : place + rng.randint(1, 3)]
        case 2:
            tokens[place:place] = tokens[place : place + rng.randint(1, 3)]
        case 3:
            tokens[place] = rng.choice(words)
        case _ if token[0].isdigit():
            tokens[place] = str(rng.choice(EXTREMES))
        case _:
            named = [each for each in places if tokens[each][-1].isalnum()] or places
            kind = _kind(tokens[place := rng.choice(named)])
            tokens[place] = rng.choice([word for word in words if _kind(word) == kind])
    return "".join(tokens)


def _kind(token):
    if re.fullmatch(r"\.([bsuf]\d+|bf16|pred)(x2)?", token):
        return "type"
    return "modifier" if token[0] == "." else "operand" if token[-1].isalnum() else "other"
