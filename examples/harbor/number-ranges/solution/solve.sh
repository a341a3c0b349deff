#!/bin/bash
set -e
cp "$(dirname "$0")/ranges.py" /app/ranges.py
