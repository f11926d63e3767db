import dataclasses

import pytest

from i6_serialization import Collection, Delayed, build_config_constructor_serializers
from tests.emit import models
from tests.support import execute, run_code


@dataclasses.dataclass
class Settings:
    name: str
    quoted: str
    level: models.Level
    sizes: list
    size: int
    activation: object
    derived: int = dataclasses.field(init=False, default=1)


def test_values_whose_str_is_no_code_arrive():
    call, imports = build_config_constructor_serializers(
        Settings("a b", "'c'", models.Level.LOW, [models.Config(1)], Delayed(2), models.scale), "x"
    )
    result = execute(Collection([*imports, call]).get())["x"]
    assert result == Settings("a b", "c", models.Level.LOW, [models.Config(1)], 2, models.scale)


def test_a_conformer_is_rebuilt():
    pytest.importorskip("i6_models"), pytest.importorskip("returnn")
    from recipes.conformer import encoder

    call, imports = build_config_constructor_serializers(encoder, "x")
    assert repr(execute(Collection([*imports, call]).get())["x"]) == repr(encoder)


@pytest.mark.reference
def test_the_hash_is_upstreams():
    pytest.importorskip("i6_models"), pytest.importorskip("returnn")
    code = """
        import i6_serialization as ours
        from i6_experiments.common.setups.returnn_pytorch import serialization as theirs
        from sisyphus.hash import short_hash
        from recipes.conformer import encoder
        from tests.emit import models
        from tests.objects.test_model_config import Settings
        settings = Settings("a b", "'c'", models.Level.LOW, [models.Config(1)], ours.Variable("/v"), models.scale)
        for config, root in [(encoder, "i6_models"), (encoder.block_cfg.conv_cfg, None), (settings, "tests")]:
            built = [m.build_config_constructor_serializers(config, "x", root) for m in (ours, theirs)]
            print(short_hash(built[0]) == ours.short_hash(built[0]) == short_hash(built[1]))
    """
    assert run_code(code, reference=True).split() == ["True"] * 3
