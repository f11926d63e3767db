"""Hugging Face's configs and fast tokenizers: by what they would save, and not by what their use has noted."""

from __future__ import annotations

import json
from hashlib import sha256
from typing import Any

from i6_serialization.values.general import instance_attributes

CONFIG_DRIFT = "what building a model notes in it, and the version of transformers"
TOKENIZER_DRIFT = "the padding and truncation of its last call"


def config_state(config: Any) -> dict[str, Any]:
    """Return what ``save_pretrained`` writes, without the library's version, and the name that it was loaded by."""
    state: dict[str, Any] = config.to_dict()
    state.pop("transformers_version", None)
    return state


def tokenizer_state(tokenizer: Any) -> dict[str, Any]:
    """Return the settings, and a digest of the vocabulary and the rules."""
    backend = json.loads(tokenizer.backend_tokenizer.to_str())
    backend.update(padding=None, truncation=None)  # each call sets these anew
    state = instance_attributes(tokenizer)
    state.pop("deprecation_warnings", None)  # those that it has given
    return {**state, "_tokenizer": sha256(json.dumps(backend, sort_keys=True).encode()).hexdigest()}
