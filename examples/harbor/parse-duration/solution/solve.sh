#!/bin/bash
set -e
cp "$(dirname "$0")/solution.py" /app/solution.py
