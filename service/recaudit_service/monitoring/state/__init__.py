"""How a model stands now, worked out from its audits, monitors, policy, waivers and the clock."""
