root: README
subtrees:
  - caption: Tasks
    entries:
      - file: docs/evaluation
      - file: docs/comparing
      - file: docs/diagnostic
      - file: docs/probabilities
      - file: docs/elsewhere
      - file: docs/unlabelled
      - file: docs/explaining
      - file: docs/prevalence
      - file: docs/subjects
      - file: docs/sets
      - file: docs/pymc
      - file: docs/migrating
  - caption: Notebooks
    entries:
      - glob: notebooks/*
  - caption: Reference
    entries:
      - glob: docs/reference/*
      - file: docs/api
      - file: docs/pymc-reference
      - file: models/README
      - file: docs/commands
      - file: docs/tables
      - file: docs/plots
      - file: docs/files
  - caption: Methods and evidence
    entries:
      - file: docs/method
      - file: docs/evaluation-methods
      - file: docs/benchmarks
      - file: docs/coverage
      - file: docs/calibration
  - caption: Project
    entries:
      - file: docs/architecture
      - file: CHANGELOG
