root: README
subtrees:
  - caption: Start here
    entries:
      - file: docs/tutorial
  - caption: Tasks
    entries:
      - file: docs/data
      - file: docs/evaluation
      - file: docs/predicting
      - file: docs/explaining
      - file: docs/comparing
      - file: docs/plots
      - file: docs/diagnostic
      - file: docs/probabilities
      - file: docs/elsewhere
      - file: docs/subjects
      - file: docs/sets
      - file: docs/prevalence
      - file: docs/unlabelled
      - file: docs/spectra
      - file: docs/pymc
      - file: docs/own-model
      - file: docs/migrating
  - caption: Notebooks
    entries:
      - glob: notebooks/*
  - caption: Reference
    entries:
      - file: docs/reference/classifier
      - file: docs/reference/evaluation
      - file: docs/reference/results
      - file: docs/reference/plots
      - file: docs/reference/tables
      - file: docs/reference/pymc
      - file: docs/commands
      - file: docs/reference/flags
      - file: docs/tables
      - file: docs/files
      - file: docs/limits
      - file: models/README
  - caption: Methods
    entries:
      - file: docs/method
      - file: docs/evaluation-methods
      - file: docs/explanation-methods
      - file: docs/pymc-methods
      - file: docs/table-methods
  - caption: Evidence
    entries:
      - file: docs/benchmarks
      - file: docs/coverage
      - file: docs/calibration
  - caption: Project
    entries:
      - file: docs/architecture
      - file: CHANGELOG
