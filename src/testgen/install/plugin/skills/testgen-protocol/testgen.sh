#!/bin/sh
# Runs TestGen where it is not on PATH, through the launcher that `testgen install` leaves in its data folder.
PATH="$PATH:$TESTGEN_HOME/bin:$XDG_DATA_HOME/testgen/bin:$HOME/.local/share/testgen/bin:$HOME/Library/Application Support/testgen/bin"
if command -v testgen >/dev/null; then
    exec testgen "$@"
fi
echo "Error: TestGen is not on PATH. Install it as its README says, or run \`testgen install\` from the environment that has it." >&2
exit 3
