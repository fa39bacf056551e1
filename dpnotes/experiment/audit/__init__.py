"""Audits: train on neighbouring tables many times, and prove a lower bound on ε by telling them apart."""

from dpnotes.experiment.audit.result import AuditResult
from dpnotes.experiment.audit.runs import run_audit

__all__ = ["AuditResult", "run_audit"]
