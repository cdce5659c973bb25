"""Look for leaks and drift between the parts of a split."""

from evenfold.audit.findings import Finding, Report
from evenfold.audit.run import check

__all__ = ["Finding", "Report", "check"]
