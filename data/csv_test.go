package data_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/tapir/tapir/data"
)

// printed returns every example of set as text.
func printed(t testing.TB, set data.Dataset) (all []string) {
	for i := range set.Len() {
		e, err := set.At(i)
		require.NoError(t, err)
		all = append(all, fmt.Sprint(e.X, " ", e.Y))
	}
	return all
}

const cleanCSV = "a,b,y\n1.5,-2,3\n4,1e3,0.25\n"

func TestCSVAsSpreadsheetsSaveIt(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(cleanCSV)
	require.NoError(t, err)
	for name, c := range map[string]struct {
		file   string
		format data.CSV
	}{
		"clean":        {file: cleanCSV},
		"mark, CRLF":   {file: "\ufeff" + strings.ReplaceAll(cleanCSV, "\n", "\r\n")},
		"UTF-16":       {file: utf16},
		"empty rows":   {file: "\n,,\na,b,y\n\n1.5,-2,3\n , ,\n4,1e3,0.25\n,,\n\n"},
		"empty column": {file: ",a,b,y,\n,1.5,-2,3,\n,4,1e3,0.25,"},
		"quotes":       {file: "\ufeff\"a\", b ,y\n\"1.5\", -2 ,+3\n4,1E+03,.25"},
		"semicolons":   {"a;b;y\n1,5;-2;3\n4;1000;0,25\n", data.CSV{Separator: ';', Decimal: ','}},
		"title":        {"\ufeffThe 5\" report,,\n\n" + cleanCSV, data.CSV{SkipLines: 1}},
		"no header":    {"\ufeff1.5,-2,3\n4,1e3,0.25\n", data.CSV{Names: []string{"a", "b", "y"}}},
		"totals":       {cleanCSV + "Total,,3.25\n,,\n", data.CSV{LastRow: data.Totals}},
		"by name":      {"y,note,b,a\n3,\"x,\ny\",-2,1.5\n0.25,,1000,4\n", data.CSV{Inputs: []string{"a", "b"}}},
		"Windows-1252": {"\xe9,b,y\n1.5,-2,3\n4,1e3,0.25\n", data.CSV{Inputs: []string{"é", "b"}, Encoding: charmap.Windows1252}},
	} {
		t.Run(name, func(t *testing.T) {
			want := []string{"[1.5 -2] [3]", "[4 1000] [0.25]"}
			c.format.Target = "y"
			table, err := data.ReadCSV(strings.NewReader(c.file), c.format)
			require.NoError(t, err)
			assert.Equal(t, want, printed(t, table))
			table, err = data.StreamCSV(strings.NewReader(c.file), c.format)
			if c.file == utf16 || c.format.Encoding != nil {
				require.ErrorContains(t, err, "UTF-8")
				return
			}
			require.NoError(t, err)
			assert.Equal(t, want, printed(t, table))
		})
	}
}

func TestCSVClassesGapsAndNames(t *testing.T) {
	format := data.CSV{Target: "kind", Classes: []string{"cat", "dog"}, Missing: []string{"", "NA"}}
	table, err := data.ReadCSV(strings.NewReader("b,kind,a\n1,dog,\nNA,cat,2\n"), format)
	require.NoError(t, err)
	assert.Equal(t, []string{"[1 NaN] 1", "[NaN 2] 0"}, printed(t, table))
	assert.Equal(t, []string{"b", "a"}, table.Inputs)

	table, err = data.ReadCSV(strings.NewReader("x\n1\n2\n3\n"), data.CSV{LastRow: data.Data})
	require.NoError(t, err)
	assert.Equal(t, 3, table.Len())
}

func TestCSVWithBareCarriageReturns(t *testing.T) {
	table, err := data.ReadCSV(strings.NewReader("a,y\r1,2\r3,4\r"), data.CSV{Target: "y"})
	require.NoError(t, err)
	assert.Equal(t, []string{"[1] [2]", "[3] [4]"}, printed(t, table))
}

func TestEqualRowsAreNoMeans(t *testing.T) {
	table, err := data.ReadCSV(strings.NewReader("a\n5\n5\n5\n5\n"), data.CSV{})
	require.NoError(t, err)
	assert.Equal(t, 4, table.Len())
}

func TestBadCSV(t *testing.T) {
	y, a := data.CSV{Target: "y"}, data.CSV{Inputs: []string{"a"}}
	for _, c := range []struct {
		file    string
		format  data.CSV
		message string
	}{
		{"", y, "no rows of data"},
		{"a,y\n,\n", y, "no rows of data"},
		{"a;y\n1;2\n", y, "if ';' parts the columns, make it the Separator"},
		{"a;y\n1,5;2\n", data.CSV{}, "if ';' parts the columns"},
		{"\"a\";\"y\"\n1;2\n", y, "that the Separator is ','"},
		{"Report\n" + cleanCSV, y, `if "Report" is a title, set SkipLines`},
		{"Report,,\n" + cleanCSV, data.CSV{}, `if "Report" is a title, set SkipLines`},
		{"Report,,2024\n" + cleanCSV, y, `if "Report" is in a title row, set SkipLines`},
		{"Report,Spring,\n" + cleanCSV, data.CSV{}, `if "Report" is in a title row, set SkipLines`},
		{"price, net;y\n1,5;2\n", data.CSV{}, "if ';' parts the columns"},
		{"sep=;\na;y\n1;2\n", data.CSV{Separator: ';'}, "set SkipLines"},
		{"1,2\n3,4\n", data.CSV{}, "if the file has no header, set Names"},
		{"1,2\n3,4\n", y, "no header needs Names"},
		{"a,y\r1,2\r\n", y, "bare carriage return"},
		{"name,a\np,1\nq,2\nr,7\nAverage,3.333\n", a, "line 5: the last row is the mean"},
		{"a,a,y\n1,2,3\n", y, `more than one column is called "a"`},
		{",a,y\n0,2,3\n", y, `line 2: column 1 holds "0" but has no name`},
		{"t\na,y\n\n1,2,5\n", data.CSV{SkipLines: 1}, "line 4: the row has 3 cells, and the header 2"},
		{"a,y\n1,2\n\"3,4\n5,6\n", y, "line 3: extraneous or missing"},
		{"a,y\n,2\n", y, `line 2: column "a": "" is not a plain number`},
		{"a\nNaN\n", a, "not a plain number"},
		{"a\n0x10\n", a, "not a plain number"},
		{"a\n1_000\n", a, "not a plain number"},
		{"a\n2024-01-02\n", a, "is not a float32"},
		{"a\n1e39\n", a, "out of range"},
		{"a\n\"1,234\"\n", a, "thousands separators"},
		{"a;y\n1,5;2\n", data.CSV{Separator: ';'}, "make that the Decimal"},
		{"a;y\n1.234;2\n", data.CSV{Separator: ';'}, "may be a fraction or thousands"},
		{"a;y\n1.234;2\n", data.CSV{Separator: ';', Decimal: ','}, "thousands separators"},
		{"name,a\np,1.25\nq,20\nAll,21.25\n", a, "line 4: the last row is the sum"},
		{"a,y\n1,cow\n", data.CSV{Target: "y", Classes: []string{"cat"}}, `"cow" is not among the Classes ["cat"]`},
		{"a,y\n1,cat\n1,\n", data.CSV{Target: "y", Classes: []string{"cat"}}, "if the last row has totals or a note, set LastRow"},
		{"\xe9,y\n1,2\n", data.CSV{Target: "é"}, "not UTF-8"},
		{"y\n1\n", y, "no column is left"},
		{cleanCSV, data.CSV{Target: "y", Inputs: []string{"y"}}, "among the Inputs"},
		{cleanCSV, data.CSV{SkipLines: 9}, "skipping 9 lines"},
		{cleanCSV, data.CSV{Separator: '"'}, "invalid field"},
	} {
		_, err := data.ReadCSV(strings.NewReader(c.file), c.format)
		assert.ErrorContains(t, err, c.message, "%q", c.file)
	}
}

func TestStreamCSVReadsRowsWhenAsked(t *testing.T) {
	file := []byte(cleanCSV)
	table, err := data.StreamCSV(bytes.NewReader(file), data.CSV{Target: "y"})
	require.NoError(t, err)
	file[bytes.IndexByte(file, '4')] = '?'
	_, err = table.At(1)
	assert.ErrorContains(t, err, "reading example 1 again")
}

func FuzzReadCSV(f *testing.F) {
	f.Add(cleanCSV, ',', int8(0), "y")
	f.Add("\ufefft\r\n\"a\";b\r\n;\r\n1;2\r\n", ';', int8(1), "")
	f.Fuzz(func(t *testing.T, file string, separator rune, skip int8, target string) {
		table, err := data.ReadCSV(strings.NewReader(file), data.CSV{Separator: separator, SkipLines: int(skip), Target: target})
		if err == nil {
			require.NotEmpty(t, printed(t, table))
		}
	})
}
