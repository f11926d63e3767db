# The hooks load your recipes, so they run in your own environment ("system"), where i6_serialization must be installed.
# They take their targets from `args`, or else from [tool.i6-serialization] in pyproject.toml.
- id: verify
  name: hashes are as locked
  description: Fails if an edit changes a locked hash, and says which value did it.
  entry: i6-serialization verify
  language: system
  pass_filenames: false
  always_run: true
  verbose: true  # or the warnings of a run that passes would be hidden
- id: check
  name: configs have no mistakes
  description: Finds mistakes in configs before a job is queued.
  entry: i6-serialization check
  language: system
  pass_filenames: false
  always_run: true
