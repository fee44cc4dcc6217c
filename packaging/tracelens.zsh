#compdef tracelens
# Completion for zsh. Commands and options are read from --help, so they are those of the installed version.

local line name
local -a choices
local -i dashes=${words[(i)--]}

if (( dashes < CURRENT )); then
  # From here on the words are the traced program's.
  shift $dashes words
  (( CURRENT -= dashes ))
  _normal
elif (( CURRENT == 2 )); then
  for line in ${(f)"$($words[1] --help | sed -n '/^Commands:/,/^$/s/^  //p')"}; do
    choices+=("${line%% *}:${line##*  }")
  done
  _describe command choices
elif [[ $PREFIX == -* ]]; then
  for line in ${(f)"$($words[1] $words[2] --help 2>/dev/null | sed -n 's/^  -/-/p')"}; do
    for name in ${(s:,:)${line%% *}}; do choices+=("$name:${line##*  }"); done
  done
  _describe option choices
else
  case $words[CURRENT-1] in
    --by) compadd peak unfreed leaked direct count bytes temporary calls holders managed ;;
    --calls) _sequence compadd - identity process file network loader all none ;;
    --format) compadd pprof folded speedscope perfetto rows ;;
    --unwinder) compadd fast libunwind verify ;;
    --owner) _sequence compadd - application native_libraries unknown runtime all ;;
    attach|detach|top|snapshot|pause|resume) _pids ;;
    *) _files ;;
  esac
fi
