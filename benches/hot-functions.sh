#!/usr/bin/env bash
# Rewrites client/hot-functions.txt: the functions that hooks, the status line and `jkz list` run. It needs valgrind.
# The argument names a release build that has its symbols; with none, one is built.
set -euo pipefail
cd "$(dirname "$0")/.."
list=$PWD/client/hot-functions.txt
[ $# -gt 0 ] || cargo rustc --release -p jkz --bin jkz -- -C strip=none
jkz=$(realpath "${1:-target/release/jkz}")

scratch=$(mktemp -d)
shop=$scratch/shop
in_scratch() { env -i PATH="$PATH" HOME="$scratch" TMPDIR="$scratch" JKZ_HOOK_DEADLINE_MS=30000 "$@"; }
trap 'in_scratch "$jkz" coordinator stop >/dev/null; rm -rf "$scratch"' EXIT
in_scratch git init --quiet "$shop"
cd "$shop"
in_scratch "$jkz" list >/dev/null

# Runs jkz for the chat $1, which is the process $2, with the remaining arguments.
traced() {
  in_scratch CLAUDE_CODE_SESSION_ID="$1" CLAUDE_PID="$2" CLAUDE_PROJECT_DIR="$shop" valgrind --quiet --tool=callgrind \
    --demangle=no --compress-strings=no --callgrind-out-file="$scratch/calls.%p" "$jkz" "${@:3}" >/dev/null
}
hook() {
  printf '{"session_id":"%s","cwd":"%s","transcript_path":"t","effort":{"level":"low"},"hook_event_name":"%s",%s}' \
    "$1" "$shop" "$3" "$4" | traced "$1" "$2" hook
}

bash='"tool_name":"Bash","tool_use_id":"b","tool_input":{"command":"cd src && make test 2>&1 | tail"}'
edit='"tool_name":"Edit","tool_use_id":"e","tool_input":{"file_path":"'$shop'/a.py","old_string":"x = 1\n","new_string":"x = 1\ny = 2\n"}'
echo 'x = 1' >a.py
hook ann $$ SessionStart '"source":"startup"'
hook bob $PPID SessionStart '"source":"startup"'
hook ann $$ UserPromptSubmit '"prompt":"Mend the prices"'
hook ann $$ PreToolUse "$bash"
hook ann $$ PostToolUse "$bash"',"tool_response":{"stdout":"ok\n","interrupted":false},"duration_ms":1'
hook ann $$ PreToolUse "$edit"
echo 'y = 2' >>a.py
hook ann $$ PostToolUse "$edit"',"tool_response":{"originalFile":"x = 1\n","structuredPatch":[{"lines":["+y"]}]}'
traced ann $$ list
# This one is refused.
hook bob $PPID PreToolUse '"tool_name":"Edit","tool_input":{"file_path":"'"$shop"'/a.py","old_string":"y = 2","new_string":"z = 3"}'
echo '{"session_id":"ann","cwd":"'"$shop"'","workspace":{"project_dir":"'"$shop"'"}}' | traced ann $$ statusline

sed -n 's/^c\?fn=//p' "$scratch"/calls.* | cut -d"'" -f1 >"$scratch/run"

# The C library can be placed only by whole object files.
nm --print-file-name --quiet "$(cc -print-file-name=libc.a)" | awk '
  NR == FNR { run[$1]; next }
  $2 ~ /^[TWi]$/ && $3 in run { split($1, place, ":"); print place[2] }
' "$scratch/run" - | sort -u >"$list"

# A name loses its hashes, which change with the build. It then stands for all instances of a generic function, so
# the names with the least code come first.
nm --print-size --radix=d "$jkz" | awk '
  { name = $NF; sub(/17h[0-9a-f]+E.*/, "17h", name) }
  NR == FNR { if (name ~ /^_(ZN|R)/) bytes[name] = 0; next }
  name in bytes { bytes[name] += $2 }
  END { for (name in bytes) print bytes[name], name }
' "$scratch/run" - | sort -n | cut -d' ' -f2 | sed -E 's/Cs[0-9A-Za-z]+_/Cs*_/g' >>"$list"
