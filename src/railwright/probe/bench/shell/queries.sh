: "${AS_ROOT:=}" "${SOAK_SECONDS:=1}"
whole SOAK_SECONDS "$SOAK_SECONDS"
claim_results

# query HOST LOG COMMAND...: save the time and the output. What cannot be read is reported, and left untested.
query() {
    host=$1 log=$2
    shift 2
    rm -f "$RESULTS/$log"
    said=$(on_host 600 "$host" $AS_ROOT "$@" 2>&1 </dev/null)
    status=$?
    # ibqueryerrors exits 1 if it finds errors, and grep 2 if one of the counters cannot be read.
    case $1:$status:$said in
    *:0:* | ibqueryerrors:1:*'## Summary'* | grep:2:*link_downed:[0-9]*)
        printf 'bench@%s:~$ date -u\n%s\nbench@%s:~$ %s\n%s\n' "$host" "$(date -u +%Y-%m-%dT%H:%M:%SZ)" \
            "$host" "$(quoted "$@")" "$said" | without_secrets >"$RESULTS/$log" ;;
    *) printf '%s: %s gave nothing. It may need AS_ROOT=sudo. %s\n' "$host" "$1" \
        "$(printf '%s\n' "$said" | without_secrets | tail -n 1)" ;;
    esac
}

soak() {
    finish
    sleep "$SOAK_SECONDS"
}
