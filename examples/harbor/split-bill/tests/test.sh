#!/bin/bash
pytest -rA -p no:cacheprovider --junitxml=/logs/verifier/junit.xml /tests/test_outputs.py
# Any other exit code means that the tests did not run, and leaves no reward.
case $? in
    0) echo 1 >/logs/verifier/reward.txt ;;
    1) echo 0 >/logs/verifier/reward.txt ;;
esac
