# Turns one command's unwrapped --help into a subsection of the man page.

function escaped(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    return "\\&" text
}

function set_mode(wanted) {
    if (mode == "example" && wanted != mode)
        print ".EE\n.RE"
    if (wanted == "example" && wanted != mode)
        print ".RS 4\n.EX"
    mode = wanted
}

/^ +(-\?, --help|--usage) / || /^$/ { next }

/^(Usage:|  or: ) / {
    print NR == 1 ? ".SS " $3 : ".br"
    print "\\fB" escaped(substr($0, 8)) "\\fR"
    next
}

# An option that is too long for its column has its description on the next line.
/^(  -|      --)/ {
    set_mode("option")
    match($0, /-[^ ]*(, [^ ]*)?/)
    print ".TP\n\\fB" escaped(substr($0, RSTART, RLENGTH)) "\\fR"
    $0 = "        " substr($0, RSTART + RLENGTH)
}

mode == "option" && /^        / {
    if (sub(/^ +/, "") && NF)
        print escaped($0)
    next
}

/^  / {
    set_mode("example")
    print escaped(substr($0, 3))
    next
}

{
    set_mode("text")
    sub(/^ /, "")
    print ".PP\n" escaped($0)
}

END { set_mode("text") }
