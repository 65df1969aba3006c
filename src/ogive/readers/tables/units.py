"""What stands beside a number, and how one such unit converts to another: 2.5k, 750 g, 3 weeks."""

from functools import lru_cache

import polars as pl

CURRENCY = r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|INR|CAD|AUD|CNY|R[sp]\.?|kr\.?"
SECONDS = "seconds"
"""The unit of durations that are written in several parts, such as 2h 50m."""
ONES = "units"
"""That of a column with numbers such as 750, 2.5k and 1.2M."""

_DAY = 86400
TIMES = {
    **dict.fromkeys(["year", "yr", "yrs"], 365.25 * _DAY),
    "month": 365.25 * _DAY / 12,
    "week": 7 * _DAY,
    **dict.fromkeys(["day", "d"], _DAY),
    **dict.fromkeys(["hour", "hr", "hrs", "h"], 3600),
    **dict.fromkeys(["minute", "min", "m"], 60),
    **dict.fromkeys([SECONDS, "second", "sec", "s"], 1),
    "ms": 1e-3,
}
_COUNTS = {"k": 1e3, "K": 1e3, "m": 1e6, "M": 1e6, "B": 1e9, "bn": 1e9}
_FAMILIES: list[dict[str, float]] = [
    TIMES,
    _COUNTS,
    {"mg": 1e-3, "g": 1, "kg": 1e3},
    {"mm": 1e-3, "cm": 1e-2, "m": 1, "km": 1e3},
    {"ml": 1e-3, "mL": 1e-3, "l": 1, "L": 1},
    {"kB": 1e3, "KB": 1e3, "MB": 1e6, "GB": 1e9, "TB": 1e12},
]


def factor(written: str, unit: str) -> float | None:
    """How many of a column's `unit` one `written` unit is, or None if they cannot be compared."""
    if not written:
        return 1.0
    (own_currency, own), (currency, scale) = _apart(written), _apart(unit)
    if own_currency and unit and own_currency != currency:
        return None
    # Alone, M may be months or moles. Beside money or thousands, it is millions.
    is_count = own_currency or currency or {own, scale} & {"k", "K", ONES}
    for sizes in [_COUNTS | {"": 1, ONES: 1}] if is_count else _FAMILIES:
        if own in sizes and scale in sizes:
            return sizes[own] / sizes[scale]
    return 1.0 if own == scale else None


def without_multiple(unit: str) -> str:
    """Dollars for $M, and ones for k."""
    currency, scale = _apart(unit)
    return ONES if unit in ("k", "K") else currency if currency and scale in _COUNTS else unit


def in_learned_unit(found: str, learned: str) -> str:
    """The unit in which to read a later table: that of training, if the two convert."""
    return found if "%" in (found, learned) or factor(found, learned) is None else learned


@lru_cache
def _apart(unit: str) -> tuple[str, str]:
    """The currency, and what follows it."""
    currency = pl.Series([unit]).str.extract(f"^({CURRENCY})")[0] or ""
    return currency, unit.removeprefix(currency)
