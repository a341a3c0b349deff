#!/bin/bash
set -e
cp "$(dirname "$0")/usage.py" /app/usage.py
cd /app
python3 usage.py
