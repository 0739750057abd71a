"""What is checked of an A/B test before its results can be believed."""

from collections.abc import Mapping

from evalkit.core.errors import counted, samples, shown
from evalkit.core.options import hint
from evalkit.online.experiment import Check
from evalkit.stats.rates import split_p_value

# Every experiment is checked, often daily, so the level is far below the usual one.
_MISMATCH_P, _UNUSUAL_P = 0.001, 0.01
_MOST_MIXED_SHARE, _MOST_MIXED_ROWS = 0.01, 0.1


def sample_ratio(units: Mapping[str, int], shares: Mapping[str, float], is_planned: bool) -> tuple[float, Check]:
    counts = [units.get(arm, 0) for arm in shares]
    p = split_p_value(counts, list(shares.values()))
    sizes = [f"{shown(arm)} {count:,} ({count / sum(counts):.1%})" for arm, count in zip(shares, counts, strict=True)]
    plan = "the planned " + ":".join(f"{100 * share:.3g}" for share in shares.values())
    text = f"{samples(sizes, 8)} against {plan if is_planned else 'an equal split'}, "
    text += f"p = {p:.2g}" if p > 1e-99 else "p < 1e-99"
    if p < _MISMATCH_P:
        advice = "Units are being lost or misassigned" + (
            "." if is_planned else f", unless the plan differs ({hint('split')})."
        )
        return p, Check("sample_ratio", "failed", f"Sample-ratio mismatch: {text}. {advice}")
    if p < _UNUSUAL_P:
        advice = f"That is unusual, but short of a mismatch (p < {_MISMATCH_P:g})."
        return p, Check("sample_ratio", "warning", f"Sample ratio: {text}. {advice}")
    return p, Check("sample_ratio", "ok", f"Sample ratio: {text}.")


def several_arms(mixed: int, units: int, row_share: float, example: str) -> Check:
    """One id such as `anonymous` is few of the units, but may be many of the rows."""
    if not mixed:
        return Check("several_arms", "ok", "No unit was seen in more than one arm.")
    text = f"{counted(mixed, 'unit')} of {units:,} ({mixed / units:.2%}) seen in more than one arm, such as {example}"
    status = "failed" if mixed > _MOST_MIXED_SHARE * units or row_share > _MOST_MIXED_ROWS else "warning"
    return Check("several_arms", status, f"{text}: left out of every result, with {row_share:.2%} of the rows.")
