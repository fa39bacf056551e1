"""Audits: train on neighbouring tables many times, and prove a lower bound on ε by telling them apart."""

from dpnotes.studies.audit.result import AuditResult
from dpnotes.studies.audit.runs import run_audit

__all__ = ["AuditResult", "run_audit"]
