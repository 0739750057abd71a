from tests.measures import support


def test_every_measure_is_listed_and_explained(cli):
    entries = {entry["name"]: entry for entry in cli("measures", "--format=json").json["measures"]}
    for definition in support.built_in(support.EVERYTHING):
        assert entries[definition.name]["description"].endswith(".")
    assert entries["nDCG"]["ties"] == ["best", "worst", "average"]


def test_one_measure_in_any_spelling(cli):
    text = cli("measures", "relative_P_10").out
    assert text.startswith("R(rel=1, capped=False)[@k]\n")
    assert "R_cap is R(capped=True)." in text


def test_a_set_lists_its_members(cli):
    entries = cli("measures", "qrels_jg", "--format=json").json["measures"]
    assert [entry["name"] for entry in entries] == ["NumQ", "map_avgjg", "P_avgjg", "Rprec_mult_avgjg"]
