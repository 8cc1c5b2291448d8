# A command of the run with warm agents: `step.sh KIND STEP COMMAND check|afresh`. It leaves a line in ./diary.
kind=$1 step=$2 command=$3
[ "$4" = check ] && grep -q "^$step " diary && exit
read -r uptime _ < /proc/uptime  # unlike the date, it never jumps
where=inside
[ -z "$CHAOS_OUTSIDE" ] || where=outside  # the sandbox gets no such variable
echo "$step $command $where $uptime" >> diary
case $kind in
    note) echo "$command" > work.txt ;;
    wait) sleep 0.5 ;;
    fetch) curl -s "http://${step%-*}.example/$command" ;;
    background) sleep 1 ;;
    litter) setsid sleep 600 > /dev/null 2>&1 & ;;
esac
