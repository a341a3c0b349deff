#!/bin/sh
# Fetch Django into an empty folder, and take the bug report from draft to verdict. No model is called.
# Usage: run.sh FOLDER, with testgen and python on PATH.
set -eu
example=$(cd "$(dirname "$0")" && pwd)
mkdir "$1" && cd "$1"

show() {
    printf '\n$'
    for word; do case $word in *" "*) printf ' "%s"' "$word" ;; *) printf ' %s' "$word" ;; esac; done
    echo && "$@"
}
# Status 1 is a failing verdict. Anything else is not what this step is meant to show.
fails() { show "$@" && status=0 || status=$?; [ "$status" = 1 ]; }

echo "Fetching Django 5.2"
python -m venv venv
venv/bin/pip install --quiet asgiref sqlparse setuptools wheel
venv/bin/pip download --quiet --no-deps --no-binary django --no-build-isolation Django==5.2
mkdir django && tar -xzf ./*.tar.gz -C django --strip-components 1
cp -R "$example/report.md" "$example/drafts" "$example/witnesses" "$example/attempts" .
cd django
git init --quiet && git add --all
git -c user.name=demo -c user.email=demo@example.invalid -c commit.gpgsign=false commit --quiet -m "Django 5.2"

show testgen vet ../report.md --tests ../drafts/filesize.diff --tests ../drafts/humanize.diff \
    --witnesses ../witnesses --python ../venv/bin/python --test-command "python tests/runtests.py --parallel 1"
show testgen lock
fails testgen verify

show git apply ../attempts/first.diff
fails testgen verify

show git apply --reverse ../attempts/first.diff
show git apply ../attempts/second.diff
show testgen verify
