site_name: evenfold
site_description: Train, validation and test splits that do not leak.

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections, navigation.footer]

exclude_docs: "*.py"

# A warning stops the strict build, so every page is in the menu and every link reaches its heading.
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [docs/fence_examples.py]
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
            docstring_section_style: list

nav:
  - Start:
      - index.md
      - choosing.md
      - suggest.md
  - Recipes:
      - recipes/index.md
      - recipes/models.md
      - recipes/boosting.md
      - recipes/forecast.md
      - recipes/refresh.md
      - recipes/fine_tuning.md
  - Splitting:
      - splitting.md
      - time.md
      - similar.md
      - stable.md
      - files.md
      - images.md
      - spark.md
  - Checking and scoring:
      - check.md
      - evaluation.md
      - model_selection.md
  - Reference:
      - reference.md
      - benchmarks.md
      - The other benchmarks: benchmarks_all.md
      - architecture.md
