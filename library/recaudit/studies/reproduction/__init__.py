"""Reruns the experiments of the two papers that the audit is built on."""
