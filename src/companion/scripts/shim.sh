#!/bin/sh
# Stands in for git, gh and git-lfs on the PATH of an agent's commands. It only finds the way to the broker, which
# judges every request for itself.
root=@ROOT@
name=${0##*/}

real=
rest=$PATH:
while [ -z "$real" ] && [ -n "$rest" ]; do
  folder=${rest%%:*}
  rest=${rest#*:}
  case $folder in "$root"/*) continue ;; esac
  if [ -f "$folder/$name" ] && [ -x "$folder/$name" ]; then real=$folder/$name; fi
done
if [ -z "$real" ]; then
  echo "$name: command not found" >&2
  exit 127
fi

# gh is pointed at the broker by variables that the git it starts must not have.
eval "${SANDCAST_RESTORE-}"
unset SANDCAST_RESTORE

# Outside a sandbox a command has the user's own login.
if [ -z "${SANDBOX_RUNTIME-}${CODEX_SANDBOX-}${SANDCAST_SANDBOX-}" ] && [ -w "$root" ]; then exec "$real" "$@"; fi
if [ ! -x "$root/bin/sandcast" ]; then
  [ "$name" = git ] || echo "sandcast: the companion is missing. The user can put it back with: sandcast apply" >&2
  exec "$real" "$@"
fi
[ "$name" = git ] || exec "$root/bin/sandcast" --shim "$name" "$real" "$@"

if [ -z "${GIT_EXEC_PATH-}" ] && [ -d "$root/git$real/.real/" ]; then export GIT_EXEC_PATH="$root/git$real"; fi
if [ -z "${SANDCAST_OWN_SSH+set}" ]; then
  export SANDCAST_OWN_SSH="${GIT_SSH_COMMAND-}" SANDCAST_SSH="$root/helpers/ssh" SANDCAST_GIT="$real"
  # shellcheck disable=SC2016,SC2089,SC2090 # git gives this to a shell
  export GIT_SSH_COMMAND='"$SANDCAST_SSH"' GIT_SSH_VARIANT=ssh
fi
# The steps that a git command takes by starting git again have been seen to as a whole.
[ -z "${SANDCAST_IN_GIT-}" ] || exec "$real" "$@"
for word; do
  case $word in
    am | apply | branch | checkout | cherry-pick | commit | commit-tree | config | merge | push | rebase | reset | restore | \
      revert | stash | submodule | switch | tag | worktree)
      exec "$root/bin/sandcast" --shim git "$real" "$@"
      ;;
  esac
done
exec "$real" "$@"
