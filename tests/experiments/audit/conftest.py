import pytest

from testgen.experiments.audit.auditing import audit
from tests.support.transcripts import claude


@pytest.fixture
def judge(tmp_path):
    """Audit a story, or a transcript given as text or bytes."""

    def run(story, form=claude, **options):
        content = form(story) if isinstance(story, list) else story
        path = tmp_path / "transcript.jsonl"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return audit(path, **options)

    return run


@pytest.fixture
def kinds(judge):
    return lambda *story, **options: [finding.kind for finding in judge(list(story), **options).findings]
