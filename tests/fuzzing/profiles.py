"""Damaged saved profiles, through every view."""

import json

import warpglass as wg
from fuzzing.text import EXTREMES, damaged
from warpglass.report import comparison, differences
from warpglass.report.layout import plain_text

_NUMBERS = [*EXTREMES, 0, 0, 10**400, -(2**70), 0.5, 1e308, 5e-324, 1e-30, 1e30]
_OTHERS = [None, True, "", "x", "a_b", "[/bold]</script>\x1b\0", [], {}, [[]], "\ud800", 7]


def trial(rng, folder, texts):
    """`texts` are whole profiles, as JSON."""
    path, original = folder / "damaged.json", folder / "original.json"
    original.write_text(text := rng.choice(texts), encoding="utf-8")
    data = json.loads(text)
    for _ in range(rng.randint(1, 3)):
        _damage(rng, data)
    text = json.dumps(data)
    path.write_text(damaged(rng, text) if rng.random() < 0.05 else text, encoding="utf-8")
    view(wg.Profile.load(path), wg.Profile.load(original), folder)


def _damage(rng, tree):
    keys = list(tree) if isinstance(tree, dict) else range(len(tree))
    value = tree[key := rng.choice(keys)]
    if isinstance(value, dict | list) and value and rng.random() < 0.9:
        _damage(rng, value)
    elif rng.random() < 0.2:
        del tree[key]
    elif isinstance(value, int | float) and rng.random() < 0.9:
        tree[key] = rng.choice(_NUMBERS)
    elif isinstance(value, dict | list) and rng.random() < 0.8:
        value.clear()
    else:
        tree[key] = rng.choice(_OTHERS)


def view(profile, other, folder):
    str(profile), repr(profile), profile.blocks, profile.spread
    for suffix in ("html", "trace", "json"):
        profile.save(folder / f"view.{suffix}")
    for pair in ([profile._data, other._data], [other._data, profile._data]):
        list(differences.doubts(pair))
        plain_text(comparison.render("ab", pair), width=80)
