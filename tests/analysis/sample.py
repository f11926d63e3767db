"""What `sample.lock` locks. That file stays as it is: every later release must read it."""

from i6_serialization import Assign, Collection, Import, NonhashedCode, Path, ReturnnConfig, Unhashed
from tests.analysis.values import Colour, Layer, Recorded, partial

NETWORK = {f"layer_{n}": {"class": "linear", "n_out": 8 << n} for n in range(6)}


def config(dropout):
    options = {"network": NETWORK, "data": Path("größe.hdf"), "a = b": {1.5, None}, "workers": Unhashed(4)}
    model = Assign("model", Recorded(Layer((Colour.RED, b"#"))))
    epilog = Collection([NonhashedCode("import os\n"), Import("a.b"), partial({"dropout": dropout}), model])
    return ReturnnConfig(options, {"device": "cpu"}, python_epilog=epilog)


configs = {"base": config(0.1), "it's wet": config(0.3)}
