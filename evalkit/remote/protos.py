"""The protocol's .proto files, from which clients in other languages are generated."""

from pathlib import Path

from evalkit.inputs.output import PathLike, check_output, open_output
from evalkit.remote.listings import Listing

_PACKAGE = Path(__file__).parents[1]


def write_protos(out: PathLike, *, force: bool = False) -> Listing:
    """Write the server's .proto files to `out`/evalkit/v1, and list them. Give `out` to protoc as its -I."""
    # A wheel has them inside the package, and a checkout beside it.
    home = _PACKAGE / "protos" if (_PACKAGE / "protos").is_dir() else _PACKAGE.parent / "protos"
    targets = {source: Path(out, source.relative_to(home)) for source in sorted(home.glob("evalkit/v1/*.proto"))}
    for target in targets.values():
        check_output(target, force=force, inputs=targets)
    for source, target in targets.items():
        with open_output(target, force=force) as file:
            file.write(source.read_bytes())
    return Listing("files", [{"file": str(target)} for target in targets.values()])
