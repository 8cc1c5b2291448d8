# The chaos run's agent. A line such as `m12 job` is a task: it is noted in $CHAOS_DIARY, done, and answered `ok-m12.`
ulimit -S -f unlimited  # the hub's full disk is a limit on file sizes, which its children inherit
note() { echo "$*" >> "$CHAOS_DIARY"; }

tasks=$(grep -E '^[mjs][0-9]+ [a-z]+$' "$CLAW_MESSAGE_FILE")
[ -n "$tasks" ] || { echo NO_REPLY_NECESSARY; exit; }  # a sub-agent's result
long= failed=
while read -r name kind; do
    note ran "$name"
    number=${name#?}
    case $kind in
        slow) sleep 0.2 ;;
        fail) failed=$name ;;
        litter) sleep 600 & ;;
        long) long=$name ;;
        job) clawmini-lite jobs add "j$number" --at 1s -m "j$number plain" >&2 && note made "j$number" ;;
        delegate) clawmini-lite subagents spawn --async "s$number slow" >&2 && note made "s$number" ;;
        upload)
            echo "ok-u$number." > "u$number.txt" &&
                clawmini-lite reply -f "u$number.txt" >&2 && note uploaded "u$number" ;;
    esac
    echo "ok-$name."
done <<END
$tasks
END
awk 'sub(/^Attached file: /, "")' "$CLAW_MESSAGE_FILE" | while read -r path; do cat "$path"; done
[ -z "$long" ] || for part in 1 2 3; do printf '\nok-%s-%s. %01700d\n' "$long" "$part" 0; done
[ -z "$failed" ] || { echo "broke on $failed" >&2; exit 3; }
