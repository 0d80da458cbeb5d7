# bash completion for ompbpf. Commands and options come from --help, so the two always agree.

# Sets the caller's `options` to a command's options. One that takes a value ends in "=".
_ompbpf_read_options()
{
    local line pattern='^  (-(.), |    )(--[a-z-]+)(=?)'

    while IFS= read -r line; do
        [[ $line =~ $pattern ]] || continue
        options+=("${BASH_REMATCH[3]}${BASH_REMATCH[4]}")
        [[ ${BASH_REMATCH[2]} == [a-zA-Z] ]] && options+=("-${BASH_REMATCH[2]}${BASH_REMATCH[4]}")
    done < <("$1" "$2" --help 2>/dev/null)
}

_ompbpf_offer()
{
    mapfile -t COMPREPLY < <(compgen -W "$*" -- "$cur")
}

_ompbpf_complete_value()
{
    case $1:$2 in
    *:-o | *:--output) _filedir ;;
    record:-p | record:--pid | top:-p | top:--pid | doctor:-p | doctor:--pid) _pids ;;
    record:-e | record:--event) _ompbpf_offer page-faults cycles instructions cache-misses ;;
    export:-f | export:--format) _ompbpf_offer folded pprof speedscope trace html ;;
    *:-m | *:--metric) _ompbpf_offer time cpu work wait blame event ;;
    esac
}

# Hands over to the completion of the command that ompbpf starts, once that has begun.
_ompbpf_complete_launched()
{
    local i

    for ((i = 2; i <= COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i - 1]} == -- ]]; then
            _command_offset $i
            return 0
        fi
    done
    return 1
}

_ompbpf()
{
    # shellcheck disable=SC2034 # _init_completion sets these
    local cur prev words cword split options=()
    _init_completion -s || return
    local program=${words[0]/#\~/$HOME} command=${words[1]}

    if ((cword == 1)); then
        _ompbpf_offer --help --version "$("$program" --help 2>/dev/null | awk '/^  [a-z]/ { print $1 }')"
        return
    fi
    [[ $command == @(record|run|scale|tune) ]] && _ompbpf_complete_launched && return
    _ompbpf_read_options "$program" "$command"
    if [[ " ${options[*]} " == *" $prev= "* ]]; then
        _ompbpf_complete_value "$command" "$prev"
    elif [[ $cur == -* || $command == @(top|doctor) ]]; then
        _ompbpf_offer "${options[@]%=}"
    elif [[ $command == @(record|run|tune) ]]; then
        compopt -o filenames 2>/dev/null
        mapfile -t COMPREPLY < <(compgen -c -- "$cur")
    else
        _filedir
    fi
} && complete -F _ompbpf ompbpf
