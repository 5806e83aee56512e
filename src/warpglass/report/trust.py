"""What is counted, what is modelled, and how well the model is validated."""

from collections.abc import Iterator

from warpglass.devices import CLOCK_KEY
from warpglass.devices.accuracy import statement_for_class
from warpglass.report.vocabulary import Vocabulary
from warpglass.results import ProfileData
from warpglass.results.kernel_classes import classes_of

_STARTS = {
    False: ", which start cold",
    True: "; L2 starts as earlier launches left it",
    None: "; L2 may start as earlier launches left it",
}


def trust_notes(profile: ProfileData, terms: Vocabulary) -> Iterator[tuple[str, str]]:
    origin = profile.origin
    counts = "Lanes, requests, transactions and passes"
    if profile.sampled:
        yield "Sampled", f"{counts}, scaled up from some of the {terms.blocks}."
    else:
        yield "Counted", f"{counts}: exact for the simulated code."
    has_caches = any(origin.device_keys.get(f"{cache}.size_kib") for cache in ("l1", "l2"))
    start = _STARTS[profile.starts_warm]
    modelled = f"times, stalls and caches{start}" if has_caches else "times and stalls"
    yield "Modelled", f"Machine instructions, {modelled}."
    if profile.launch.registers_from == "estimate":
        yield "Estimated", "Register counts, from the values that are live at once."
    if origin.overridden_keys:
        changes = (f"{key} = {origin.device_keys.get(key)}" for key in origin.overridden_keys)
        yield "Changed", ", ".join(changes)
    yield "Validation", _validation(profile)
    tools = " ".join([origin.compiler, *origin.options])
    yield "Made with", f"Warpglass {origin.warpglass}, {tools}"


def _validation(profile: ProfileData) -> str:
    foremost, *_ = classes_of(profile, profile.metrics, profile.seconds)
    has_products = any(each.name == "tensor" for each in profile.resources)
    is_unlike_them = has_products or profile.metrics.get("texture_requests")
    general = str(profile.origin.device_keys["validation"])
    text = statement_for_class(general, None if is_unlike_them else foremost)
    is_changed = bool(set(profile.origin.overridden_keys) - {CLOCK_KEY})
    return text + " That is without the changes." * is_changed
