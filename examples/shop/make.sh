#!/bin/sh
# Make a small Django shop in FOLDER/shop, with three attempts at task.md in worktrees beside it.
# Usage: make.sh FOLDER
set -eu
example=$(cd "$(dirname "$0")" && pwd)
mkdir "$1" && cd "$1"
cp -R "$example/project" shop && cp "$example/task.md" . && cd shop
git init --quiet --initial-branch main && git add --all
git -c user.name=demo -c user.email=demo@example.invalid -c commit.gpgsign=false commit --quiet -m "A shop"
for attempt in first second third; do
    git worktree add --quiet "../$attempt" && git -C "../$attempt" apply "$example/attempts/$attempt.diff"
done
