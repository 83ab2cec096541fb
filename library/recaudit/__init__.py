"""Audits recommender systems for joint accessibility, stereotyping and popularity bias."""

from recaudit.api import audit
from recaudit.errors import InputError
from recaudit.options import Options
from recaudit.report.schema import Report

__all__ = ["InputError", "Options", "Report", "audit"]
