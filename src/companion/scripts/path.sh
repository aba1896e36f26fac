#!/bin/sh
# Read by each shell of an agent's, to put the companion's shims first on its PATH.
case $PATH in
  @ROOT@/shims:*) ;;
  *) PATH=@ROOT@/shims:$PATH ;;
esac
export PATH

# A hook leaves such a file for a call in which the companion has something to set up. Its later shells skip that.
sandcast_id=${CODEX_TOOL_CALL_ID-${SANDCAST_CALL-}}
if [ "${SANDCAST_STARTED-}" != "$sandcast_id" ] && [ -r @ROOT@/calls/start-"$sandcast_id" ] && [ ! -w @ROOT@ ]; then
  export SANDCAST_STARTED="$sandcast_id"
  # shellcheck disable=SC1090
  . @ROOT@/calls/start-"$sandcast_id"
fi
unset sandcast_id
