#!/bin/bash
# Pipes, traps, jobs, limits and ways to die. Ends with status 3.
trap 'echo "leaving with $?"' EXIT
trap 'echo caught' USR1
kill -USR1 $$
trap -p
grep -E '^Sig(Blk|Ign)' /proc/self/status
ls /proc/self/fd

yes | head -n 2
echo "${PIPESTATUS[@]}"
diff <(seq 5) <(seq 2 6)
seq 20000 | sort -r --parallel=2 | awk '{ sum += sqrt($1) } END { printf "%.17g\n", sum }'
seq 20 | xargs -P 4 -n 1 echo | sort -n | md5sum

coproc sed s/shout/echo/
echo shout >&"${COPROC[1]}"
question=${COPROC[1]}
exec {answer}<&"${COPROC[0]}" {question}>&-
cat <&"$answer"

for signal in TERM KILL SEGV PROF; do
    { sh -c "ulimit -c 0; kill -$signal \$\$"; } 2>/dev/null
    echo "$signal $?"
done
timeout 0.1 sh -c 'while :; do :; done'
echo "timeout $?"
for limit in "-n 5" "-v 30000" "-s 64" "-f 0" "-i 0" "-d 20000"; do
    # shellcheck disable=SC2086
    (ulimit $limit && exec /usr/bin/printf '%s %.3f\n' "$limit" 2.5)
    echo "$?"
done
/nonexistent 2>/dev/null
echo "missing $?"

for ((i = sum = 0; i < 50000; i++)); do ((sum += i)); done
echo "$sum"
exit 3
