package vocab

import (
	"slices"
	"strings"
	"unicode"

	"hermes-tools/tallyseal/internal/amount"
	"hermes-tools/tallyseal/internal/scan"
)

// currencyWords name a currency column, also at the end of a longer word.
var currencyWords = strings.Fields(`currency währung waehrung devise moneda divisa moeda valuta valuutta waluta
	munt měna pénznem валюта 币种 币别 货币 幣別 通貨 통화`)

// currencyAbbreviations name a currency column only as whole words.
var currencyAbbreviations = []string{"ccy", "curr", "cur", "whg", "wkz"}

// stopWords add nothing to the name of a column.
var stopWords = strings.Fields("code iso id name of the de la du der s amount betrag montant")

// foreignPrefixes begin the words for the currency in which something was paid or priced, before it was converted.
var foreignPrefixes = strings.Fields(`orig foreign local fremd ursprung étrang extranj source target quote base price
	pricing spot rate exchange fx instructed presentment customer asset instrument security pair kurs koers prix`)

// CurrencyColumn returns the column that gives the currency of the amounts in another, or -1 if there is none.
// Of two that fit equally well, the nearer one wins.
func CurrencyColumn(s *scan.Scanner, amounts int) int {
	best, bestFit := -1, 0
	for column := range s.Header {
		fit := currencyFit(s, column, amounts)
		// A currency usually follows its amount. But an amount with no name continues the column before it.
		isNearer := column-amounts < amounts-best || column-amounts == amounts-best && s.Header[amounts] != ""
		if fit > bestFit || fit == bestFit && fit > 0 && isNearer {
			best, bestFit = column, fit
		}
	}
	return best
}

// currencyFit rates a column, from 0 to 3, as the currency of the amounts in another. A currency column shows itself
// by its name, or by holding only ISO codes in the first rows.
func currencyFit(s *scan.Scanner, column, amounts int) int {
	subject, isNamed := currencySubject(s.Header[column])
	codes, numbers, others := countCells(s.FirstRows, column)
	isSubject := func(name string) bool { return slices.Equal(words(name), subject) }
	switch {
	case column == amounts || numbers > codes+others: // "Valuta" can also be a date.
		return 0
	case !isNamed && (codes == 0 || numbers+others > 0):
		return 0
	case len(subject) > 0 && allBegin(subject, words(s.Header[amounts])): // "Fee currency" goes with "Fee".
		return 3
	case includesCurrency(s.Header[amounts]):
		return 0
	case isNamed && len(subject) == 0: // It is called just "Currency".
		return 2
	case isForeign(subject) || isNamed && slices.ContainsFunc(s.Header, isSubject): // It goes with another amount.
		return 0
	}
	return 1
}

// countCells counts a column's ISO codes, its cells with a digit, and its other cells that are not empty.
func countCells(rows []scan.Row, column int) (codes, numbers, others int) {
	for _, row := range rows {
		switch cell := strings.TrimSpace(string(row.Cell(column))); {
		case cell == "":
		case strings.ContainsAny(cell, "0123456789"):
			numbers++
		case amount.IsCurrencyCode(cell):
			codes++
		default:
			others++
		}
	}
	return codes, numbers, others
}

// currencySubject reports whether a name has a word for a currency. It also returns the other words, which say what
// it is the currency of.
func currencySubject(name string) (subject []string, isCurrency bool) {
	for _, word := range words(name) {
		if slices.Contains(currencyAbbreviations, word) {
			word, isCurrency = "", true
		}
		for _, known := range currencyWords {
			if before, found := strings.CutSuffix(word, known); found {
				word, isCurrency = before, true
			}
		}
		if word != "" {
			subject = append(subject, word)
		}
	}
	return subject, isCurrency
}

// words splits a name at anything but a letter, and before a capital that follows a small letter. It drops stopWords.
func words(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(r)
		previous = r
	}
	all := strings.FieldsFunc(scan.Loose(spaced.String()), isNotLetter)
	return slices.DeleteFunc(all, func(word string) bool { return slices.Contains(stopWords, word) })
}

// includesCurrency is true of names such as "Amount (EUR)" and "Betrag €".
func includesCurrency(name string) bool {
	return strings.ContainsFunc(name, func(r rune) bool { return unicode.Is(unicode.Sc, r) }) ||
		slices.ContainsFunc(strings.FieldsFunc(name, isNotLetter), amount.IsCurrencyCode) ||
		slices.Contains(words(name), "euro")
}

func isForeign(subject []string) bool {
	return slices.ContainsFunc(foreignPrefixes, func(prefix string) bool { return begins(prefix, subject) })
}

// begins reports whether one of the words begins with prefix.
func begins(prefix string, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, prefix) })
}

func allBegin(prefixes, words []string) bool {
	return !slices.ContainsFunc(prefixes, func(prefix string) bool { return !begins(prefix, words) })
}
