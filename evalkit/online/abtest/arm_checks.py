"""What is checked of an A/B test before its results can be believed."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from evalkit.core.errors import counted
from evalkit.core.notices import Shareable
from evalkit.core.options import hint
from evalkit.online.experiment import Check
from evalkit.stats.rates import split_p_value

# Every experiment is checked, often daily, so the level is far below the usual one.
_MISMATCH_P, _UNUSUAL_P = 0.001, 0.01
_MOST_MIXED_SHARE, _MOST_MIXED_ROWS = 0.01, 0.1
_MOST_ARMS_LISTED, _MOST_IN_PAGE = 12, 3


class SampleRatio(NamedTuple):
    """`arms` are the result's, with any that was planned and has no units."""

    p: float
    check: Check
    arms: list[dict[str, Any]]


def sample_ratio(units: Mapping[str, int], shares: Mapping[str, float], is_planned: bool) -> SampleRatio:
    """Whether the arms have the planned sizes.

    A chi-square test compares the arms' sizes with the planned split, which is equal by default. It warns below p =
    {_UNUSUAL_P} and fails below p = {_MISMATCH_P}. To name the arms that are off, it sets the furthest arm aside until
    the rest fit the plan. If no two arms fit, it names them all.
    """
    sizes = {arm: units.get(arm, 0) for arm in shares}
    p = split_p_value(list(sizes.values()), list(shares.values()))
    status = "failed" if p < _MISMATCH_P else "warning" if p < _UNUSUAL_P else "ok"
    expected = {} if status == "ok" else _arms_off_plan(sizes, shares)
    # With two arms, or no two that agree, the sizes cannot tell which arm is at fault.
    source = "the plan gives it" if len(expected) == len(sizes) else "the other arms imply"
    off = "; ".join(
        f"{arm} has {counted(sizes[arm], 'unit')} where {source} {due:,.0f} ({sizes[arm] / due - 1:+.1%})"
        for arm, due in expected.items()
    )

    def text(most_listed: int) -> str:
        split = _split_text(sizes, shares, is_planned, most_listed) + (f", p = {p:.2g}" if p > 1e-99 else ", p < 1e-99")
        if status == "failed":
            unless = "" if is_planned else f", unless the plan differs ({hint('split')})"
            return f"Sample-ratio mismatch: {off}. Units are being lost or misassigned{unless}. Sizes: {split}."
        unusual = f" That is unusual, but short of a mismatch (p < {_MISMATCH_P:g}): {off}."
        return f"Sample ratio: {split}." + unusual * (status == "warning")

    arms = [
        {"arm": arm, "units": size, "planned_share": shares[arm], "off_plan": arm in expected}
        for arm, size in sizes.items()
    ]
    # The page has a table of the sizes.
    return SampleRatio(p, Check("sample_ratio", status, Shareable(text(_MOST_ARMS_LISTED), text(_MOST_IN_PAGE))), arms)


def _split_text(sizes: Mapping[str, int], shares: Mapping[str, float], is_planned: bool, most_listed: int) -> str:
    if len(sizes) <= most_listed:
        text = ", ".join(f"{arm} {size:,} ({size / sum(sizes.values()):.1%})" for arm, size in sizes.items())
        plan = "the planned " + ":".join(f"{100 * share:.3g}" for share in shares.values())
    else:
        span = " to ".join(f"{size:,}" for size in sorted({min(sizes.values()), max(sizes.values())}))
        text = f"{len(sizes):,} arms of {span} units"
        plan = "the planned split"
    return f"{text} against {plan if is_planned else 'an equal split'}"


def _arms_off_plan(sizes: Mapping[str, int], shares: Mapping[str, float]) -> dict[str, float]:
    """The size that each should have. One arm's loss puts all the others above their shares, so the furthest arm is
    set aside until the rest fit the plan among themselves. If no two do, all are off."""
    counts, planned = np.array(list(sizes.values())), np.array(list(shares.values()))
    fits = np.ones(len(counts), bool)
    while (total := counts[fits].sum()) and fits.sum() > 1:
        parts = planned[fits] / planned[fits].sum()
        if split_p_value(counts[fits].tolist(), parts.tolist()) >= _UNUSUAL_P:
            scale = total / planned[fits].sum()
            return {arm: scale * shares[arm] for arm, is_fine in zip(sizes, fits, strict=True) if not is_fine}
        # An arm with no units is off, however small its share.
        distances = np.where(counts[fits], np.abs(counts[fits] - total * parts) / np.sqrt(parts * (1 - parts)), np.inf)
        fits[fits.nonzero()[0][distances.argmax()]] = False
    return {arm: counts.sum() * share for arm, share in shares.items()}


def several_arms(mixed: int, units: int, row_share: float, place: str) -> Check:
    """Whether each unit stayed in one arm.

    Units that were seen in several arms are counted and left out. The check fails if they are more than
    {_MOST_MIXED_SHARE:.0%} of the units. It also fails if they have more than {_MOST_MIXED_ROWS:.0%} of the rows, as
    one id such as `anonymous` may. A log in which more than half of the units are in several arms is refused.
    """
    if not mixed:
        return Check("several_arms", "ok", Shareable("No unit was seen in more than one arm."))
    text = f"{counted(mixed, 'unit')} of {units:,} ({mixed / units:.2%}) seen in more than one arm, first on {place}"
    status = "failed" if mixed > _MOST_MIXED_SHARE * units or row_share > _MOST_MIXED_ROWS else "warning"
    return Check(
        "several_arms", status, Shareable(f"{text}: left out of every result, with {row_share:.2%} of the rows.")
    )
