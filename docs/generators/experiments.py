"""The tests and checks of experiments with users, and how their logs are read."""

from docs.generators._docstrings import filled, rules
from evalkit.online import log, page_content, repeated_rows, spoiled_ids, times, verdicts
from evalkit.online.abtest import analysis, arm_checks, covariates, id_files, time_checks, unit_check
from evalkit.online.interleaving import click_log, lists
from evalkit.online.methods import METHODS
from evalkit.online.study import analysis as study
from evalkit.online.switchback import analysis as switchback
from evalkit.online.switchback import periods, time_of_day
from evalkit.stats import anytime, lift, rates, samples


def generated():
    tests = [
        f"- **{each.title[0].upper()}{each.title[1:]}** (`{name}`). {filled(each.use, anytime, lift, rates, samples)}"
        for name, each in METHODS.items()
    ]
    sections = {
        "## Tests": "\n".join(tests),
        "## Checks": "",
        "### Sample ratio": rules(arm_checks.sample_ratio),
        "### Units": rules(arm_checks.several_arms, unit_check.require_randomised),
        "### Same time": rules(time_checks.check_times, time_checks.likely_times),
        "### Repeated rows": rules(repeated_rows.check_repeats),
        "### Covariates": rules(analysis._check_balance, covariates.read_covariate),
        "## Logs": rules(log, spoiled_ids),
        "### Times": rules(times),
        "## The verdict": rules(verdicts.findings),
        "## The report": rules(page_content),
        "## Assignment": rules(id_files.read_units),
        "## Switchbacks": rules(periods, time_of_day),
        "### The order of the arms": rules(switchback._analyse),
        "## Interleaving": f"{rules(click_log)}\n\nThe lists may have {lists.MOST_ROWS:,} rows in all.",
        "## User studies": rules(study),
    }
    return "\n\n".join(part for section in sections.items() for part in section if part)
