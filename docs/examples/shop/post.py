"""What delivery costs, in cents."""

import logging

log = logging.getLogger(__name__)


def postage(grams: int) -> int:
    if grams > 30_000:
        print("too heavy:", grams)
        raise ValueError(grams)
    return 490 if grams <= 2_000 else 890
