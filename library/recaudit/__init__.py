"""Audits recommender systems for joint accessibility, stereotyping and popularity bias."""

from recaudit.api import audit
from recaudit.client import Client, ServiceError
from recaudit.errors import InputError
from recaudit.options import Options
from recaudit.report.judging import judge
from recaudit.report.policy import Policy
from recaudit.report.schema import Report

__all__ = ["Client", "InputError", "Options", "Policy", "Report", "ServiceError", "audit", "judge"]
