site_name: bayes_pp
hooks: [docs/layout.py]
use_directory_urls: false
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
markdown_extensions: [tables, pymdownx.superfences, {toc: {permalink: true}}]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: {warnings: false}
            heading_level: 3
            members_order: source
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
validation:
  anchors: warn
nav:
  - Start: README.md
  - Tasks:
      - Measure a classifier: docs/evaluation.md
      - Compare plug-in with full Bayes: docs/comparing.md
      - Report a diagnostic test: docs/diagnostic.md
      - Explain a result: docs/explaining.md
      - Write a PyMC model: docs/pymc.md
      - Come from scikit-learn or MASS: docs/migrating.md
  - Reference:
      - The classifier: docs/api.md
      - Evaluation: docs/evaluation-reference.md
      - PyMC: docs/pymc-reference.md
      - Research models: models/README.md
      - Commands: docs/commands.md
      - Tables: docs/tables.md
      - Plots and the report: docs/plots.md
      - Saved models and limits: docs/files.md
      - Signatures: docs/signatures.md
  - Methods and evidence:
      - The models: docs/method.md
      - The intervals: docs/evaluation-methods.md
      - Benchmarks: docs/benchmarks.md
      - Coverage: docs/coverage.md
      - Sampler calibration: docs/calibration.md
  - Project:
      - Architecture: docs/architecture.md
      - Changelog: CHANGELOG.md
