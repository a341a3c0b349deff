"""Was the protocol followed? Findings from a transcript, by what the agent did and not by what it said."""

from testgen.audit.auditing import audit
from testgen.audit.jobs import JobAudit, audit_job, is_job
from testgen.audit.report import Audit, Finding
from testgen.audit.transcripts import read_events

__all__ = ["Audit", "Finding", "JobAudit", "audit", "audit_job", "is_job", "read_events"]
