"""The configuration of `vet` and `compare`. They call no model, so it is kept under a name of its own."""

from testgen.store.records import VETTING
from testgen.store.schema import StoreError
from testgen.store.store import Store

NEW_CODE, EXISTING_CODE = "implementation", "debugging"
"""Its two task types. Witnesses fail differently in each, so what is learned on one stays there."""


def tuned_precision(default: float, *, changes_existing_code: bool) -> tuple[float, list[str]]:
    """The precision to vet with, and what to tell the user of it."""
    kind = EXISTING_CODE if changes_existing_code else NEW_CODE
    try:
        with Store() as store:
            best = store.configs.best(VETTING, kind) or store.configs.best(VETTING)
            precision = store.configs.get(best.config_id).config.precision_weight if best else default
    except StoreError as error:
        return default, [
            f"Vetted with the default precision_weight, since a tuned one cannot be read. {error}"
        ]
    said = (
        f"Vetted with precision_weight {precision:g}, not the default {default:g}. "
        f"`testgen config --model {VETTING} --history` says why, and --reset undoes it."
    )
    return precision, [said] * (precision != default)
