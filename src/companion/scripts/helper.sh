#!/bin/sh
# What git and git-lfs start for a transfer or a signature.
root=@ROOT@
exec "$root/bin/sandcast" --shim "${0##*/}" "${SANDCAST_GIT-git}" "$@"
