"""A Conformer from i6_models. Its real config object is written into the RETURNN config as it is.

i6-serialization show recipes/conformer.py:config
"""

import functools

from i6_models.assemblies.conformer import ConformerBlockV1Config, ConformerEncoderV1Config
from i6_models.config import ModuleFactoryV1
from i6_models.parts.conformer import (
    ConformerConvolutionV1Config,
    ConformerMHSAV1Config,
    ConformerPositionwiseFeedForwardV1Config,
)
from i6_models.parts.conformer.norm import LayerNormNC
from i6_models.parts.frontend.vgg_act import VGG4LayerActFrontendV1, VGG4LayerActFrontendV1Config
from torch import nn

from i6_serialization import Assign, Collection, ReturnnConfig
from recipes.conformer_model import ConformerTagger
from recipes.tagger import RUN, TASK, train_step

DIM = 16

frontend = VGG4LayerActFrontendV1Config(
    in_features=9,
    conv1_channels=4,
    conv2_channels=4,
    conv3_channels=4,
    conv4_channels=4,
    conv_kernel_size=(3, 3),
    conv_padding=None,
    pool1_kernel_size=(1, 2),
    pool1_stride=(1, 2),
    pool1_padding=None,
    pool2_kernel_size=(1, 2),
    pool2_stride=(1, 2),
    pool2_padding=None,
    activation=nn.SiLU(),
    out_features=DIM,
)
encoder = ConformerEncoderV1Config(
    num_layers=1,
    frontend=ModuleFactoryV1(VGG4LayerActFrontendV1, frontend),
    block_cfg=ConformerBlockV1Config(
        ff_cfg=ConformerPositionwiseFeedForwardV1Config(
            DIM, 2 * DIM, dropout=0.1, activation=nn.Sequential(nn.SiLU(), nn.LayerNorm(2 * DIM))
        ),
        mhsa_cfg=ConformerMHSAV1Config(DIM, num_att_heads=2, att_weights_dropout=0.1, dropout=0.1),
        conv_cfg=ConformerConvolutionV1Config(
            DIM, kernel_size=3, dropout=0.1, activation=nn.functional.silu, norm=LayerNormNC(DIM)
        ),
    ),
)

get_model = functools.partial(ConformerTagger, encoder=encoder, dim=DIM, num_classes=2)
config = ReturnnConfig(
    dict(TASK),
    dict(RUN),
    python_epilog=[Collection([Assign("get_model", get_model, unhashed_package_root=__package__), train_step])],
)
