title: What GPU training really costs
author: the gpucost authors
copyright: "2026"
only_build_toc_files: true
exclude_patterns: [".*", _build, "**.ipynb_checkpoints", gpucost-out, gpucost, tests]

execute:
  execute_notebooks: force  # a cache would keep old prices after a data file changes
  timeout: 300

parse:
  myst_enable_extensions: [deflist, dollarmath]

sphinx:
  extra_extensions: [gpucost.publish.extension]
  config:
    html_math_renderer: mathml
    html_static_path: [book/_static]
    html_favicon: book/_static/icon.svg
    html_css_files: [book.css]
    html_context: {default_mode: auto}
    html_theme_options:
      navbar_persistent: []
      use_fullscreen_button: false
    myst_heading_anchors: 3
    nb_execution_raise_on_error: true
    nb_mime_priority_overrides: [[html, application/vnd.jupyter.widget-view+json, null]]  # sliders need a kernel
    nb_ipywidgets_js: {}
