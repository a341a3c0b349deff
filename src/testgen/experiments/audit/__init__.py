"""Was the protocol followed? Findings from a transcript, by what the agent did and not by what it said."""

from testgen.agent_cli.transcripts import read_events
from testgen.experiments.audit.auditing import audit
from testgen.experiments.audit.jobs import JobAudit, audit_job, is_job
from testgen.experiments.audit.report import Audit, Finding

__all__ = ["Audit", "Finding", "JobAudit", "audit", "audit_job", "is_job", "read_events"]
