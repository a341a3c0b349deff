#!/bin/sh
# Make a small repository whose branch turns two branches into a table, and `>=` into `>` on the way.
# Usage: examples/moved_boundary.sh NEW_FOLDER
set -eu
mkdir "$1"
cd "$1"
commit() { git add --all && git -c user.name=example -c user.email=example@example.invalid commit --quiet --message "$1"; }

git init --quiet --initial-branch=main
printf '__pycache__/\n.pytest_cache/\n' >.gitignore
cat >fees.py <<'END'
def fee(amount):
    if amount >= 100:
        return 0
    if amount >= 50:
        return 3
    return 5
END
cat >test_fees.py <<'END'
from fees import fee


def test_each_tier():
    assert [fee(10), fee(70), fee(200)] == [5, 3, 0]
END
commit "Charge by tier"

git switch --quiet --create table
cat >fees.py <<'END'
TIERS = [(100, 0), (50, 3)]


def fee(amount):
    return next((charge for least, charge in TIERS if amount > least), 5)
END
commit "Keep the tiers in a table"
