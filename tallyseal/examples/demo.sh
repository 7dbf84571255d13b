#!/bin/sh
# An agent's report has the right grand total and two wrong teams.
set -eu
examples=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export HERMES_HOME="$scratch/home"
mkdir home job
cp "$examples/job/source.csv" job/

say() { printf '\n# %s\n' "$1"; }

# run STATUS ARGUMENTS... shows a command, and stops the demo unless it exits with that status.
run() {
	want=$1 status=0
	shift
	echo "\$ tallyseal $*"
	tallyseal "$@" || status=$?
	[ "$status" = "$want" ] || { echo "demo: exit status $status, want $want" >&2; exit 1; }
}

say "The operator pins the source in the Hermes config."
tallyseal pin job --group-by team --amount-column amount_minor >settings.yaml
printf 'plugins:\n  entries:\n    tallyseal:\n      settings:\n' >home/config.yaml
sed 's/^/        /' settings.yaml >>home/config.yaml
cat home/config.yaml

say "The agent's draft has the right grand total, but two teams are wrong. The seal is refused."
cp "$examples/report-wrong.csv" job/report.csv
run 2 seal --out sealed.csv
test ! -e sealed.csv

say "Only the operator can see the values."
run 2 check --explain

say "The agent corrects the report, and it passes."
cp "$examples/report-right.csv" job/report.csv
run 0 check

say "The wrong draft is swapped back. A seal checks again, so the earlier pass counts for nothing."
cp "$examples/report-wrong.csv" job/report.csv
run 2 seal --out sealed.csv
test ! -e sealed.csv

say "With the right report restored, the very bytes that were checked are sealed."
cp "$examples/report-right.csv" job/report.csv
run 0 seal --out sealed.csv
cmp sealed.csv "$examples/report-right.csv"
cat sealed.csv
