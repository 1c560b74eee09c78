#!/bin/sh
# Adds up a trace. Given also the trace of a run that is STEPS shorter, it prints one step's part.
set -eu
[ $# -eq 1 ] || [ $# -eq 3 ] || { echo "usage: $0 TRACE [SHORTER_TRACE STEPS]" >&2; exit 2; }
awk -v steps="${3:-1}" '
    FNR == 1 { sign = NR == 1 ? 1 : -1 }
    { count[$2] += sign }
    $2 ~ /^(upload|download|copy|peer|allocate|pin)$/ { bytes[$2] += sign * $3 }
    $NF == "paged" { count["paged"] += sign; bytes["paged"] += sign * $3 }
    END {
        kinds = split("launch wait upload download paged copy peer allocate pin load", kind)
        for (i = 1; i <= kinds; i++) {
            printf "%s %g", kind[i], count[kind[i]] / steps
            if (bytes[kind[i]]) printf " (%.0f B)", bytes[kind[i]] / steps
            printf i < kinds ? ", " : "\n"
        }
    }' "$1" ${2:+"$2"}
