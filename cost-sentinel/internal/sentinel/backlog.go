package sentinel

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"hermes-tools/cost-sentinel/internal/budget"
	"hermes-tools/cost-sentinel/internal/ledger"
	"hermes-tools/cost-sentinel/internal/price"
)

// A new price or zone reaches past calls in steps, newest first, and the gate has its turn between
// them. How far that has got is in the ledger, so any command finishes what another has left.
const (
	keyRepricing = "repricing:"         // and a model; holds the oldest row that is done, and the rates
	stepPause    = 6 * time.Millisecond // longer than a waiting process sleeps between tries
)

func setRepricing(tx *ledger.Tx, model string, before int64, rates price.Rates) {
	var value string
	if before > 0 {
		value = fmt.Sprint(before, " ", encodeRates(rates))
	}
	tx.Set(keyRepricing+model, value)
}

func startRepricing(tx *ledger.Tx, model string, rates price.Rates) {
	setRepricing(tx, model, math.MaxInt64, rates)
}

// repricing returns a model whose past calls have yet to get a new price.
func repricing(tx *ledger.Tx) (model string, found bool) {
	for key := range tx.Settings {
		if model, found = strings.CutPrefix(key, keyRepricing); found {
			break
		}
	}
	return model, found
}

func hasBacklog(tx *ledger.Tx) bool {
	_, found := repricing(tx)
	return found || tx.Recounting()
}

// step works off a part of the backlog, and returns how many calls it repriced.
func step(tx *ledger.Tx) (repriced int64) {
	tx.Recount()
	model, found := repricing(tx)
	if !found {
		return 0
	}
	row, encoded, _ := strings.Cut(tx.Settings[keyRepricing+model], " ")
	before, _ := strconv.ParseInt(row, 10, 64)
	rates, _ := decodeRates(encoded)
	var calls []budget.Call
	calls, before = tx.Repriceable(model, before)
	for _, call := range calls {
		if cost := reprice(call, model, rates); cost != call.Cost {
			tx.SetCost(call, cost)
			tx.UpdateCopies()
			repriced++
		}
	}
	setRepricing(tx, model, before, rates)
	return repriced
}

// finishBacklog takes steps until none is left.
func (s *Sentinel) finishBacklog() (repriced int64, err error) {
	for more := true; more && err == nil; {
		time.Sleep(stepPause)
		var calls int64
		err = s.Ledger.Update(func(tx *ledger.Tx) { calls, more = step(tx), hasBacklog(tx) })
		repriced += calls
	}
	return repriced, err
}
