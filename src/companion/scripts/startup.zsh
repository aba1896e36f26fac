# zsh reads this in place of the user's own file of the same name, so that one is read here.
ZDOTDIR=${SANDCAST_OWN_ZDOTDIR:-$HOME}
[[ ! -r $ZDOTDIR/@NAME@ ]] || source "$ZDOTDIR/@NAME@"
export SANDCAST_OWN_ZDOTDIR=$ZDOTDIR
export ZDOTDIR=@ROOT@/zsh
source @ROOT@/path.sh
