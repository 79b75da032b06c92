site_name: botorch-ckb
nav:
  - index.md
  - Interfaces: [ax.md, ask-tell.md, botorch.md]
  - Guides:
      - budget-accounting.md
      - parallel-trials.md
      - hard-constraints.md
      - contexts-and-drift.md
      - reconfiguration.md
      - saving.md
      - recommendations.md
      - custom-rules.md
  - Reference: [method.md, benchmarks.md, limitations.md, api.md, architecture.md]
theme: readthedocs
validation:
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            heading_level: 3
            members_order: source
            filters: ["!^_"]
            merge_init_into_class: true
            separate_signature: true
            show_signature_annotations: true
            docstring_options: {warnings: false}
