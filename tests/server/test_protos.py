import json

from tests.support import ROOT


def test_the_protos_are_written_out_and_replace_nothing_unasked(cli, tmp_path):
    sources = sorted(ROOT.glob("protos/evalkit/v1/*.proto"))
    written = [tmp_path / "evalkit" / "v1" / source.name for source in sources]
    listed = json.loads(cli("protos", "--out", tmp_path, "--format", "json").out)["files"]
    assert listed == [{"file": str(path)} for path in written]
    assert [path.read_bytes() for path in written] == [source.read_bytes() for source in sources]
    written[0].unlink()
    assert "--force" in cli("protos", "--out", tmp_path).err
    assert not written[0].exists()
    assert "also an input" in cli("protos", "--out", ROOT / "protos", "--force").err
