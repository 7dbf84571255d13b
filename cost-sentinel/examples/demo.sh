#!/bin/sh
# Two profiles spend until a $5 budget for both stops the next request.
set -eu
examples=$(dirname "$0")
HERMES_HOME=$(mktemp -d)
export HERMES_HOME
trap 'rm -rf "$HERMES_HOME"' EXIT
mkdir -p "$HERMES_HOME/profiles/work"
for home in "$HERMES_HOME" "$HERMES_HOME/profiles/work"; do
	echo 'plugins: {enabled: [cost-sentinel]}' >"$home/config.yaml"
done
cost-sentinel install --all-profiles >/dev/null

say() { printf '\n== %s\n' "$1"; }

# run STATUS ARGS... shows a command, and fails unless it exits with STATUS.
run() {
	expected=$1 status=0
	shift
	echo "\$ cost-sentinel $*"
	cost-sentinel "$@" || status=$?
	[ "$status" -eq "$expected" ]
}

# event PROFILE NAME ID sends what Hermes would send about a call of $0.95, and prints the answer.
event() {
	cost-sentinel -p "$1" hook <<-END
		{"hook_event_name": "$2", "session_id": "$1-1", "extra": {"event_id": "$3", "platform": "cli",
		"model": "claude-opus-4-6", "provider": "anthropic", "approx_input_tokens": 150000,
		"usage": {"input_tokens": 150000, "output_tokens": 8000}}}
	END
}

# request PROFILE ID asks the gate, and reports the call if it may be made.
request() {
	answer=$(event "$1" llm_execution "$2")
	case $answer in *'"action":"block"'*)
		printf '%-7s refused: %s\n' "$1" "$answer"
		return 1
		;;
	esac
	printf '%-7s called:  %s\n' "$1" "$(event "$1" post_api_request "$2")"
}

say 'One budget for all profiles'
run 0 set 5
run 0 block

say 'The default profile has had an ordinary morning'
echo '$ cost-sentinel hook < examples/calls.jsonl'
cost-sentinel hook <"$examples/calls.jsonl"
run 0 check

say 'Then both profiles get busy; the sixth request is refused'
n=0
for profile in work default work default work; do
	n=$((n + 1))
	request "$profile" "busy-$n"
done
if request default busy-6; then exit 1; fi
run 2 check
run 0 status

say 'Allow $2 more'
run 0 resume 2
request default busy-7
run 0 report --by profile
