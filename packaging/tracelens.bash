# shellcheck shell=bash
# Completion for bash. Commands and options are read from --help, so they are those of the installed version.

_tracelens() {
  local word=$2 previous=$3 command=${COMP_WORDS[1]} choices='' at
  for ((at = 2; at < COMP_CWORD; ++at)); do
    [ "${COMP_WORDS[at]}" = -- ] || continue
    # From here on the words are the traced program's.
    if declare -F _command_offset >/dev/null; then
      _command_offset $((at + 1))
    elif ((at + 1 == COMP_CWORD)); then
      mapfile -t COMPREPLY < <(compgen -c -- "$word")
    fi
    return
  done

  if ((COMP_CWORD == 1)); then
    choices="--help --version $("$1" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')"
  elif [[ $word == -* ]]; then
    choices=$("$1" "$command" --help 2>/dev/null | sed -n 's/^  \(-[^ ]*\).*/\1/p' | tr , ' ')
  else
    case $previous in
      --by) choices='peak unfreed leaked direct count bytes temporary calls holders managed' ;;
      --calls) choices='identity process file network loader all none' ;;
      --format) choices='pprof folded speedscope perfetto rows' ;;
      --unwinder) choices='fast libunwind verify' ;;
      --owner) choices='application native_libraries unknown runtime all' ;;
      attach | detach | top | snapshot | pause | resume) choices=$(ps -o pid= -U "$UID") ;;
    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _tracelens tracelens
