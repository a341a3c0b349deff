"""Was the protocol followed? Findings from a transcript, by what the agent did and not by what it said."""

from testgen.experiments.audit.auditing import JobAudit, audit, audit_job, is_job
from testgen.experiments.audit.findings import Audit, AuditFinding

__all__ = ["Audit", "AuditFinding", "JobAudit", "audit", "audit_job", "is_job"]
