#compdef bayplan
eval "$(bayplan completion zsh)"
_bayplan_completion "$@"
