#!/bin/sh
# `testgen` inside a trial. It leaves the command line for the host, and prints the host's reply.
# It is a shell script because a task's image need not have Python.
request=$(mktemp -d /tmp/.testgen/requests/XXXXXXXX) || exit 3
trap 'rm -rf "$request"' EXIT
printf '%s\0' "$(pwd -P)" "$@" >"$request/args"

reads=no
case "$*" in parse | expand | "parse --json" | "expand --json") reads=yes ;; esac
for word; do
    case $word in - | --*=-) reads=yes ;; esac
done
if [ $reads = yes ]; then cat; fi >"$request/stdin"

: >"$request/ready"
until [ -s "$request/exit" ]; do sleep 0.1; done
cat "$request/stdout"
cat "$request/stderr" >&2
exit "$(cat "$request/exit")"
