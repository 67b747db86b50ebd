# shellcheck shell=bash
# Completes commands, options, and paths that go on inside data files.
_datafs() {
  local word=${COMP_WORDS[COMP_CWORD]//[\\\'\"]/} choice
  [[ $word != \~/* ]] || word=$HOME${word:1}
  COMPREPLY=()
  while IFS= read -r choice; do
    [[ ${COMP_WORDS[COMP_CWORD]} == [\'\"]* ]] || printf -v choice %q "$choice"
    COMPREPLY+=("$choice")
  done < <(datafs --complete "${COMP_WORDS[@]:1:COMP_CWORD-1}" "$word" 2>/dev/null)
  [[ ${COMPREPLY[0]:-} != */ ]] || compopt -o nospace 2>/dev/null || true
}
complete -o default -F _datafs datafs
