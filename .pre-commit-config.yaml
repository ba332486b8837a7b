# The tools come from the development environment, so their versions are those that tox uses.
repos:
  - repo: local
    hooks:
      - {id: ruff-check, name: ruff check, entry: ruff check --fix, language: system, types: [python]}
      - {id: ruff-format, name: ruff format, entry: ruff format, language: system, types: [python]}
      - {id: mypy, name: mypy, entry: mypy, language: system, files: ^src/, pass_filenames: false}
      - {id: lint-imports, name: import layers, entry: lint-imports, language: system, files: ^src/, pass_filenames: false}
