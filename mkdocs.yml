site_name: i6_serialization
site_description: Config files and stable hashes from Python recipes
use_directory_urls: false  # so that site/index.html works without a server
hooks: [tools/site_hooks.py]
nav:
  - index.md
  - Tutorials:
      - tutorial-sisyphus.md
      - tutorial-cache.md
  - Tasks:
      - status.md
      - guard.md
      - migrating.md
      - configs.md
      - values.md
      - other-configs.md
      - check.md
      - why-did-my-hash-change.md
      - locking.md
      - refactoring.md
      - tables.md
      - sweeps.md
      - cache.md
      - cluster.md
      - records.md
  - Reference:
      - commands.md
      - reference.md
      - api.md
      - hash-format.md
      - content-hash.md
      - upgrading.md
      - performance.md
      - architecture.md
not_in_nav: /recipes/
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [navigation.sections, navigation.footer, content.code.copy]
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            merge_init_into_class: true
            members_order: source
            filters: ["!^_"]
