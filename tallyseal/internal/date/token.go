package date

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A token is a number or a word. A word has no digits, and its value is that of the month that it names, or 0.
type token struct{ value, digits int }

func (t token) mayBeDay() bool { return t.digits == 1 || t.digits == 2 }

// year reads two digits as POSIX does, as a year from 1969 to 2068. It returns 0 if the token is no year.
func (t token) year() int {
	switch t.digits {
	case 2:
		return 1969 + (t.value+31)%100
	case 4:
		return t.value
	}
	return 0
}

// nextToken skips separators, and returns the number or word after them. An hour gives the zero token.
func nextToken(text []byte) (t token, rest []byte) {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if !isSeparator(r) {
			break
		}
		text = text[size:]
	}
	for ; t.digits < len(text) && text[t.digits]-'0' <= 9; t.digits++ {
		t.value = 10*t.value + int(text[t.digits]-'0')
	}
	rest = text[t.digits:]
	switch {
	case t.digits == 0:
		rest = bytes.TrimLeftFunc(text, unicode.IsLetter)
		t.value = monthNumber(text[:len(text)-len(rest)])
	case t.mayBeDay() && len(rest) > 2 && isOrdinalEnding(rest[:2]):
		rest = rest[2:]
	case t.mayBeDay() && len(rest) > 0 && rest[0] == ':':
		return token{}, rest
	}
	return t, rest
}

func isSeparator(r rune) bool {
	switch r {
	case '-', '/', '.', ',', ' ', '\'', '\u00a0', '年', '月', '년', '월':
		return true
	}
	return false
}

func isOrdinalEnding(text []byte) bool {
	return string(text) == "st" || string(text) == "nd" || string(text) == "rd" || string(text) == "th"
}

// monthNames are in English, German, French, Spanish, Italian, Portuguese and Dutch.
var monthNames = [...]string{
	1: "january januar jänner janvier enero gennaio janeiro januari",
	"february februar février febrero febbraio fevereiro februari",
	"march märz mrz mars marzo março maart mrt",
	"april avril abril aprile",
	"may mai mayo maggio maio mei",
	"june juni juin junio giugno junho",
	"july juli juillet julio luglio julho",
	"august août agosto augustus",
	"september septembre septiembre settembre setembro",
	"october oktober octobre octubre ottobre outubro",
	"november novembre noviembre novembro",
	"december dezember décembre diciembre dicembre dezembro",
}

// months has every name and its first three and four letters, except "jui", which begins two French names.
var months = func() map[string]int {
	numbers := map[string]int{}
	for number, names := range monthNames {
		for name := range strings.FieldsSeq(names) {
			for _, length := range []int{3, 4, len(name)} {
				numbers[string([]rune(name)[:min(length, utf8.RuneCountInString(name))])] = number
			}
		}
	}
	delete(numbers, "jui")
	return numbers
}()

func monthNumber(word []byte) int {
	lower := make([]byte, 0, 32)
	for _, r := range string(word[:min(len(word), 12)]) {
		lower = utf8.AppendRune(lower, unicode.ToLower(r))
	}
	return months[string(lower)]
}

var weekdays = []string{"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}

// startsWithWeekday reports whether a cell's first word is an English weekday, or three or more of its letters.
func startsWithWeekday(cell []byte) bool {
	word := cell[:len(cell)-len(bytes.TrimLeftFunc(cell, unicode.IsLetter))]
	return len(word) >= 3 && slices.ContainsFunc(weekdays, func(day string) bool {
		return len(word) <= len(day) && strings.EqualFold(day[:len(word)], string(word))
	})
}
