"""The last check of a model's `params`, which a resumed run takes from its journal and not from a spec."""

import json
from collections.abc import Mapping

from council_flow.errors import UsageError
from council_flow.records.spec import Model
from council_flow.spec.models import NESTED_PARAMS, OWNED_PARAMS


def check_params(model: Model) -> None:
    names = list(model.params)
    for name in NESTED_PARAMS:
        nested = model.params.get(name, {})
        if not isinstance(nested, Mapping):
            raise UsageError(f"params.{name} of {model.id} is not a mapping", f"write {name}: {{KEY: VALUE}}")
        names += nested
    for name in names:
        if fix := OWNED_PARAMS.get(name.lower()):
            raise UsageError(f"params of {model.id} may not set {name!r}", fix)
    try:
        json.dumps(dict(model.params), allow_nan=False)
    except (TypeError, ValueError) as error:
        raise UsageError(f"params of {model.id} cannot be sent as JSON: {error}", "quote the value") from None
