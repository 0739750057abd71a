"""Every public call says what it does, and the API reference has it."""

import inspect
import re

import pytest

from docs.generators import api


@pytest.fixture(scope="module")
def entries():
    return dict(re.findall(r"^## (.*?)(?: \(result\))?\n((?s:.*?))(?=^## |\Z)", api.generated(), re.MULTILINE))


def test_every_public_name_and_result_has_a_docstring_and_an_entry(entries):
    things = api.public_things() | api.result_classes()
    assert {"score", "spark.score", "Client.admin", "Check", "Receipt"} <= things.keys()
    assert [name for name, thing in things.items() if not (api.own_docstring(thing) and name in entries)] == []


def test_every_method_of_a_public_class_has_a_docstring_and_an_entry(entries):
    """A property may be described among its class's attributes instead."""
    missing = [
        f"{name}.{member}"
        for name, kind in api.public_things().items()
        if inspect.isclass(kind)
        for member, value in api.members(kind).items()
        if not re.search(rf"`\.?{member}[`,]" if api.is_property(value) else rf"- `\.{member}\(", entries[name])
    ]
    assert not missing, " ".join(missing)
    assert "- `.create_token(role, team=None)`" in entries["Client.admin"]
