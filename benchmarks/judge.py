"""What `evalkit.judge` costs for each pair, against a loop over httpx that sends the same prompts to an instant mock.

python -m benchmarks.judge [PAIRS]
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import httpx

import evalkit
from benchmarks import live
from evalkit.judging.prompt import Prompt
from evalkit.judging.scale import GRADES

BODY = json.dumps({"choices": [{"message": {"content": '{"grade": 2}'}, "finish_reason": "stop"}]}).encode()
REPLY = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%b" % (len(BODY), BODY)


def main(count: int, folder: Path) -> None:
    words = " of a passage with some sixty words" * 9
    sheet = [
        {"query": f"q{n // 100}", "doc": f"d{n}", "query_text": "tea", "text": f"{n}{words}"} for n in range(count)
    ]
    prompts = [Prompt(None, GRADES, False).filled("tea", "", row["text"]) for row in sheet]
    url, cache = f"{live.start(REPLY)}/v1", folder / "cache"

    def judge(is_cached: bool) -> list[float]:
        if not is_cached:
            cache.unlink(missing_ok=True)
        labels = evalkit.judge(sheet, url=url, model="m", cache=cache, out=folder / "m.qrels", force=True)
        assert labels.calls == count * (not is_cached)
        return labels.as_qrels().grades.tolist()

    def by_hand() -> list[float]:
        with httpx.Client() as client:
            bodies = ({"model": "m", "messages": [{"role": "user", "content": each}]} for each in prompts)
            replies = (client.post(f"{url}/chat/completions", json=body).json() for body in bodies)
            return [json.loads(reply["choices"][0]["message"]["content"])["grade"] for reply in replies]

    jobs = {"evalkit.judge": lambda: judge(False), "from the cache": lambda: judge(True), "httpx": by_hand}
    seconds: dict[str, list[float]] = {name: [] for name in jobs}
    for name, job in [*jobs.items()] * 3:
        start = time.process_time()
        assert job() == [2] * count
        seconds[name].append(time.process_time() - start)
    print(f"{count:,} pairs, in ms of the client's CPU time a pair, best of 3")
    for name, each in seconds.items():
        print(f"  {name:<24}{min(each) / count * 1000:8.3f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(int(sys.argv[1]) if sys.argv[1:] else 2000, Path(scratch))
