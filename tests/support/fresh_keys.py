"""A schemathesis hook. It repeats its values, and a repeated idempotency key would stop a command short of its rule."""

from uuid import uuid4

import schemathesis


@schemathesis.hook
def before_call(context, case, kwargs):
    if case.headers.get("Idempotency-Key") == "fresh":
        case.headers["Idempotency-Key"] = str(uuid4())
