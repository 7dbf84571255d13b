package layout

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/currency"

	"hermes-tools/tallyseal/internal/scan"
)

// currencyWords name a currency column, also as part of a longer word.
var currencyWords = strings.Fields(`currency währung waehrung devise moneda divisa moeda valuta valuutta waluta
	munt měna pénznem валюта 币种 币别 货币 幣別 通貨 통화`)

// currencyAbbreviations name one only as whole words.
var currencyAbbreviations = []string{"ccy", "curr", "cur", "whg", "wkz"}

// fillers add nothing to the name of a currency column.
var fillers = strings.Fields("code iso id name of the de la du der s amount betrag montant")

// foreignWords mark the currency in which something was paid or priced, before it was converted.
var foreignWords = strings.Fields(`orig foreign local fremd ursprung étrang extranj source target quote base price
	pricing spot rate exchange fx instructed presentment customer asset instrument security pair kurs koers prix`)

// currencyColumn returns the column that says which currency the amounts of another are in, or -1.
//
// A currency column shows itself by its name, or by holding only ISO codes.
// The best is one that shares that column's name, as "Fee currency" does with "Fee". Then comes one that is just
// called "Currency", and then any that is not about a foreign amount or another column. Of equals, the nearest wins.
func currencyColumn(s *scan.Scanner, sum int) int {
	best, bestRank, sumWords := -1, 0, words(s.Header[sum])
	isOtherWord := func(word string) bool {
		return !slices.ContainsFunc(sumWords, func(own string) bool { return strings.HasPrefix(own, word) })
	}
	for column, name := range s.Header {
		topic, isNamed := currencyTopic(name)
		codes, numbers, others := sortCells(s.FirstRows, column)
		rank := 0
		switch {
		case column == sum || numbers > codes+others: // "Valuta" can also be a date.
		case !isNamed && (codes == 0 || numbers+others > 0):
		case len(topic) > 0 && !slices.ContainsFunc(topic, isOtherWord):
			rank = 3
		case namesItsCurrency(s.Header[sum]):
		case len(topic) == 0 && isNamed:
			rank = 2
		case !isForeign(topic) && (!isNamed || !hasColumnOf(s.Header, topic)):
			rank = 1
		}
		if rank > bestRank || rank == bestRank && rank > 0 && column-sum <= sum-best {
			best, bestRank = column, rank
		}
	}
	return best
}

// sortCells counts a column's ISO 4217 codes, its cells with a digit, and its other cells that are not empty.
func sortCells(rows [][][]byte, column int) (codes, numbers, others int) {
	for _, row := range rows {
		switch cell := strings.TrimSpace(string(Cell(row, column))); {
		case cell == "":
		case strings.ContainsAny(cell, "0123456789"):
			numbers++
		case isCode(cell):
			codes++
		default:
			others++
		}
	}
	return codes, numbers, others
}

func isCode(word string) bool {
	_, err := currency.ParseISO(word)
	return err == nil && word == strings.ToUpper(word)
}

// currencyTopic returns the words of a name that say what it is the currency of.
func currencyTopic(name string) (topic []string, isCurrency bool) {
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
			topic = append(topic, word)
		}
	}
	return topic, isCurrency
}

// words splits a name at anything but a letter, and before a capital that follows a small letter. It drops fillers.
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
	all := strings.FieldsFunc(scan.Loose(spaced.String()), isNoLetter)
	return slices.DeleteFunc(all, func(word string) bool { return slices.Contains(fillers, word) })
}

func isNoLetter(r rune) bool { return !unicode.IsLetter(r) }

// namesItsCurrency is true of names such as "Amount (EUR)" and "Betrag €".
func namesItsCurrency(name string) bool {
	return strings.ContainsFunc(name, func(r rune) bool { return unicode.Is(unicode.Sc, r) }) ||
		slices.ContainsFunc(strings.FieldsFunc(name, isNoLetter), isCode) || slices.Contains(words(name), "euro")
}

func isForeign(topic []string) bool {
	return slices.ContainsFunc(foreignWords, func(start string) bool {
		return slices.ContainsFunc(topic, func(word string) bool { return strings.HasPrefix(word, start) })
	})
}

func hasColumnOf(header, topic []string) bool {
	return slices.ContainsFunc(header, func(name string) bool { return slices.Equal(words(name), topic) })
}
