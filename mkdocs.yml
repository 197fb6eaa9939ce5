site_name: uneven
site_dir: build/manual
use_directory_urls: false
theme: readthedocs
validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn
markdown_extensions:
  - pycon
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            show_root_heading: true
            show_source: false
            filters: ["!^_"]
            docstring_options:
              warnings: false
nav:
  - README.md
  - quick-start.md
  - How to:
      - how-to/from-an-export.md
      - how-to/llm.md
      - how-to/compare.md
      - how-to/rubric.md
      - how-to/annotators.md
      - how-to/budget.md
      - how-to/production.md
  - Concepts:
      - training.md
      - scoring.md
      - asking.md
      - machines.md
      - questions.md
      - systems.md
      - annotators.md
      - planning.md
      - shipping.md
      - monitoring.md
      - scaling.md
  - Reference:
      - reference.md
      - api.md
      - inputs.md
      - tools.md
      - benchmarks.md
      - papers.md
      - development.md
