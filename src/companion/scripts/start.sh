#!/bin/sh
# bash reads this in place of the user's own BASH_ENV, so that one is read here.
# shellcheck disable=SC1090,SC1091
if [ -r "${SANDCAST_OWN_BASH_ENV-}" ]; then . "$SANDCAST_OWN_BASH_ENV"; fi
. @ROOT@/path.sh
