import pytest
from hypothesis import given
from hypothesis import strategies as st

from testgen.agents import ProgramCall
from testgen.experiments.trials.environments.dockerfile import base_images, expand, read_dockerfile
from testgen.experiments.trials.tasks import check_runnable
from testgen.support.errors import InputError, SandboxError
from tests.support import write_files
from tests.support.trials import environment_of, harbor_task, task_in

DOCKERFILE = r"""
    # A comment
    ARG SIZE=3
    from ubuntu:24.04
    RUN apt-get update && apt-get install -y \
        # one that no host has
        no-such-package && rm -rf /var/lib/apt/lists/* ; echo $SIZE > /size
    RUN python3 -m pip install pytest no-such-library==1.0
    ENV PLACE=/srv/job GREETING="a b"
    ENV OLD the older form
    WORKDIR $PLACE
    COPY data/ ./in/
    COPY --chmod=755 --chown=1 tool.sh /usr/local/bin/tool
    COPY ["data/a.txt", "/tests/"]
    RUN cat > made.txt <<EOF
    # kept
    EOF
    CMD ["bash"]
"""


def test_a_simple_dockerfile_is_replayed_and_each_substitution_is_noted(tmp_path):
    files = {"Dockerfile": DOCKERFILE, "data/a.txt": "A\n", "data/b.log": "", "tool.sh": "echo tool"}
    task = harbor_task(tmp_path / "task")
    write_files(task / "environment", files | {".dockerignore": "**/*.log\n"})
    (secret := tmp_path / "secret").write_text("host only")
    (task / "environment/data/link").symlink_to(secret)
    with environment_of(task) as environment:
        script = 'pwd; echo "$GREETING, $OLD, $SIZE"; ls in; cat /size made.txt in/*; tool; ls /tests /logs'
        done = environment.run(ProgramCall(["sh", "-c", script], 60))
        environment.fetch(environment.workdir, tmp_path / "out")
    lines = ["/srv/job", "a b, the older form, ", "a.txt", "link", "3", "# kept", "A", "tool", "/logs:"]
    assert done.stdout.splitlines() == [*lines, "agent", "artifacts", "verifier"]
    assert [path.name for path in (tmp_path / "out/in").iterdir()] == ["a.txt"]
    expected = ["FROM ubuntu", "lack no-such-package.", "lack no-such-library.", "--chown", "made /tests"]
    assert all(words in note for words, note in zip(expected, environment.notes, strict=True))


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("FROM other", "a second stage"),
        ("COPY --from=build /a /b", "another image"),
        ("USER app", "another user"),
        ('ENTRYPOINT ["serve"]', "ENTRYPOINT"),
        ("ADD data.tar.gz /app", "an archive"),
        ("RUN curl -O https://example.invalid/x", "a download"),
        ("RUN touch /usr/lib/made", "Read-only"),
        ("COPY Dockerfile /usr/lib/", "read-only"),
        ("COPY ../tests /app", "leads out"),
        ("COPY answers /app", "leads out"),
        ("COPY absent /app", "there is no absent"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_its_line(line, reason, tmp_path):
    task = harbor_task(tmp_path, **{"environment/Dockerfile": f"FROM base\n{line}\n"})
    (task / "environment/answers").symlink_to("../tests")
    with (
        pytest.raises((SandboxError, InputError), match=f"Dockerfile, line 2: .*{reason}"),
        environment_of(task),
    ):
        pass


def test_a_task_cannot_link_to_the_hosts_files(tmp_path):
    task = harbor_task(tmp_path / "task")
    (task / "tests").rename(tmp_path / "elsewhere")
    (task / "tests").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(InputError, match="leads out of the task"):
        check_runnable(task_in(task))


def test_variables_expand_as_in_a_builder():
    assert expand(r"$A-${A}-${B:-x}-${A:+y}-${B:+y}-\$A", {"A": "1"}) == "1-1-x-y--$A"


def test_only_outside_images_are_bases(tmp_path):
    (path := tmp_path / "Dockerfile").write_bytes("FROM --platform=x a:1 AS b\r\nFROM b\r\n".encode("utf-16"))
    assert base_images(read_dockerfile(path)) == ["a:1"]


@given(
    st.lists(st.sampled_from(["RUN", "COPY ", " ", "\\", "\n", "#", "<<E", "E", "--a=b ", '["', "$", "x"]))
)
def test_any_text_is_read_or_refused(tmp_path_factory, pieces):
    (path := tmp_path_factory.getbasetemp() / "Dockerfile").write_text("".join(pieces))
    for step in read_dockerfile(path):
        assert step.keyword == step.keyword.upper()
        assert len(str(step)) <= 90
