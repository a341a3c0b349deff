#!/bin/bash
set -e
cp "$(dirname "$0")/shares.py" /app/shares.py
