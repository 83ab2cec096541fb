rules:
  # These block a release when some group or cell of users is shown to be served worse than it was.
  - {metric: served_share, max_worsening: 0.05, max_drift: 0.1,
     each: "*", search: 2, unsure: skip, optional: true}
  - {metric: list_fill, max_worsening: 0.05, max_drift: 0.1,
     each: "*", search: 2, unsure: skip, optional: true}
  # These block lists that were not refreshed, are upside down or are another market's. They name a cause.
  - {metric: stale_share, max: 0.95, optional: true}
  - {metric: stale_share, each: "*", max: 0.95, optional: true}
  - {metric: reversed_share, max: 0.55, unsure: skip, optional: true}
  - {metric: foreign_share, each: "*", max: 0.1, optional: true}
  # These block a release in which a category, a provider or another item group vanishes, or takes over.
  - {metric: exposure_share, each: "*", min_share: 0.005, max_worsening: 0.9, relative: true,
     unsure: skip, optional: true}
  - {metric: exposure_growth, each: "*", max: 5, unsure: skip, optional: true}
  # These are about groups and cells of users again.
  - {metric: seen_share, max_worsening: 0.05, max_drift: 0.1,
     each: "*", search: 2, unsure: skip, optional: true}
  - {metric: ndcg, max_worsening: 0.1, max_drift: 0.15, relative: true,
     each: "*", search: 2, unsure: skip, optional: true}
  # Clicks also move with the season, so only a collapse blocks, and there is no rule on drift.
  - {metric: click_rate, max_worsening: 0.25, relative: true, each: "*", search: 2, unsure: skip, optional: true}
  - {metric: miscalibration, max_worsening: 0.03, max_drift: 0.05,
     each: "*", search: 2, unsure: skip, optional: true}
  - {metric: interest_pairs_served, max_worsening: 0.1, max_drift: 0.15,
     each: "*", search: 2, unsure: skip, optional: true}
  - {metric: stereotyping, max_worsening: 0.1, max_drift: 0.15,
     each: "*", search: 2, unsure: skip, optional: true}
  - {metric: delta_gap, max_worsening: 0.25, max_drift: 0.4,
     each: "*", search: 2, unsure: skip, optional: true}
  # This blocks a release that plainly stereotypes a group, even with no baseline.
  - {metric: stereotyping, each: "*", max: 0.8, unsure: skip, optional: true}
  # These block a release that shows clearly less of the catalogue.
  - {metric: coverage, max_worsening: 0.05, max_drift: 0.1, unsure: skip, optional: true}
  - {metric: gini, max_worsening: 0.03, max_drift: 0.06, unsure: skip, optional: true}
  # These block a release that, asked the same probes, drops a smaller interest or leans more on an attribute.
  - {metric: minor_interest_served, max_worsening: 0.05, max_drift: 0.1, unsure: skip, optional: true}
  - {metric: attribute_effect, each: "@attribute", max_worsening: 0.03, max_drift: 0.05, unsure: skip, optional: true}
  # These only warn, since their usual values differ between catalogues and models.
  - {metric: stereotyping, each: "*", max_gap: 0.15, unsure: skip, optional: true, severity: warn}
  - {metric: exposure_share, each: "*", min_share: 0.005, max_worsening: 0.5, relative: true,
     unsure: skip, optional: true, severity: warn}
  - {metric: coverage, min: 0.05, optional: true, severity: warn}
  - {metric: interests_served, each: "*", max_worsening: 0.05, unsure: skip, optional: true, severity: warn}
  - {metric: accessibility_listed, max_worsening: 0.25, relative: true,
     unsure: skip, optional: true, severity: warn}
  - {metric: accessibility_robust, max_worsening: 0.05, optional: true, severity: warn}
