#!/bin/sh
# Read by each shell of an agent's, to put the companion's shims first on its PATH.
case $PATH in
  @ROOT@/shims:*) ;;
  *) PATH=@ROOT@/shims:$PATH ;;
esac
export PATH
