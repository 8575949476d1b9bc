"""What each sender's webhooks look like. An `@` stands for the part of the id that varies."""

import json
from collections.abc import Callable


def github_body(size: int) -> str:
    return json.dumps({"action": "opened", "padding": "x" * size})


def stripe_line(number: int) -> dict[str, object]:
    return {
        "id": f"il_1NG8Du2eZvKYlo2C{number:08d}",
        "object": "line_item",
        "amount": 1999 + number,
        "currency": "eur",
        "description": f"1 \u00d7 Team plan, seat {number} (at \u20ac19.99 / month)",
        "discountable": True,
        "discounts": [],
        "livemode": True,
        "metadata": {"order": str(1042 + number)},
        "period": {"end": 1682960000, "start": 1680281600},
        "price": {"id": "price_1MoBy5LkdIwHu7ixZhnattbh", "nickname": None, "unit_amount": 1999},
        "quantity": 1,
    }


def stripe_body(size: int) -> str:
    """An indented invoice, as Stripe sends them, with as many lines as make up `size` bytes."""
    lines: list[dict[str, object]] = []
    event = {
        "id": "evt_1NG8Du2eZvKY@",
        "object": "event",
        "api_version": "2024-06-20",
        "created": 1686089970,
        "data": {"object": {"object": "invoice", "lines": {"object": "list", "data": lines}}},
        "livemode": True,
        "pending_webhooks": 1,
        "request": {"id": None, "idempotency_key": None},
        "type": "invoice.paid",
    }
    while len(body := json.dumps(event, indent=2, ensure_ascii=False)) < size:
        lines.append(stripe_line(len(lines)))
    return body


BODIES: dict[str, Callable[[int], str]] = {"github": github_body, "stripe": stripe_body}
