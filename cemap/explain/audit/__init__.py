"""Measuring whether explanations are true, and whether the network uses what they cite."""

from cemap.explain.audit.auditor import audit
from cemap.explain.audit.result import Audit
from cemap.explain.audit.truth import is_correct

__all__ = ["Audit", "audit", "is_correct"]
