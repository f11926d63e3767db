"""Released job pickles name this function here."""

from i6_serialization.delayed.parameters import _new_parameter as _new_parameter
