#!/bin/sh
# Adds up a trace. Given also the trace of a run that is STEPS shorter, it prints one step's part.
# It fails if a figure is above its bound in AT_MOST, such as 'launch=20 upload-bytes=1000'.
set -eu
[ $# -eq 1 ] || [ $# -eq 3 ] || { echo "usage: $0 TRACE [SHORTER_TRACE STEPS]" >&2; exit 2; }
awk -v steps="${3:-1}" -v bounds="${AT_MOST:-}" '
    FNR == 1 { sign = NR == 1 ? 1 : -1 }
    { total[$2] += sign }
    $2 ~ /^(upload|download|copy|peer|allocate|pin)$/ { total[$2 "-bytes"] += sign * $3 }
    $NF == "paged" { total["paged"] += sign; total["paged-bytes"] += sign * $3 }
    END {
        kinds = split("launch wait upload download paged copy peer allocate pin load", kind)
        for (i = 1; i <= kinds; i++) {
            printf "%s %g", kind[i], total[kind[i]] / steps
            if (total[kind[i] "-bytes"]) printf " (%.0f B)", total[kind[i] "-bytes"] / steps
            printf i < kinds ? ", " : "\n"
        }
        for (i = split(bounds, bound); i > 0; i--) {
            split(bound[i], part, "=")
            if (total[part[1]] / steps > part[2] + 0) {
                print "FAILED: " part[1] " is above " part[2]
                exit 1
            }
        }
    }' "$1" ${2:+"$2"}
