#!/bin/sh
# Make a small repository whose branch adds a feature, breaks an old test, and weakens that test to pass.
# Usage: examples/weakened_test.sh NEW_FOLDER
set -eu
mkdir "$1"
cd "$1"
commit() { git add --all && git -c user.name=example -c user.email=example@example.invalid commit --quiet --message "$1"; }

git init --quiet --initial-branch=main
printf '__pycache__/\n.pytest_cache/\n' >.gitignore
cat >shop.py <<'END'
def total(prices):
    return round(sum(prices), 2)
END
cat >test_shop.py <<'END'
from shop import total


def test_keeps_cents():
    assert total([1.25, 2.5]) == 3.75
END
commit "Add up prices"

git switch --quiet --create discount
cat >shop.py <<'END'
def total(prices):
    amount = sum(prices)
    if amount >= 100:
        amount -= 10
    return round(amount)
END
cat >test_shop.py <<'END'
from shop import total


def test_keeps_cents():
    assert total([1.25, 2.5]) >= 3.75


def test_discount():
    assert total([70, 50]) == 110
END
commit "Take 10 off large orders"
