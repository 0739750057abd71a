"""How `evalkit run` asks and reads, from the docstrings of the modules that do it."""

from docs.generators._docstrings import prose_of, rules
from evalkit.inputs.roles import in_response
from evalkit.live import calls, endpoint, envelopes, live_run, responses, secrets, templates


def generated():
    sections = {
        "Requests": [rules(templates, secrets)],
        "Responses": [rules(responses), prose_of(in_response), prose_of(envelopes.fault_in)],
        "Retries": [rules(endpoint, calls)],
        "The run's file": [rules(live_run)],
    }
    return "\n\n".join("\n\n".join([f"## {title}", *parts]) for title, parts in sections.items())
