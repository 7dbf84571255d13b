package amount

import (
	"bytes"
	"math/big"

	"hermes-tools/tallyseal/internal/fault"
)

// A Survey finds out, in one pass, how the amounts of a column can be read.
type Survey struct {
	Blanks    int64
	Formatted bool // some amount needs a decimal mark to be set

	readings []*Reading
}

// A Reading is the column as it is understood with one decimal mark.
type Reading struct {
	Mark     byte
	Decimals int // the most places seen

	parser     Parser
	sums       [MaxDecimals + 1]Int // by number of places
	last       Int
	lastPlaces int
}

// NewSurvey starts with both marks possible.
func NewSurvey() *Survey {
	s := &Survey{}
	for _, mark := range []byte{'.', ','} {
		s.readings = append(s.readings, &Reading{Mark: mark, parser: Parser{Digits: SourceDigits, Mark: mark}})
	}
	return s
}

// IsNumber reports whether a cell is an amount in some format.
func IsNumber(cell string) bool {
	return NewSurvey().addFormatted([]byte(cell)) == ""
}

// Readings returns those that fit every cell so far, the point first.
func (s *Survey) Readings() []*Reading { return s.readings }

// AddNext adds one or more of the cells and returns how many, or the fault that leaves no reading, as ParseAll does.
// It needs scratch space for a value for each cell.
func (s *Survey) AddNext(cells [][]byte, scratch []Int) (done int, code fault.Code) {
	if !s.Formatted {
		plain := Parser{Digits: SourceDigits}
		if done, _ = plain.ParseAll(cells, scratch); done > 0 {
			var earlier Int
			for _, whole := range scratch[:done-1] {
				earlier = earlier.Add(whole)
			}
			s.addToAll(earlier)
			s.addToAll(scratch[done-1])
		}
	}
	if done < len(cells) {
		if code = s.addFormatted(cells[done]); code == "" {
			done++
		}
	}
	return done, code
}

func (s *Survey) addFormatted(cell []byte) fault.Code {
	var code fault.Code
	fitting := s.readings[:0]
	for _, r := range s.readings {
		r.parser.Decimals = min(places(cell, r.Mark), MaxDecimals)
		value, problem := r.parser.Parse(cell)
		switch problem {
		case "":
			r.add(value, r.parser.Decimals)
			fitting = append(fitting, r)
		case fault.EmptyAmount:
			s.Blanks++
			return problem
		default:
			code = problem
		}
	}
	if len(fitting) == 0 {
		return code
	}
	s.readings, s.Formatted = fitting, true
	return ""
}

func (s *Survey) addToAll(whole Int) {
	for _, r := range s.readings {
		r.add(whole, 0)
	}
}

// places counts the digits that follow the mark.
func places(cell []byte, mark byte) int {
	_, body, _ := cutBody(cell)
	if at := bytes.LastIndexByte(body, mark); at >= 0 {
		return len(body) - at - 1
	}
	return 0
}

func (r *Reading) add(value Int, places int) {
	r.sums[places] = r.sums[places].Add(value)
	r.last, r.lastPlaces, r.Decimals = value, places, max(r.Decimals, places)
}

// LastIsSum reports whether the last amount that is not blank is the sum of all the others.
func (r *Reading) LastIsSum() bool {
	difference := new(big.Int)
	for places, sum := range r.sums {
		if places == r.lastPlaces {
			sum = sum.Add(r.last.Add(r.last).Neg())
		}
		difference.Mul(difference, big.NewInt(10)).Add(difference, sum.Big())
	}
	return difference.Sign() == 0
}
