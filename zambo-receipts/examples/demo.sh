#!/bin/sh
# Records a session, reveals its test run in a receipt, and shows that a changed output is caught. It needs no network.
set -eu
examples=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp "$examples/session.jsonl" "$examples/report.csv" "$examples/history.py" .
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

say 'Hermes reports each tool call, and keeps its texts. With "publish: false" nothing leaves this machine.'
step 0 'zambo-receipts hook < session.jsonl > /dev/null'
step 0 'python3 history.py < session.jsonl'
step 0 'zambo-receipts show'

say 'Sign a receipt for the client. It reveals the test run, and binds the file that they were sent.'
step 0 'zambo-receipts wrap --summary "Totalled Q4 orders." --attach report.csv --reveal 8 --out receipt.html'

say 'Give the client a checker, once. They open it in a browser and drop receipts on it.'
step 0 'zambo-receipts checker --out checker.html'

say 'The checker runs the same code as this command.'
step 0 'zambo-receipts verify receipt.html --file report.csv --key "$(zambo-receipts key)"'

say 'Change the output of the test run.'
step 0 'sed "s/6 passed/9 passed/" receipt.html > forged.html'
step 2 'zambo-receipts verify forged.html'

say 'Change one byte of what the page shows.'
step 0 'sed "s/Q4 orders/Q3 orders/" receipt.html > forged.html'
step 2 'zambo-receipts verify forged.html'

say 'Change one byte of the delivered file.'
step 0 'mkdir forged && sed "s/430.25/930.25/" report.csv > forged/report.csv'
step 2 'zambo-receipts verify receipt.html --file forged/report.csv'
