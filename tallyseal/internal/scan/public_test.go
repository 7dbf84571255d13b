package scan

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hermes-tools/shared/hermestest"
	"hermes-tools/tallyseal/internal/blocked"
)

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	hermestest.Must(t, err)
	return string(text)
}

// objects reads a file as one map for each record, finding the header unaided.
func objects(t *testing.T, text string) (all []map[string]string) {
	s := open(t, text)
	for _, record := range scanAll(t, s, setup{pieceSize: 7, workers: 2}).Records {
		object := map[string]string{}
		for i, cell := range record {
			object[s.Header[i]] = cell
		}
		all = append(all, object)
	}
	return all
}

func TestCSVSpectrum(t *testing.T) {
	folder := hermestest.SharedData(t, "csv/public/csv-spectrum")
	files, err := os.ReadDir(filepath.Join(folder, "csvs"))
	hermestest.Must(t, err)
	equal(t, "number of cases", 11, len(files))
	for _, file := range files {
		var want []map[string]string
		expected := readFile(t, folder, "json", strings.TrimSuffix(file.Name(), "csv")+"json")
		hermestest.Must(t, json.Unmarshal([]byte(expected), &want))
		equal(t, file.Name(), want, objects(t, readFile(t, folder, "csvs", file.Name())))
	}
}

// plain undoes what the suite does beyond scanning.
// That renames columns, trims cells, drops empty ones and rewrites dates.
func plain(objects []map[string]string) (all []map[string]string) {
	for _, object := range objects {
		kept := map[string]string{}
		for column, cell := range object {
			column = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(column)), " ", "_")
			if cell = strings.TrimSpace(cell); cell != "" && column != "inventory_date" {
				kept[column] = cell
			}
		}
		all = append(all, kept)
	}
	return all
}

func TestW3C(t *testing.T) {
	folder := hermestest.SharedData(t, "csv/public/w3c-csvw")
	for _, number := range []int{1, 2, 3, 5, 6, 7, 8, 9, 10, 20, 21, 22, 50, 51, 55, 56, 262} {
		name := fmt.Sprintf("test%03d", number)
		var expected struct {
			Tables []struct {
				Row []struct{ Describes []map[string]string }
			}
		}
		hermestest.Must(t, json.Unmarshal([]byte(readFile(t, folder, name+".json")), &expected))
		var want []map[string]string
		for _, row := range expected.Tables[0].Row {
			want = append(want, row.Describes[0])
		}
		input := name + ".csv"
		if number == 50 {
			input = "tree-ops.tsv"
		}
		equal(t, name, plain(want), plain(objects(t, readFile(t, folder, input))))
	}
	uneven := open(t, readFile(t, folder, "test091.csv"))
	equal(t, "rows of unequal width", place{blocked.FieldCount, 3, 3}, scanAll(t, uneven, setup{}).Error)
	commented := open(t, readFile(t, folder, "test052.csv"), "GID", "Species")
	equal(t, "a comment among the rows", place{blocked.FieldCount, 2, 2}, scanAll(t, commented, setup{}).Error)
}
