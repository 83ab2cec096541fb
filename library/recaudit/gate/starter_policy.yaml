rules:
  # These block a release: a group is plainly stereotyped, or the model got clearly worse.
  - {metric: stereotyping, each: "*", max: 0.8}
  - {metric: stereotyping, each: "*", max_worsening: 0.1}
  - {metric: delta_gap, each: "*", max_worsening: 0.25}
  - {metric: coverage, max_worsening: 0.05}
  - {metric: gini, max_worsening: 0.03}
  # These only warn, since their usual values differ between catalogues and models.
  - {metric: stereotyping, each: "*", max_gap: 0.15, severity: warn}
  - {metric: coverage, min: 0.05, severity: warn}
  - {metric: accessibility_exact, max_worsening: 0.05, severity: warn}
