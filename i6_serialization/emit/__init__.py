"""Any value as Python text, in four linear passes: describe, plan, names, layout."""
