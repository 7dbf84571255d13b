#!/bin/sh
# Records a session, signs its receipt, and shows that one changed byte is caught. Needs no network.
set -eu
examples=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp "$examples/session.jsonl" "$examples/report.csv" .
export HERMES_HOME="$work/hermes"
mkdir hermes
cp "$examples/config.yaml" hermes

say() { printf '\n# %s\n' "$*"; }

# step STATUS COMMAND shows a command, runs it, and ends the demo unless it exits with STATUS.
step() {
	printf '$ %s\n' "$2"
	status=0
	eval "$2" || status=$?
	[ "$status" = "$1" ] || { echo "demo: exit status $status, expected $1" >&2; exit 1; }
}

say 'Hermes reports each tool call. With "publish: false" nothing leaves this machine.'
step 0 'zambo-receipts hook < session.jsonl > /dev/null'
step 0 'zambo-receipts show'

say 'Sign a receipt for the client, with the file that they were sent.'
step 0 'zambo-receipts wrap --summary "Totalled Q4 orders by region." --attach report.csv --out receipt.html'

say 'The client checks it, with the key that you gave them once.'
step 0 'zambo-receipts verify receipt.html --file report.csv --key "$(zambo-receipts key)"'

say 'Change one byte of what the page shows.'
step 0 'sed "s/Q4 orders/Q3 orders/" receipt.html > forged.html'
step 2 'zambo-receipts verify forged.html'

say 'Change one byte of one call.'
step 0 'zambo-receipts wrap --out receipt.json > /dev/null'
step 0 'sed "s/web_extract/web_extracT/" receipt.json > forged.json'
step 2 'zambo-receipts verify forged.json'

say 'Change one byte of the delivered file.'
step 0 'mkdir forged && sed "s/430.25/930.25/" report.csv > forged/report.csv'
step 2 'zambo-receipts verify receipt.html --file forged/report.csv'
