"""What to say when a run and its qrels do not meet."""

from collections.abc import Iterable

from evalkit.core.errors import InputError, counted, samples


def missing_notice(count: int, sample: Iterable[str], are_left_out: bool) -> str:
    fates = ("is left out", "are left out") if are_left_out else ("scores 0", "score 0")
    queries = counted(count, "judged query has", "judged queries have")
    return f"{queries} no results and {fates[count > 1]}: {samples(sample)}"


def unjudged_notices(count: int, sample: Iterable[str], kind: str = "") -> list[str]:
    if not count:
        return []
    queries = counted(count, f"{kind}query has", f"{kind}queries have")
    return [f"{queries} no judgments and {'are' if count > 1 else 'is'} left out: {samples(sample)}"]


def empty_notice(count: int, sample: Iterable[str]) -> str:
    queries = counted(count, "query has", "queries have")
    return f"{queries} an empty ranking and {'score' if count > 1 else 'scores'} 0: {samples(sample)}"


def nothing_judged_notice(retrieved: Iterable[str], judged: Iterable[str]) -> str:
    ids = f"the run has ids like {samples(retrieved)} and the qrels like {samples(judged)}"
    return f"no retrieved document is judged; {ids}"


def nothing_shared(run_name: str, run: Iterable[str], qrels_name: str, qrels: Iterable[str]) -> InputError:
    ids = f"the run has {samples(run)} and the qrels have {samples(qrels)}"
    return InputError(f"no query id is in both {run_name} and {qrels_name}: {ids}")
