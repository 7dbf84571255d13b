package vocab

import (
	"bytes"
	"slices"
	"strings"

	"hermes-tools/tallyseal/internal/scan"
)

// A Side is one of the two sides of an account.
type Side int

// These are the sides.
const (
	Debit Side = iota
	Credit
)

// sidePairs are the words for a debit and for a credit.
var sidePairs = strings.Fields(`debit/credit débit/crédit débito/crédito debito/credito debet/credit debet/kredit dr/cr
	db/cr d/c d/k dbit/crdt s/h soll/haben af/bij cargo/abono dare/avere belastung/gutschrift ausgabe/einnahme out/in
	outflow/inflow outgoing/incoming expense/income withdrawal/deposit 支出/收入 借/贷 借方/贷方
	出金/入金 расход/доход`)

var sides = func() map[string]Side {
	sides := map[string]Side{}
	for _, pair := range sidePairs {
		debit, credit, _ := strings.Cut(pair, "/")
		sides[debit], sides[credit] = Debit, Credit
	}
	return sides
}()

// SideOf returns the side that a cell names. The cell may name it twice, as "Debit (DR)" does.
func SideOf(cell []byte) (side Side, ok bool) {
	first, second, isTwice := bytes.Cut(scan.AppendLoose(make([]byte, 0, 32), cell), []byte(" "))
	if side, ok = sides[string(first)]; !ok || !isTwice {
		return side, ok
	}
	again, ok := sides[string(bytes.Trim(second, "()"))]
	return side, ok && again == side
}

// IsSidePair reports whether two words are used together for a debit and a credit, as S and H are but D and H are not.
func IsSidePair(debit, credit string) bool {
	return slices.Contains(sidePairs, strings.ToLower(debit+"/"+credit))
}

var cardWords = []string{"card", "method", "funding", "tender", "payment type", "payment_type"}

// IsCardColumn reports whether a column's name suggests that "debit" and "credit" in it are kinds of card.
func IsCardColumn(name string) bool {
	name = scan.Loose(name)
	return slices.ContainsFunc(cardWords, func(word string) bool { return strings.Contains(name, word) })
}
