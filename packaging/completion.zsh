#compdef ompbpf
# Commands and options come from --help, so the two always agree.

local program=${~words[1]} command=$words[2] line action
local -a help specs match mbegin mend

if (( CURRENT == 2 )); then
    help=(${(M)${(f)"$($program --help 2>/dev/null)"}:#  [a-z]*})
    specs=(${${help#  }/ ##/:} '--help:list the commands' '--version:print the version')
    _describe command specs
    return
fi

for line in ${(f)"$(ARGP_HELP_FMT=rmargin=10000 $program $command --help 2>/dev/null)"}; do
    [[ $line == (#b)'  '('-'?', '|'    ')(--[a-z-]##)(=[^ ]##|)' '#(*) ]] || continue
    local short=${(M)match[1][1,2]:#-[a-zA-Z]} long=$match[2] value=${match[3]#=}
    local description="[${match[4]//(#m)[][\\:]/\\$MATCH}]"

    case $command:$long in
    *:--output) action=_files ;;
    (record|top|doctor):--pid) action=_pids ;;
    record:--event) action='(page-faults cycles instructions cache-misses)' ;;
    export:--format) action='(folded pprof speedscope trace html)' ;;
    *:--metric) action='(time cpu work wait blame event)' ;;
    *) action=' ' ;;
    esac
    value=${value:+:${value//:/\\:}:$action}
    specs+=("$long${value:+=}$description$value" ${short:+"$short${value:++}$description$value"})
done

case $command in
record|run|tune) specs+=('(-)*::command:_normal') ;;
top|doctor) ;;
*) specs+=('*:profile:_files') ;;
esac

shift words
(( CURRENT-- ))
_arguments -S : $specs
