#!/bin/bash
set -e
cp "$(dirname "$0")/dates.regex" /app/dates.regex
